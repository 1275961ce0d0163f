\name{ggml_build_forward_expand}
\alias{ggml_build_forward_expand}
\alias{ggml_graph_compute_with_ctx}
\alias{ggml_graph_compute}
\alias{ggml_graph_n_nodes}
\alias{ggml_graph_node}
\alias{ggml_graph_get_tensor}
\alias{ggml_graph_print}
\alias{ggml_graph_reset}
\title{Graphs}
\description{
Ops only describe work. \code{ggml_build_forward_expand} collects the ops that a tensor depends on, and
\code{ggml_graph_compute} runs them on the CPU. \code{\link{ggml_backend_graph_compute}} runs them on any device.
\code{ggml_graph_reset} sets the moments of a graph's AdamW steps to 0.
}
\usage{
ggml_build_forward_expand(ctx, tensor)
ggml_graph_compute_with_ctx(ctx, graph, n_threads = 0L)
ggml_graph_compute(ctx, graph)
ggml_graph_n_nodes(graph)
ggml_graph_node(graph, i)
ggml_graph_get_tensor(graph, name)
ggml_graph_print(graph)
ggml_graph_reset(graph)
}
\arguments{
  \item{ctx}{A context.}
  \item{tensor}{The result wanted.}
  \item{graph}{A graph.}
  \item{n_threads}{The number of threads, or 0 for \code{\link{ggml_get_n_threads}()}.}
  \item{i}{A position from 0, or from the end if negative.}
  \item{name}{A tensor's name.}
}
\value{
\code{ggml_build_forward_expand} gives a graph. \code{ggml_graph_node} gives a tensor, as does
\code{ggml_graph_get_tensor} unless the name is absent.
}
\examples{
ctx <- ggml_init()
y <- ggml_sqr(ctx, ggml_arange(ctx, 0, 4))
graph <- ggml_build_forward_expand(ctx, y)
ggml_graph_compute(ctx, graph)
ggml_get_f32(y)
}
