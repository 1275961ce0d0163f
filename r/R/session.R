ggml_version <- function() .Call(C_bound, "version", environment())
ggml_is_available <- function() TRUE
ggml_set_n_threads <- function(n_threads) .Call(C_bound, "set_n_threads", environment())
ggml_set_omp_threads <- function(n) invisible(ggml_set_n_threads(n))
ggml_get_n_threads <- function() .Call(C_bound, "get_n_threads", environment())
ggml_time_init <- function() invisible(NULL)
ggml_time_us <- function() .Call(C_bound, "time_us", environment())
ggml_time_ms <- function() ggml_time_us() %/% 1000

ggml_set_seed <- function(seed) {
  if (!is.null(seed)) set.seed(seed <- as_whole(seed, -.Machine$integer.max))
  invisible(seed)
}

lathe_cpu_isa <- function() .Call(C_bound, "cpu_isa", environment())
lathe_kernel_counts <- function(reset = FALSE) .Call(C_bound, "kernel_counts", environment())
