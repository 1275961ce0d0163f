train_step <- function(model, optimizer, x, y) {
  loss <- with_grad_tape(ag_softmax_cross_entropy_loss(model$forward(x), y))
  optimizer$step(backward(loss))
  optimizer$zero_grad()
  as.double(loss)
}

test_on_devices("the optimizers follow their formulas", function(device) {
  start <- random(3, 2)
  descend <- function(make) {
    w <- ag_param(start)
    optimizer <- make(list(w))
    for (i in 1:3) optimizer$step(backward(with_grad_tape(sum(w^2))))
    w
  }
  sgd <- adam <- start
  velocity <- m <- v <- 0
  for (t in 1:3) {
    velocity <- 0.9 * velocity + 2 * sgd
    sgd <- sgd - 0.1 * velocity
    m <- 0.9 * m + 0.1 * 2 * adam
    v <- 0.999 * v + 0.001 * (2 * adam)^2
    adam <- adam - 0.1 * m / (1 - 0.9^t) / (sqrt(v / (1 - 0.999^t)) + 1e-8)
  }
  expect_close(descend(function(params) optimizer_sgd(params, 0.1)), start * 0.8^3)
  expect_close(descend(function(params) optimizer_sgd(params, 0.1, 0.9)), sgd)
  expect_close(descend(function(params) optimizer_adam(params, 0.1)), adam)
})

test_that("every parameter is updated once, whatever the list's names", {
  for (arrange in c(c, function(a, b) unname(c(a, b)), list, function(a, b) c(a, b, a))) {
    layers <- list(ag_linear(2, 2), ag_linear(2, 2))
    params <- c(layers[[1]]$params(), layers[[2]]$params())
    before <- lapply(params, as.matrix)
    grads <- backward(with_grad_tape(do.call(sum, unname(params))))
    optimizer_sgd(arrange(layers[[1]]$params(), layers[[2]]$params()), 1)$step(grads)
    expect_close(unlist(lapply(params, as.double)), unlist(before) - 1)
  }
  expect_error(optimizer_adam(list(matrix(1))), "ag_tensor")
  expect_warning(optimizer_adam(list(ag_param(1)))$step(grads), "no gradient")
})

test_that("a step changes nothing that R already holds", {
  w <- ag_param(1)
  optimizer <- optimizer_adam(list(w), 0.5)
  optimizer$step(backward(with_grad_tape(w * 2)))
  held <- list(w$data, optimizer$m[[1]], w * 3)
  optimizer$step(backward(with_grad_tape(w * 2)))
  expect_close(vapply(held, as.double, 0), c(0.5, 0.2, 1.5))
})

test_that("gradients are clipped by their joint length", {
  a <- ag_param(3)
  b <- ag_param(4)
  grads <- backward(with_grad_tape((a^2 + b^2) / 2))
  expect_close(clip_grad_norm(list(a, b), grads, 1), 5)
  expect_close(c(gradient(grads, a), gradient(grads, b)), c(0.6, 0.8))
})

test_that("schedulers set the rate", {
  rates <- function(make, ...) {
    scheduler <- make(optimizer_sgd(list(ag_param(1)), 1), ...)
    replicate(4, scheduler$step())
  }
  expect_equal(rates(lr_scheduler_step, 2, 0.5), c(1, 0.5, 0.5, 0.25))
  expect_equal(rates(lr_scheduler_cosine, 3), c(1, 0.75, 0.25, 0.25))
  expect_equal(rates(lr_scheduler_cosine, 3, restart = TRUE), c(1, 0.75, 0.25, 1))
})

test_on_devices("a loader keeps samples and labels together", function(device) {
  images <- array(rep(1:10, each = 12), c(2, 3, 2, 10))
  by_rows <- aperm(images, c(4, 1:3))
  for (loader in list(ag_dataloader(images, 1:10, 4), ag_dataloader(by_rows, 1:10, 4, col_major = FALSE))) {
    batches <- loader$epoch()
    labels <- unlist(lapply(batches, function(batch) as.double(batch$y)))
    expect_identical(c(length(labels), anyDuplicated(labels)), c(8L, 0L))
    expect_close(batches[[2]]$x, images[, , , labels[5:8]], 0)
    expect_error(loader$next_batch(), "No more batches")
  }
})

test_that("bad data is an error that says where", {
  x <- matrix(0, 4, 30)
  x[3, 17] <- NA
  expect_error(ag_dataloader(x), "`x` has a missing value.*row 3, column 17")
  expect_error(ag_dataloader(t(x), col_major = FALSE), "row 17, column 3")
  expect_error(ag_tensor(x), "row 3, column 17")
  expect_error(ag_linear(4, 2)$forward(x), "row 3, column 17")
  expect_error(ag_linear(4, 2)$forward(matrix(0, 3, 30)), "2 x 4 and 3 x 30")
  expect_error(ag_dataloader(diag(3), 1:2), "same number of samples")
})

