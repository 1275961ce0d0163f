seconds_until_stopped <- function(code) {
  on.exit(setTimeLimit())
  system.time({
    setTimeLimit(elapsed = 0.2)
    testthat::expect_error(code, "time limit")
  })[["elapsed"]]
}

test_that("a time limit stops work that would take many minutes, and the session goes on", {
  ctx <- ggml_init(no_alloc = TRUE)
  a <- x <- ggml_fill(ctx, ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 2048, 2048), 0)
  for (i in 1:4000) x <- ggml_mul_mat(ctx, a, x)
  graph <- ggml_build_forward_expand(ctx, x)
  ggml_gallocr_alloc_graph(ggml_gallocr_new(), graph)
  expect_lt(seconds_until_stopped(ggml_graph_compute(ctx, graph)), 30)
  expect_lt(seconds_until_stopped(lathe_umap(random(2000, 3), n_epochs = 1e6, device = "cpu")), 30)
  expect_identical(as.double(ag_sum(1:3)), 6)
})

test_that("forked workers compute after their parent has", {
  skip_on_os("windows")
  A <- random(400, 400)
  work <- function(i) list(ggml_matmul(A, A), as.matrix(ag_matmul(A, A)), lathe_knn(A, 3))
  expected <- work(0)
  expect_identical(parallel::mclapply(1:2, work, mc.cores = 2), list(expected, expected))
})

test_that("a forked worker is refused its parent's GPU", {
  skip_on_os("windows")
  skip_if_not(ggml_vulkan_available())
  work <- function(i) tryCatch(ggml_matmul(diag(2), diag(2), "gpu"), error = conditionMessage)
  expect_identical(work(0), diag(2))
  expect_match(unlist(parallel::mclapply(1:2, work, mc.cores = 2)), "fork")
})

test_that("asking for a GPU without one is an error that changes nothing", {
  skip_on_os("windows")
  outcome <- in_new_process(function() {
    X <- diag(20)
    calls <- expression(
      ag_device("gpu"), ag_tensor(1, "gpu"), ag_to_device(ag_tensor(1), "gpu"), ggml_matmul(X, X, "gpu"),
      as_gpu_matrix(X, "gpu"), lathe_dist(X, device = "gpu"), lathe_knn(X, 2, device = "gpu"),
      lathe_umap(X, device = "gpu"), ggml_vulkan_init()
    )
    list(messages = vapply(calls, function(call) tryCatch(typeof(eval(call)), error = conditionMessage), ""),
         device = ag_device())
  }, env = c("VK_DRIVER_FILES=none", "VK_ICD_FILENAMES=none"))
  expect_match(outcome$messages, "there is no")
  expect_identical(outcome$device, "cpu")
})

test_that("a model that was saved on a GPU can be moved to the CPU where there is none", {
  skip_on_os("windows")
  skip_if_not(ggml_vulkan_available())
  doubled <- in_new_process(function(w) {
    copy <- ag_to_device(w, "cpu")
    w$device <- "cpu"
    as.double(w + copy)
  }, ag_param(1:2, "gpu"), env = c("VK_DRIVER_FILES=none", "VK_ICD_FILENAMES=none"))
  expect_identical(doubled, c(2, 4))
})

test_that("helpers leave the settings as they were, also when they fail", {
  old <- ag_dtype("f16")
  on.exit(ag_dtype(old))
  device <- devices[[length(devices)]]
  path <- ag_save_model(ag_batch_norm(2), tempfile())
  A <- random(40, 40)
  expect_close(ggml_matmul(A, A, device), A %*% A)
  expect_error(ggml_matmul(A, 1:3, device), "non-conformable")
  expect_identical(ag_load_model(path, function() ag_batch_norm(2), device)$gamma$device, device)
  expect_error(ag_load_model(path, function() ag_batch_norm(3), device), "shape mismatch")
  expect_identical(c(ag_device(), ag_dtype()), c("cpu", "f16"))
})

test_that("the precision is read, set and checked", {
  expect_identical(ag_matmul_precision(), "default")
  expect_identical(ag_matmul_precision("f32"), "default")
  expect_error(ag_matmul_precision("f64"), "should be one of")
  expect_identical(ag_matmul_precision("default"), "f32")
})
