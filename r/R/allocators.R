# Buffers

ggml_backend_alloc_ctx_tensors <- function(ctx, backend) .Call(C_bound, "backend_alloc_ctx_tensors", environment())
ggml_backend_buffer_free <- function(buffer) invisible(.Call(C_bound, "backend_buffer_free", environment()))
ggml_backend_buffer_name <- function(buffer) .Call(C_bound, "backend_buffer_name", environment())
ggml_backend_buffer_get_size <- function(buffer) .Call(C_bound, "backend_buffer_get_size", environment())
ggml_backend_buffer_is_host <- function(buffer) .Call(C_bound, "backend_buffer_is_host", environment())
ggml_backend_buffer_clear <- function(buffer, value = 0L) {
  invisible(.Call(C_bound, "backend_buffer_clear", environment()))
}
ggml_backend_buffer_get_usage <- function(buffer) .Call(C_bound, "backend_buffer_get_usage", environment())
ggml_backend_buffer_set_usage <- function(buffer, usage) {
  invisible(.Call(C_bound, "backend_buffer_set_usage", environment()))
}
ggml_backend_buffer_usage_any <- function() 0L
ggml_backend_buffer_usage_weights <- function() 1L
ggml_backend_buffer_usage_compute <- function() 2L

# Graph allocators

ggml_gallocr_new <- function(backend = NULL) .Call(C_bound, "gallocr_new", environment())
ggml_gallocr_free <- function(galloc) invisible(.Call(C_bound, "gallocr_free", environment()))
ggml_gallocr_reserve <- function(galloc, graph) .Call(C_bound, "gallocr_reserve", environment())
ggml_gallocr_alloc_graph <- function(galloc, graph) .Call(C_bound, "gallocr_alloc_graph", environment())
ggml_gallocr_get_buffer_size <- function(galloc, buffer_id = 0L) {
  .Call(C_bound, "gallocr_get_buffer_size", environment())
}

# Schedulers

ggml_backend_sched_new <- function(backends, parallel = TRUE, graph_size = 2048) {
  if (!is.list(backends) || length(backends) == 0L) refuse("`backends` must be a non-empty list of back ends")
  backends <- c(backends, ggml_backend_cpu_init())
  .Call(C_bound, "backend_sched_new", environment())
}

ggml_backend_sched_free <- function(sched) invisible(.Call(C_bound, "backend_sched_free", environment()))
ggml_backend_sched_reserve <- function(sched, graph) .Call(C_bound, "backend_sched_reserve", environment())
ggml_backend_sched_alloc_graph <- function(sched, graph) .Call(C_bound, "backend_sched_alloc_graph", environment())
ggml_backend_sched_graph_compute <- function(sched, graph) .Call(C_bound, "backend_sched_graph_compute", environment())
ggml_backend_sched_graph_compute_async <- ggml_backend_sched_graph_compute
ggml_backend_sched_synchronize <- function(sched) invisible(.Call(C_bound, "backend_sched_synchronize", environment()))
ggml_backend_sched_reset <- function(sched) invisible(.Call(C_bound, "backend_sched_reset", environment()))
ggml_backend_sched_get_n_backends <- function(sched) .Call(C_bound, "backend_sched_get_n_backends", environment())
ggml_backend_sched_get_n_splits <- function(sched) .Call(C_bound, "backend_sched_get_n_splits", environment())
ggml_backend_sched_get_n_copies <- function(sched) .Call(C_bound, "backend_sched_get_n_copies", environment())
ggml_backend_sched_get_backend <- function(sched, index = 0L) .Call(C_bound, "backend_sched_get_backend", environment())
ggml_backend_sched_get_tensor_backend <- function(sched, tensor) {
  .Call(C_bound, "backend_sched_get_tensor_backend", environment())
}
ggml_backend_sched_set_tensor_backend <- function(sched, tensor, backend) {
  invisible(.Call(C_bound, "backend_sched_set_tensor_backend", environment()))
}
