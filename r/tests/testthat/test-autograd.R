test_on_devices("arithmetic has the values and gradients of R's", function(device) {
  same <- function(f, ...) expect_matches(f, f, ...)
  same(function(a, b) a %*% b, random(3, 4), random(4, 5))
  same(function(a, b) (a - b) * a / (b^2 + 1) + -a, random(3, 4), random(3, 4))
  same(function(a) t(a)[c(2, 2, 1), -1, drop = FALSE], random(3, 4))
  same(function(a) mean(tanh(a)) + sum(exp(a)), random(3, 4))
  expect_matches(function(a, b) a * b, function(a, b) a %*% b, random(3, 1), random(1, 4))
  expect_matches(ag_add, function(a, b) a + c(b), random(3, 4), random(3, 1))
  expect_matches(ag_softmax, plain_softmax, random(3, 4))
  expect_matches(function(a) ag_mean(a, 1), rowMeans, random(3, 4))
  expect_matches(function(a) ag_sum(a, 2), function(a) t(colSums(a)), random(3, 4))
  expect_matches(ag_mean, mean, random(40, 3))
})

test_that("functions have the values and gradients of R's", {
  set.seed(1)
  positive <- abs(random(3, 4)) + 0.1
  for (f in c(sqrt, log, log10, expm1, sin, cos, abs, function(x) 2^x)) expect_matches(f, f, positive)
  for (p in c(-2, -0.5, 1, 1.7, 5)) expect_matches(function(x) x^p, function(x) x^p, positive)
  expect_matches(function(x) x^3, function(x) x^3, -positive)
  expect_matches(ag_relu, function(x) pmax(x, 0), random(3, 4))
  expect_matches(ag_gelu, function(x) x * pnorm(x), random(3, 4))
  expect_matches(ag_sigmoid, plogis, random(3, 4))
  expect_matches(function(x) ag_clamp(x, -0.5), function(x) pmax(x, -0.5), random(3, 4))
  expect_matches(function(x) ag_reshape(x, -1, 2), function(x) matrix(x, 6), random(3, 4))
  expect_matches(function(x) aperm(x, c(2, 3, 1)), function(x) aperm(x, c(2, 3, 1)), random(2, 3, 4))
  expect_identical(as.double(ag_pow(c(0, -1, Inf), 1.5)), c(0, NaN, Inf))
})

test_on_devices("losses have their values and gradients", function(device) {
  target <- diag(3)[, c(1, 3, 3, 2)]
  entropy <- function(p) -sum(target * log(p)) / 4
  expect_matches(function(x) ag_mse_loss(x, target), function(x) mean((x - target)^2), random(3, 4))
  expect_matches(function(x) ag_cross_entropy_loss(x, target), entropy, plain_softmax(random(3, 4)))
  for (classes in list(target, c(0L, 2L, 2L, 1L), factor(c("a", "c", "c", "b")))) {
    expect_matches(function(x) ag_softmax_cross_entropy_loss(x, classes), function(x) entropy(plain_softmax(x)),
                   random(3, 4))
  }
  expect_error(ag_softmax_cross_entropy_loss(random(3, 4), c(1, 3, 3, 2)), "element 2 of `target` is 3")
})

test_on_devices("convolution and pooling have their values and gradients", function(device) {
  expect_matches(function(x, k, b) ag_conv2d(x, k, b, stride = 2, padding = 1),
                 function(x, k, b) sweep(plain_conv(k, x, 2, 1), 3, b, "+"),
                 random(4, 3, 2, 2), random(3, 2, 2, 3), random(3, 1))
  pooled <- function(f) function(x) apply(array(x, c(2, 2, 2, 1, 3, 2)), c(2, 4, 5, 6), f)
  expect_matches(ag_max_pool2d, pooled(max), random(4, 2, 3, 2))
  expect_matches(ag_avg_pool2d, pooled(mean), random(4, 2, 3, 2))
})

