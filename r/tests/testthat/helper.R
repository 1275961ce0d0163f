if (nzchar(Sys.getenv("LATHE_TEST_GPU")) && !ggml_vulkan_available()) stop("LATHE_TEST_GPU is set, but there is no GPU")
devices <- c("cpu", if (ggml_vulkan_available()) "gpu")
ggml_set_n_threads(2)

kernel_family <- c(cpu = "cpu.", gpu = "vulkan.")

# Runs a test once with each device as the default, and checks that no other device did its work.
test_on_devices <- function(description, test) {
  for (device in devices) {
    testthat::test_that(paste0(description, " (", device, ")"), {
      old <- ag_device(device)
      on.exit(ag_device(old))
      set.seed(1)
      # The spectral start of UMAP always runs on the CPU.
      kernels <- setdiff(kernels_of(test(device)), "cpu.umap.laplacian")
      testthat::expect_identical(kernels[!startsWith(kernels, kernel_family[[device]])], character())
    })
  }
}

kernels_of <- function(code) {
  lathe_kernel_counts(reset = TRUE)
  force(code)
  as.character(names(lathe_kernel_counts()))
}

backend_for <- function(device) if (device == "gpu") ggml_vulkan_init() else ggml_backend_cpu_init()

random <- function(...) array(stats::rnorm(prod(...)), c(...))

# Relative to the largest expected value.
expect_close <- function(actual, expected, tolerance = 1e-5) {
  if (inherits(actual, "ag_tensor")) actual <- as.array(actual)
  if (!is.null(dim(actual)) && !is.null(dim(expected))) testthat::expect_identical(dim(actual), dim(expected))
  testthat::expect_identical(length(actual), length(expected))
  testthat::expect_lte(max(abs(c(actual) - c(expected))), tolerance * max(abs(expected)))
}

# Computes `build(ctx, tensors...)` on arrays, and gives the result's values.
computed <- function(device, build, ..., types = GGML_TYPE_F32) {
  arrays <- lapply(list(...), as.array)
  backend <- if (is.character(device)) backend_for(device) else device
  ctx <- ggml_init(no_alloc = TRUE)
  tensors <- Map(function(x, type) ggml_new_tensor(ctx, type, length(dim(x)), dim(x)), arrays, types)
  result <- do.call(build, c(ctx, tensors))
  ggml_backend_alloc_ctx_tensors(ctx, backend)
  Map(ggml_backend_tensor_set_data, tensors, arrays)
  ggml_backend_graph_compute(backend, ggml_build_forward_expand(ctx, result))
  ggml_backend_tensor_get_data(result)
}

plain_conv <- function(kernel, image, stride = 1, padding = 0) {
  size <- dim(image)[1:2]
  padded <- array(0, c(size + 2 * padding, dim(image)[3:4]))
  padded[padding + seq_len(size[[1]]), padding + seq_len(size[[2]]), , ] <- image
  window <- dim(kernel)[1:2]
  result <- array(0, c((size + 2 * padding - window) %/% stride + 1, dim(kernel)[[4]], dim(image)[[4]]))
  for (x in seq_len(nrow(result))) {
    for (y in seq_len(ncol(result))) {
      patch <- padded[(x - 1) * stride + seq_len(window[[1]]), (y - 1) * stride + seq_len(window[[2]]), , ]
      result[x, y, , ] <- crossprod(matrix(kernel, ncol = dim(kernel)[[4]]), matrix(patch, ncol = dim(image)[[4]]))
    }
  }
  result
}

plain_softmax <- function(x) sweep(exp(x), 2, colSums(exp(x)), "/")

gradient <- function(grads, x) grads[[as.character(x$id)]]

# Compares a function's value and gradients with those of a plain R function, by differences in double precision.
expect_matches <- function(f, reference, ...) {
  arrays <- list(...)
  params <- lapply(arrays, ag_param)
  expected <- do.call(reference, arrays)
  weights <- random(dim(if (is.array(expected)) expected else as.matrix(expected)))
  grads <- backward(with_grad_tape(sum((result <- do.call(f, params)) * weights)))
  expect_close(result, expected)
  at <- function(i, j, step) {
    arrays[[i]][[j]] <- arrays[[i]][[j]] + step
    sum(c(weights) * do.call(reference, arrays))
  }
  for (i in seq_along(arrays)) {
    slopes <- vapply(seq_along(arrays[[i]]), function(j) (at(i, j, 1e-6) - at(i, j, -1e-6)) / 2e-6, 0)
    expect_close(gradient(grads, params[[i]]), array(slopes, dim(arrays[[i]])), 1e-4)
  }
}

# The value of a function in a new R process. Its arguments and result pass through saveRDS.
in_new_process <- function(f, ..., env = character()) {
  path <- tempfile()
  environment(f) <- globalenv()
  saveRDS(list(f = f, arguments = list(...)), path)
  code <- "library(lathe); job <- readRDS(path <- commandArgs(TRUE)); saveRDS(do.call(job$f, job$arguments), path)"
  output <- system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", code, path)), stdout = TRUE, stderr = TRUE,
                    env = env)
  if (!is.null(attr(output, "status"))) stop(paste(output, collapse = "\n"))
  readRDS(path)
}
