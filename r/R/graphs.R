ggml_build_forward_expand <- function(ctx, tensor) .Call(C_bound, "build_forward_expand", environment())
ggml_graph_compute_with_ctx <- function(ctx, graph, n_threads = 0L) {
  invisible(.Call(C_bound, "graph_compute_with_ctx", environment()))
}
ggml_graph_compute <- function(ctx, graph) ggml_graph_compute_with_ctx(ctx, graph)
ggml_graph_n_nodes <- function(graph) .Call(C_bound, "graph_n_nodes", environment())
ggml_graph_node <- function(graph, i) .Call(C_bound, "graph_node", environment())
ggml_graph_get_tensor <- function(graph, name) .Call(C_bound, "graph_get_tensor", environment())
ggml_graph_print <- function(graph) invisible(.Call(C_bound, "graph_print", environment()))
ggml_graph_reset <- function(graph) invisible(.Call(C_bound, "graph_reset", environment()))
