test_on_devices("values convert to and from each type", function(device) {
  stored <- function(x, type) computed(device, function(ctx, a) a, x, types = type)
  x <- random(256, 3)
  bounds <- c(F32 = 1e-7, F16 = 5e-4, BF16 = 4e-3, Q8_0 = 1e-2, Q4_K = 0.1)
  for (name in names(bounds)) {
    expect_close(stored(x, get(paste0("GGML_TYPE_", name))), x, bounds[[name]])
  }
  expect_identical(stored(c(-2^31 + 1, 0, 7), GGML_TYPE_I32), c(-2147483647L, 0L, 7L))
  expect_identical(stored(c(1 + 2^-11, 65504, 1e6), GGML_TYPE_F16), c(1, 65504, Inf))
  expect_identical(is.na(computed(device, function(ctx, a) a, c(1L, NA))), c(FALSE, TRUE))
})

test_on_devices("long vectors cross the seams between threads and transfers", function(device) {
  x <- as.double(seq_len(2^21 + 2^17 + 5))
  expect_true(identical(computed(device, function(ctx, a) a, x), x))
})

test_on_devices("views are read in axis order", function(device) {
  x <- array(as.double(1:24), 2:4)
  expect_identical(computed(device, function(ctx, a) ggml_permute(ctx, a, 2, 0, 1, 3), x), c(aperm(x, c(2, 3, 1))))
  expect_identical(computed(device, function(ctx, a) ggml_view_2d(ctx, a, 2, 4, 24, 8), x), c(x[, 2, ]))
})

test_that("parts and single elements are written and read", {
  x <- ggml_new_tensor_2d(ggml_init(), GGML_TYPE_F32, 3, 2)
  ggml_tensor_set_f32_scalar(x, 1)
  ggml_backend_tensor_set_data(x, 5:6, offset = 4)
  ggml_set_f32_nd(x, 2, 1, value = 9)
  expect_identical(ggml_get_f32(x), c(1, 5, 6, 1, 1, 9))
  expect_identical(ggml_backend_tensor_get_data(x, 8, 2), c(6, 1))
  expect_identical(readBin(ggml_backend_tensor_get_and_sync(NULL, x, 4, 4), 0, size = 4), 5)
  expect_identical(ggml_tensor_shape(x), c(3, 2, 1, 1))
})

test_on_devices("the asynchronous transfers are complete on return", function(device) {
  backend <- backend_for(device)
  ctx <- ggml_init(no_alloc = TRUE)
  there <- ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 2)
  here <- ggml_dup_tensor(ggml_init(), there)
  ggml_backend_alloc_ctx_tensors(ctx, backend)
  ggml_backend_tensor_set_async(backend, there, c(1.5, 2))
  ggml_backend_tensor_copy_async(backend, ggml_backend_cpu_init(), there, here)
  expect_identical(ggml_get_f32(here), c(1.5, 2))
  expect_identical(readBin(ggml_backend_tensor_get_async(backend, there, 4, 4), 0, size = 4), 2)
})

test_that("data that does not fit is refused", {
  ctx <- ggml_init()
  x <- ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 3)
  expect_error(ggml_set_f32(x, 1:2), "does not match")
  expect_error(ggml_backend_tensor_set_data(x, 1:4), "do not fit")
  expect_error(ggml_backend_tensor_set_data(x, raw(13)), "13 bytes")
  expect_error(ggml_backend_tensor_set_data(x, "1"), "must be numeric")
  expect_error(ggml_backend_tensor_get_data(x, 2), "multiple of 4")
  expect_error(ggml_get_f32_nd(x, 3), "`i0`")
  expect_error(ggml_get_i32(x), "I32")
  expect_error(ggml_set_i32(ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 1), 0.5), "whole numbers")
  expect_error(ggml_new_tensor_1d(ctx, 4, 1), "GGML_TYPE_")
  expect_error(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, -1), "`ne0`")
  expect_error(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2^30, 2^25), "memory|large")
  expect_error(ggml_get_f32(ggml_new_tensor_1d(ggml_init(no_alloc = TRUE), GGML_TYPE_F32, 1)), "no storage")
})

test_that("quantized bytes are those that a tensor stores", {
  x <- random(64, 2)
  tensor <- ggml_new_tensor_2d(ggml_init(), GGML_TYPE_Q8_0, 64, 2)
  ggml_backend_tensor_set_data(tensor, ggml_quantize_chunk(GGML_TYPE_Q8_0, x, 2, 64))
  expect_close(ggml_backend_tensor_get_data(tensor), x, 1e-2)
  expect_error(ggml_quantize_chunk(GGML_TYPE_Q8_0, x, 3, 64), "`nrows`")
})
