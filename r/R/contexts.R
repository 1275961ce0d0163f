ggml_init <- function(mem_size = 16 * 1024 * 1024, no_alloc = FALSE) .Call(C_bound, "init", environment())
ggml_free <- function(ctx) invisible(.Call(C_bound, "free", environment()))
ggml_reset <- function(ctx) invisible(.Call(C_bound, "reset", environment()))
ggml_used_mem <- function(ctx) .Call(C_bound, "used_mem", environment())
ggml_get_mem_size <- function(ctx) .Call(C_bound, "get_mem_size", environment())
ggml_get_max_tensor_size <- function(ctx) .Call(C_bound, "get_max_tensor_size", environment())
ggml_get_no_alloc <- function(ctx) .Call(C_bound, "get_no_alloc", environment())
ggml_set_no_alloc <- function(ctx, no_alloc) invisible(.Call(C_bound, "set_no_alloc", environment()))
ggml_get_first_tensor <- function(ctx) .Call(C_bound, "get_first_tensor", environment())
ggml_get_next_tensor <- function(ctx, tensor) .Call(C_bound, "get_next_tensor", environment())
ggml_tensor_overhead <- function() .Call(C_bound, "tensor_overhead", environment())
ggml_graph_overhead <- function() .Call(C_bound, "graph_overhead", environment())

ggml_tensor_num <- function(ctx) {
  count <- 0
  tensor <- ggml_get_first_tensor(ctx)
  while (!is.null(tensor)) {
    count <- count + 1
    tensor <- ggml_get_next_tensor(ctx, tensor)
  }
  count
}

ggml_estimate_memory <- function(type = GGML_TYPE_F32, ne0, ne1 = 1, ne2 = 1, ne3 = 1) {
  most_padding <- 256
  prod(ne0, ne1, ne2, ne3) * ggml_type_sizef(type) + ggml_tensor_overhead() + most_padding
}

ggml_init_auto <- function(..., extra_mb = 10, type = GGML_TYPE_F32, no_alloc = FALSE) {
  sizes <- vapply(list(...), function(shape) ggml_estimate_memory(type, prod(shape)), 0)
  ggml_init(ceiling(sum(sizes, extra_mb * 2^20)), no_alloc)
}

ggml_with_temp_ctx <- function(mem_size, expr) {
  ctx <- ggml_init(mem_size)
  on.exit(ggml_free(ctx))
  eval(substitute(expr), list(ctx = ctx), parent.frame())
}

ggml_print_mem_status <- function(ctx) {
  status <- list(total = ggml_get_mem_size(ctx), used = ggml_used_mem(ctx))
  status$free <- max(0, status$total - status$used)
  cat(sprintf("%-6s %.2f MB\n", c("Total:", "Used:", "Free:"), unlist(status) / 2^20), sep = "")
  invisible(status)
}