test_on_devices("layers have their values and gradients", function(device) {
  standard <- function(x) (x - rowMeans(x)) / sqrt(rowMeans((x - rowMeans(x))^2) + 1e-5)
  expect_matches(ag_batch_norm(3)$forward, standard, random(3, 5))
  by_channel <- function(x) aperm(array(standard(matrix(aperm(x, c(3, 1, 2, 4)), 3)), c(3, 2, 1, 4)), c(2, 3, 1, 4))
  expect_matches(ag_batch_norm(3)$forward, by_channel, random(2, 1, 3, 4))

  layer <- ag_multihead_attention(4, 2)
  W <- lapply(layer$parameters(), as.matrix)
  attend <- function(x) {
    heads <- lapply(list(1:2, 3:4), function(rows) {
      scores <- crossprod(W$W_k[rows, ] %*% x, W$W_q[rows, ] %*% x) / sqrt(2)
      W$W_v[rows, ] %*% x %*% plain_softmax(replace(scores, lower.tri(scores), -Inf))
    })
    W$W_o %*% do.call(rbind, heads)
  }
  expect_matches(function(x) layer$forward(x, causal_mask = TRUE), attend, random(4, 3))

  table <- ag_embedding(4, 2)
  grads <- backward(with_grad_tape(sum(table$forward(c(3, 0, 3)))))
  expect_identical(gradient(grads, table$weight), rbind(c(1, 0, 0, 2), c(1, 0, 0, 2)))
})

test_on_devices("half-precision products keep f32 gradients", function(device) {
  a <- random(5, 8)
  b <- random(8, 6)
  w <- ag_param(a, dtype = "f16")
  grads <- backward(with_grad_tape(sum(product <- w %*% b)))
  expect_close(product, a %*% b, 2e-3)
  expect_gt(max(abs(as.matrix(product) - a %*% b)), 1e-5)
  expect_close(gradient(grads, w), matrix(rowSums(b), 5, 8, byrow = TRUE), 2e-3)
})

test_that("the precision f32 reaches the forward and backward passes", {
  train <- function() {
    x <- ag_param(random(32, 32, 64, 1))
    backward(with_grad_tape(sum(ag_conv2d(x, ag_param(random(3, 3, 64, 64)), padding = 1)^2)))
  }
  expect_match(kernels_of(train()), "winograd", all = FALSE)
  old <- ag_matmul_precision("f32")
  on.exit(ag_matmul_precision(old))
  expect_no_match(kernels_of(train()), "winograd")
})

test_that("an op sees the values that its tensors had when it was called", {
  w <- ag_param(1:2)
  loss <- with_grad_tape(sum(w^2))
  doubled <- w * 2
  before <- w$data
  w$data[1] <- 100
  expect_identical(c(gradient(backward(loss), w)), c(2, 4))
  expect_identical(c(as.double(doubled), before, as.double(w)), c(2, 4, 1, 2, 100, 2))
})

test_on_devices("results that R still holds get gradients too", function(device) {
  w <- ag_param(c(1, -2))
  loss <- with_grad_tape({
    shifted <- w + 1
    kept <- list(ag_relu(t(shifted)))
    sum(kept[[1]] * 3 * t(c(1, 2)))
  })
  grads <- backward(loss)
  expect_identical(gradient(grads, kept[[1]]), t(c(3, 6)))
  expect_identical(c(shifted$grad, w$grad), c(3, 0, 3, 0))
})

test_that("the results inside a model get no gradient", {
  model <- ag_sequential(ag_linear(4, 5, "relu"), ag_linear(5, 3))
  expect_length(backward(with_grad_tape(ag_mse_loss(model$forward(random(4, 2)), 0))), 4)
})

test_that("gradients add up until they are cleared", {
  w <- ag_param(3)
  for (i in 1:2) grads <- backward(with_grad_tape(w * w))
  expect_identical(c(gradient(grads, w), w$grad), c(6, 12))
  optimizer_sgd(list(w))$zero_grad()
  expect_null(w$grad)
})

