# Times the R package from R vectors to an R vector, beside the library's own time and R's own functions.
# Usage: Rscript bench/r_package.R [THREADS]
library(lathe, warn.conflicts = FALSE)

threads <- ggml_set_n_threads(as.integer(c(commandArgs(trailingOnly = TRUE), ggml_get_n_threads())[[1]]))
backend <- ggml_backend_cpu_init()
random <- function(...) array(runif(prod(...)), c(...))

median_ms <- function(run, times = 9) {
  median(replicate(times + 2, {
    start <- ggml_time_us()
    run()
    ggml_time_us() - start
  })[-(1:2)]) / 1000
}

prepared <- function(op, inputs) {
  ctx <- ggml_init(no_alloc = TRUE)
  tensors <- lapply(inputs, function(x) ggml_new_tensor(ctx, GGML_TYPE_F32, length(dim(x)), dim(x)))
  result <- op(ctx, tensors[[1]], tensors[[2]])
  buffer <- ggml_backend_alloc_ctx_tensors(ctx, backend)
  Map(ggml_backend_tensor_set_data, tensors, inputs)
  list(ctx = ctx, buffer = buffer, tensors = c(tensors, result), graph = ggml_build_forward_expand(ctx, result))
}

whole_job <- function(op, inputs) {
  job <- prepared(op, inputs)
  ggml_backend_graph_compute(backend, job$graph)
  values <- ggml_backend_tensor_get_data(job$tensors[[3]])
  ggml_backend_buffer_free(job$buffer)
  ggml_free(job$ctx)
  values
}

# Two measures of one pass over the operands and the result, on one thread: converting them into memory that is there
# already, and R's quickest loop, which allocates as any result must.
compare <- function(name, op, inputs, from_r = function() whole_job(op, inputs)) {
  job <- prepared(op, inputs)
  arrays <- c(inputs, list(whole_job(op, inputs)))
  in_c <- median_ms(function() ggml_backend_graph_compute(backend, job$graph))
  in_r <- median_ms(from_r)
  ggml_set_n_threads(1)
  warm_pass <- median_ms(function() Map(ggml_backend_tensor_set_data, job$tensors, arrays))
  ggml_set_n_threads(threads)
  r_pass <- median_ms(function() lapply(arrays, `-`), 3)
  ggml_backend_buffer_free(job$buffer)
  cat(sprintf("%-32s %7.2f %7.2f %9.2f %6.2f %9.2f %6.2f\n", name, in_r, in_c, warm_pass, (in_r - in_c) / warm_pass,
              r_pass, (in_r - in_c) / r_pass))
}

cat(sprintf("%-32s %7s %7s %9s %6s %9s %6s\n", "ms", "from R", "in C", "warm pass", "passes", "R's pass", "passes"))
convolve <- function(ctx, a, b) ggml_conv_2d(ctx, a, b, p0 = 1, p1 = 1)
for (s in list(c(512, 512, 32), c(256, 512, 64), c(128, 256, 128), c(64, 128, 256), c(32, 64, 256), c(64, 64, 56))) {
  compare(sprintf("conv %d->%d at %dx%d", s[1], s[2], s[3], s[3]), convolve,
          list(random(3, 3, s[1], s[2]), random(s[3], s[3], s[1])))
}
for (s in list(c(1024, 1024, 1024), c(1536, 1500, 384), c(300, 300, 250), c(4096, 1, 4096))) {
  A <- random(s[1], s[3])
  B <- random(s[3], s[2])
  compare(paste("ggml_matmul", paste(s, collapse = "x")), ggml_mul_mat, list(t(A), B),
          function() ggml_matmul(A, B, "cpu"))
}

for (s in list(c(4000, 50), c(300, 5))) {
  X <- random(s)
  ours <- median_ms(function() lathe_dist(X, device = "cpu"))
  theirs <- median_ms(function() dist(X), 1)
  cat(sprintf("lathe_dist %dx%d: %.2f ms; stats::dist %.2f ms; %.1fx\n", s[1], s[2], ours, theirs, theirs / ours))
}

if (ggml_vulkan_available()) {
  square <- random(4096, 4096)
  points <- random(70000, 50)
  jobs <- list(
    "ggml_matmul 300x300x250" = function(device) ggml_matmul(square[1:300, 1:250], square[1:250, 1:300], device),
    "ggml_matmul 4096x4096x4096" = function(device) ggml_matmul(square, square, device),
    "lathe_dist 4000x50" = function(device) lathe_dist(points[1:4000, ], device = device),
    "lathe_umap 70000x50" = function(device) lathe_umap(points, device = device)
  )
  for (name in names(jobs)) {
    times <- vapply(c("gpu", "cpu"), function(device) median_ms(function() jobs[[name]](device), 3), 0)
    cat(sprintf("%s: %.2f ms on the GPU, %.2f ms on the CPU\n", name, times[[1]], times[[2]]))
  }
}
