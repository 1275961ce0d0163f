\name{ggml_backend_sched_new}
\alias{ggml_backend_sched_new}
\alias{ggml_backend_sched_free}
\alias{ggml_backend_sched_reserve}
\alias{ggml_backend_sched_alloc_graph}
\alias{ggml_backend_sched_graph_compute}
\alias{ggml_backend_sched_graph_compute_async}
\alias{ggml_backend_sched_synchronize}
\alias{ggml_backend_sched_reset}
\alias{ggml_backend_sched_get_n_backends}
\alias{ggml_backend_sched_get_n_splits}
\alias{ggml_backend_sched_get_n_copies}
\alias{ggml_backend_sched_get_backend}
\alias{ggml_backend_sched_get_tensor_backend}
\alias{ggml_backend_sched_set_tensor_backend}
\title{Schedulers}
\description{
A scheduler places a graph and runs it over several back ends, copying operands between them. It adds a CPU back end
after those given. A computation places the graph unless it is placed already, and is complete on return.
}
\usage{
ggml_backend_sched_new(backends, parallel = TRUE, graph_size = 2048)
ggml_backend_sched_free(sched)
ggml_backend_sched_reserve(sched, graph)
ggml_backend_sched_alloc_graph(sched, graph)
ggml_backend_sched_graph_compute(sched, graph)
ggml_backend_sched_graph_compute_async(sched, graph)
ggml_backend_sched_synchronize(sched)
ggml_backend_sched_reset(sched)
ggml_backend_sched_get_n_backends(sched)
ggml_backend_sched_get_n_splits(sched)
ggml_backend_sched_get_n_copies(sched)
ggml_backend_sched_get_backend(sched, index = 0L)
ggml_backend_sched_get_tensor_backend(sched, tensor)
ggml_backend_sched_set_tensor_backend(sched, tensor, backend)
}
\arguments{
  \item{backends}{A list of back ends, the preferred first.}
  \item{parallel, graph_size}{Hints that Lathe does not need.}
  \item{sched}{A scheduler.}
  \item{graph}{A graph.}
  \item{index}{A position from 0.}
  \item{tensor}{A tensor of the graph.}
  \item{backend}{One of the scheduler's back ends.}
}
\value{
\code{ggml_backend_sched_new} gives a scheduler. Placing and reserving give \code{TRUE}, and a computation 0; a failure
is an error.
}
\examples{
sched <- ggml_backend_sched_new(list(ggml_backend_init_best()))
ctx <- ggml_init(no_alloc = TRUE)
y <- ggml_sqr(ctx, ggml_arange(ctx, 0, 3))
ggml_backend_sched_graph_compute(sched, ggml_build_forward_expand(ctx, y))
ggml_backend_tensor_get_data(y)
}
