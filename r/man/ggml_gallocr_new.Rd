\name{ggml_gallocr_new}
\alias{ggml_gallocr_new}
\alias{ggml_gallocr_free}
\alias{ggml_gallocr_reserve}
\alias{ggml_gallocr_alloc_graph}
\alias{ggml_gallocr_get_buffer_size}
\title{Graph Allocators}
\description{
An allocator places a graph's tensors so that results reuse memory that is no longer needed. Set the inputs after
\code{ggml_gallocr_alloc_graph}, and mark other results to be read with \code{\link{ggml_set_output}}. Placing a graph
takes the storage of the one before. \code{ggml_gallocr_reserve} only makes room.
}
\usage{
ggml_gallocr_new(backend = NULL)
ggml_gallocr_free(galloc)
ggml_gallocr_reserve(galloc, graph)
ggml_gallocr_alloc_graph(galloc, graph)
ggml_gallocr_get_buffer_size(galloc, buffer_id = 0L)
}
\arguments{
  \item{backend}{The back end whose memory to use, or \code{NULL} for the CPU's.}
  \item{galloc}{An allocator.}
  \item{graph}{A graph.}
  \item{buffer_id}{Must be 0.}
}
\value{
\code{ggml_gallocr_new} gives an allocator. Placing and reserving give \code{TRUE}; a failure is an error.
}
\examples{
ctx <- ggml_init(no_alloc = TRUE)
y <- ggml_exp(ctx, ggml_neg(ctx, ggml_arange(ctx, 0, 3)))
graph <- ggml_build_forward_expand(ctx, y)
ggml_gallocr_alloc_graph(ggml_gallocr_new(), graph)
ggml_graph_compute(ctx, graph)
ggml_get_f32(y)
}