test_that("a long chain of ops needs no deep stack", {
  w <- ag_param(1)
  total <- with_grad_tape(Reduce(function(sum, i) sum + w, 1:5000, 0))
  expect_identical(c(as.double(total), gradient(backward(total), w)), c(5000, 5000))
})

test_that("a gradient crosses between devices", {
  skip_if_not(ggml_vulkan_available())
  w <- ag_param(1:2)
  grads <- backward(with_grad_tape(sum(ag_to_device(w * 3, "gpu") * ag_tensor(c(1, 10), "gpu"))))
  expect_identical(c(gradient(grads, w)), c(3, 30))
})

test_that("mistakes are named", {
  w <- ag_param(random(2, 3))
  expect_error(w %*% random(2, 5), "2 x 3 and 2 x 5")
  expect_error(w + random(3, 2), "non-conformable")
  expect_error(backward(with_grad_tape(w * 2)), "one number")
  expect_error(backward(sum(w)), "with_grad_tape")
  expect_error(ag_tensor(letters), "numeric")
  expect_error(ag_tensor(c(1, 1e39)), "too large for single precision in element 2")
  expect_error(ag_reshape(w, 4, -1), "6 values")
  expect_error(w[3, ], "subscript")
  expect_error(cumsum(w), "not defined")
  expect_error(ag_embedding(3, 2)$forward(3), "from 0 to 2")
  expect_error(ag_linear(2, 2, "swish"), "should be one of")
})

test_that("ag_gradcheck passes right gradients at its defaults, and fails wrong ones", {
  set.seed(1)
  inputs <- list(w = ag_param(random(8, 8)), x = ag_param(random(8, 4)))
  expect_true(ag_gradcheck(function(p) ag_mse_loss(ag_relu(p$w %*% p$x), 1), inputs, quiet = TRUE))
  expect_true(ag_gradcheck(function(p) sum((p$w %*% p$x)^2), inputs, quiet = TRUE))
  expect_output(passed <- ag_gradcheck(function(p) sum(p$w * p$w$data), inputs["w"]), "FAIL")
  expect_false(passed)
})

test_that("tensors print and convert", {
  x <- ag_param(matrix(1:2, 1, dimnames = list("r", c("a", "b"))))
  expect_output(print(x), "ag_tensor [1x2] (requires_grad)", fixed = TRUE)
  expect_identical(as.matrix(x), matrix(c(1, 2), 1, dimnames = list("r", c("a", "b"))))
  expect_identical(c(x > 1), c(FALSE, TRUE))
})

test_on_devices("powers of any base are R's", function(device) {
  bases <- matrix(c(-2, -2, 0, 0, 0, 3, -2))
  exponents <- c(2, 3, 2, 0, -1, 0.5, 0.5)
  expect_equal(as.matrix(ag_tensor(bases)^exponents), bases^exponents, tolerance = 1e-5)
  expect_equal(as.matrix(bases^ag_tensor(exponents)), bases^exponents, tolerance = 1e-5)
  expect_matches(function(x) x^c(2, 3), function(x) x^c(2, 3), matrix(c(-1.5, -0.5, 2, 1), 2))
})

test_that("tensors are indexed by name, and refuse what R would turn into nonsense", {
  m <- matrix(1:6, 2, dimnames = list(c("a", "b"), c("x", "y", "z")))
  x <- ag_tensor(m)
  expect_identical(as.numeric(x["b", c("z", "x")]), c(6, 2))
  expect_identical(is.na(x), is.na(m))
  expect_error(x[, 4], "out of bounds")
  expect_error(cbind(x, x), "not defined for tensors")
  expect_error(x[1, 1] <- 0, "x$data", fixed = TRUE)
  expect_error(ag_tensor(structure(5e-324, class = "integer64")), "integer64")
})
