test_on_devices("products and convolutions are accurate", function(device) {
  a <- random(70, 33)
  b <- random(70, 45)
  expect_close(computed(device, ggml_mul_mat, a, b), crossprod(a, b))
  expect_close(computed(device, ggml_mul_mat, a, b, types = c(GGML_TYPE_F16, GGML_TYPE_F32)), crossprod(a, b), 1e-3)
  kernel <- random(3, 2, 4, 5)
  image <- random(9, 8, 4, 2)
  convolve <- function(ctx, a, b) ggml_conv_2d(ctx, a, b, 2, 2, 1, 1)
  expect_close(computed(device, convolve, kernel, image), plain_conv(kernel, image, 2, 1))
})

test_that("a node marked GGML_PREC_F32 takes plain multiply-adds", {
  kernel <- random(3, 3, 64, 64)
  image <- random(34, 34, 64, 1)
  marked <- function(ctx, a, b) ggml_mul_mat_set_prec(ggml_conv_2d(ctx, a, b), GGML_PREC_F32)
  expect_match(kernels_of(computed("cpu", ggml_conv_2d, kernel, image)), "winograd", all = FALSE)
  expect_no_match(kernels_of(computed("cpu", marked, kernel, image)), "winograd")
  expect_error(computed("cpu", function(ctx, a) ggml_mul_mat_set_prec(ggml_mul_mat(ctx, a, a), 3), 1), "`prec`")
})

test_that("elementwise ops are the functions of their names", {
  x <- c(0.3, 1.6, 2.2)
  functions <- list(
    neg = `-`, abs = abs, sgn = sign, floor = floor, ceil = ceiling, round = round, trunc = trunc, sqrt = sqrt,
    exp = exp, expm1 = expm1, log = log, sin = sin, cos = cos, tanh = tanh, sigmoid = plogis, sqr = function(x) x^2,
    gelu_erf = function(x) x * pnorm(x), silu = function(x) x * plogis(x), softplus = function(x) log1p(exp(x))
  )
  for (name in names(functions)) {
    for (form in c("", "_inplace")) expect_close(computed("cpu", paste0("ggml_", name, form), x), functions[[name]](x))
  }
})

test_that("further arguments reach their ops in order", {
  x <- matrix(as.double(1:6), 3)
  on_x <- function(op, ...) computed("cpu", function(ctx, a) op(ctx, a, ...), x)
  expect_identical(on_x(ggml_scale_bias, 2, 1), c(2 * x + 1))
  expect_identical(on_x(ggml_clamp, 2, 5), c(2, 2, 3, 4, 5, 5))
  expect_identical(on_x(ggml_pad_ext, 1, 0, 0, 1, 0, 0, 0, 0), c(cbind(rbind(0, x), 0)))
  expect_identical(on_x(ggml_roll, 1), c(x[c(3, 1, 2), ]))
  expect_identical(on_x(ggml_pool_2d, GGML_OP_POOL_AVG, 3, 1), colMeans(x))
  expect_identical(on_x(ggml_argsort, GGML_SORT_ORDER_DESC), c(2:0, 2:0))
  expect_close(on_x(ggml_soft_max_ext, scale = 0.5), plain_softmax(x / 2))
  rope <- function(ctx, a, b) ggml_rope_ext(ctx, a, b, n_dims = 4, freq_base = 100, freq_scale = 0.5)
  turned <- computed("cpu", rope, c(1, 0, 1, 0), 2, types = c(GGML_TYPE_F32, GGML_TYPE_I32))
  expect_close(turned, c(cos(1), sin(1), cos(0.1), sin(0.1)))
})

test_that("every op finds its arguments in the library", {
  ctx <- ggml_init()
  x <- ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2, 2)
  tensors <- c("a", "b", "c", "q", "k", "v", "m", "as", "af", "ids", "sx", "pw", "ph", "grad", "timesteps")
  exports <- mget(grep("^ggml_", getNamespaceExports("lathe"), value = TRUE), asNamespace("lathe"))
  ops <- Filter(function(f) identical(names(formals(f))[1], "ctx") && names(formals(f))[2] %in% tensors, exports)
  expect_gt(length(ops), 200)
  messages <- vapply(ops, function(op) {
    arguments <- lapply(names(formals(op))[-1], function(name) if (name %in% tensors) x else 1)
    tryCatch(typeof(do.call(op, c(ctx, arguments))), error = conditionMessage)
  }, "")
  expect_identical(grep("not found|no function", messages, value = TRUE), messages[0])
})

test_that("operands that do not fit are an error, and the context goes on", {
  ctx <- ggml_init()
  a <- ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 3, 2)
  expect_error(ggml_mul_mat(ctx, a, ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 2)), "mul_mat.*3, 2.*4, 2")
  total <- ggml_sum(ctx, ggml_arange(ctx, 1, 4))
  ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, total))
  expect_identical(ggml_get_f32(total), 6)
})

test_on_devices("allocators and schedulers place and run graphs", function(device) {
  backend <- backend_for(device)
  allocator <- ggml_gallocr_new(backend)
  scheduler <- ggml_backend_sched_new(list(backend))
  runners <- list(
    list(place = function(graph) ggml_gallocr_alloc_graph(allocator, graph),
         run = function(graph) ggml_backend_graph_compute(backend, graph)),
    list(place = function(graph) ggml_backend_sched_alloc_graph(scheduler, graph),
         run = function(graph) ggml_backend_sched_graph_compute(scheduler, graph))
  )
  for (runner in runners) {
    for (n in c(4, 4000)) {
      ctx <- ggml_init(no_alloc = TRUE)
      x <- ggml_new_tensor_1d(ctx, GGML_TYPE_F32, n)
      y <- ggml_scale(ctx, ggml_neg(ctx, x), 2)
      graph <- ggml_build_forward_expand(ctx, y)
      expect_true(runner$place(graph))
      ggml_backend_tensor_set_data(x, seq_len(n))
      expect_identical(runner$run(graph), 0L)
      expect_identical(ggml_backend_tensor_get_data(y), -2 * seq_len(n))
    }
  }
})

test_that("matrix units are used unless the precision or the back end forbids it", {
  skip_if_not(ggml_vulkan_available() && ggml_vulkan_device_caps()$coopmat_support)
  w <- ag_param(random(256, 256), "gpu")
  train <- function() backward(with_grad_tape(sum((w %*% w)^2)))
  expect_match(kernels_of(train()), "coopmat", all = FALSE)
  old <- ag_matmul_precision("f32")
  on.exit(ag_matmul_precision(old))
  expect_no_match(kernels_of(train()), "coopmat")

  backend <- ggml_vulkan_init()
  lathe_vulkan_allow_matrices(backend, FALSE)
  expect_no_match(kernels_of(computed(backend, ggml_mul_mat, w, w)), "coopmat")
})

test_that("a Vulkan device describes itself", {
  skip_if_not(ggml_vulkan_available())
  caps <- ggml_vulkan_device_caps()
  expect_length(caps, 18)
  expect_true(caps$subgroup_min_size <= caps$subgroup_size && caps$subgroup_size <= caps$subgroup_max_size)
  expect_gte(caps$max_push_constants_size, 128)
  expect_identical(caps$coopmat_support, caps$coopmat_m > 0)
  expect_identical(ggml_vulkan_list_devices()[[1]]$name, ggml_vulkan_device_description())
  expect_error(ggml_vulkan_init(ggml_vulkan_device_count()), "`device`")
})