test_on_devices("a network learns, and set.seed repeats it", function(device) {
  losses <- replicate(2, {
    set.seed(2)
    model <- ag_sequential(ag_linear(4, 16), ag_batch_norm(16), ag_relu, ag_dropout(0.1), ag_linear(16, 3))
    optimizer <- optimizer_adam(model$parameters(), 0.05)
    loader <- ag_dataloader(iris[1:4], iris$Species, 50, col_major = FALSE)
    replicate(8, mean(vapply(loader$epoch(), function(batch) train_step(model, optimizer, batch$x, batch$y), 0)))
  })
  expect_lt(losses[8, 1], 0.25)
  expect_identical(losses[, 1], losses[, 2])
})

test_that("evaluation turns off dropout and batch statistics at every depth", {
  norm <- ag_batch_norm(3, momentum = 0.5)
  model <- ag_sequential(ag_sequential(norm, ag_dropout(0.5)))
  x <- random(3, 20)
  expect_false(identical(as.matrix(model$forward(x)), as.matrix(model$forward(x))))
  center <- 0.75 * rowMeans(x)
  variance <- 0.25 + 0.75 * rowMeans((x - rowMeans(x))^2)
  ag_eval(model)
  expect_identical(as.matrix(model$forward(x)), as.matrix(model$forward(x)))
  expect_close(model$forward(x), (x - center) / sqrt(variance + 1e-5))
  ag_train(model)
  expect_true(norm$training)
})

test_on_devices("images are normalized by the running statistics of their channels", function(device) {
  norm <- ag_batch_norm(3, momentum = 1)
  images <- random(4, 2, 3, 5) + 7
  trained <- as.array(norm$forward(images))
  expect_close(ag_eval(norm)$forward(images), trained)
  expect_close(norm$running_mean, apply(images, 3, mean))
})

test_that("dropout draws from R's generator, and keeps the mean", {
  set.seed(4)
  dropped <- ag_dropout(0.75)$forward(matrix(1, 5, 9))
  set.seed(4)
  expect_identical(as.matrix(dropped), matrix(4 * (runif(45) > 0.75), 5))
})

test_on_devices("a model and its optimizer go on in a new process as they would have here", function(device) {
  model <- ag_sequential(ag_linear(4, 5), ag_batch_norm(5), ag_linear(5, 3))
  optimizer <- optimizer_adam(model$parameters(), 0.1)
  x <- random(4, 6)
  train_step(model, optimizer, x, c(0:2, 0:2))
  go_on <- function(model, optimizer, x) {
    # These take the ids that the saved parameters had.
    others <- lapply(1:50, ag_param)
    optimizer$step(backward(with_grad_tape(sum(model$forward(x)^2) + do.call(sum, others))))
    as.matrix(ag_eval(model)$forward(x))
  }
  expect_identical(in_new_process(go_on, model, optimizer, x), go_on(model, optimizer, x))
})

test_that("ag_save_model keeps parameters and running statistics", {
  build <- function() ag_sequential(ag_conv2d_layer(1, 2), ag_sequential(ag_batch_norm(2)), ag_flatten, ag_linear(8, 3))
  model <- build()
  x <- random(4, 4, 1, 6)
  train_step(model, optimizer_sgd(model$parameters()), x, c(0:2, 0:2))
  path <- ag_save_model(model, tempfile())
  expect_identical(as.matrix(ag_load_model(path, build)$forward(x)), as.matrix(ag_eval(model)$forward(x)))
  expect_error(ag_load_model(path), "model_fn")
  expect_error(ag_load_model(path, function() ag_sequential(ag_linear(1, 1))), "mismatch")
})

test_that("a model of the user's own is saved whole, however it lists its parameters", {
  x <- random(2, 5)
  for (listed in list(c, list, function(...) unname(c(...)))) {
    build <- function() {
      first <- ag_linear(2, 2)
      second <- ag_linear(2, 2)
      norm <- ag_batch_norm(2)
      list(forward = function(x) second$forward(norm$forward(first$forward(x))), done = function() ag_eval(norm),
           parameters = function() listed(first$params(), norm$parameters(), second$params()))
    }
    model <- build()
    model$forward(x)
    loaded <- ag_load_model(ag_save_model(model, tempfile()), build)
    model$done()
    loaded$done()
    expect_identical(as.matrix(loaded$forward(x)), as.matrix(model$forward(x)))
  }
  expect_error(ag_save_model(list(forward = identity), tempfile()), "parameters()", fixed = TRUE)
})
