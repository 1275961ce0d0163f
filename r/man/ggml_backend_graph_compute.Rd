\name{ggml_backend_graph_compute}
\alias{ggml_backend_graph_compute}
\alias{ggml_backend_cpu_init}
\alias{ggml_backend_cpu_set_n_threads}
\alias{ggml_backend_free}
\alias{ggml_backend_name}
\alias{ggml_backend_get_device}
\alias{ggml_backend_synchronize}
\alias{ggml_backend_graph_compute_async}
\alias{ggml_backend_load_all}
\alias{ggml_backend_dev_init}
\alias{ggml_backend_init_by_name}
\alias{ggml_backend_init_by_type}
\alias{ggml_backend_init_best}
\title{Back Ends}
\description{
A back end computes graphs whose tensors lie on its device. \code{ggml_backend_init_best} takes a discrete GPU, an
integrated one or the CPU, in that order. All are built in, so \code{ggml_backend_load_all} has nothing to do. A
computation is complete on return, in the \code{_async} form too.
}
\usage{
ggml_backend_cpu_init()
ggml_backend_cpu_set_n_threads(backend, n_threads)
ggml_backend_free(backend)
ggml_backend_name(backend)
ggml_backend_get_device(backend)
ggml_backend_synchronize(backend)
ggml_backend_graph_compute(backend, graph)
ggml_backend_graph_compute_async(backend, graph)
ggml_backend_load_all()
ggml_backend_dev_init(device, params = NULL)
ggml_backend_init_by_name(name, params = NULL)
ggml_backend_init_by_type(type, params = NULL)
ggml_backend_init_best()
}
\arguments{
  \item{backend}{A back end.}
  \item{graph}{A graph whose tensors have storage.}
  \item{device}{A device, as \code{\link{ggml_backend_dev_get}} gives.}
  \item{name}{A device's name, such as \code{"CPU"} or \code{"Vulkan0"}.}
  \item{type}{A kind of device, as \code{\link{ggml_backend_device_type_gpu}} gives.}
  \item{params}{Must be \code{NULL}.}
  \item{n_threads}{The number of threads. Results do not depend on it.}
}
\value{
The \code{init} functions give a back end, or \code{NULL} if no device has that name or type. A computation gives 0; one
that fails is an error.
}
\examples{
backend <- ggml_backend_init_best()
ctx <- ggml_init(no_alloc = TRUE)
x <- ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 3)
y <- ggml_relu(ctx, x)
buffer <- ggml_backend_alloc_ctx_tensors(ctx, backend)
ggml_backend_tensor_set_data(x, c(-1, 0, 1))
ggml_backend_graph_compute(backend, ggml_build_forward_expand(ctx, y))
ggml_backend_tensor_get_data(y)
}
