\name{ggml_init}
\alias{ggml_init}
\alias{ggml_init_auto}
\alias{ggml_with_temp_ctx}
\alias{ggml_free}
\alias{ggml_reset}
\alias{ggml_get_no_alloc}
\alias{ggml_set_no_alloc}
\alias{ggml_used_mem}
\alias{ggml_get_mem_size}
\alias{ggml_get_max_tensor_size}
\alias{ggml_print_mem_status}
\alias{ggml_estimate_memory}
\alias{ggml_tensor_overhead}
\alias{ggml_graph_overhead}
\alias{ggml_tensor_num}
\alias{ggml_get_first_tensor}
\alias{ggml_get_next_tensor}
\title{Contexts}
\description{
A context holds tensors and graphs, and grows when it is full. Its tensors keep it alive, so \code{ggml_free} is needed
only to give its memory back at once. After \code{ggml_free} or \code{ggml_reset} they are an error to use.
}
\usage{
ggml_init(mem_size = 16 * 1024 * 1024, no_alloc = FALSE)
ggml_init_auto(..., extra_mb = 10, type = GGML_TYPE_F32, no_alloc = FALSE)
ggml_with_temp_ctx(mem_size, expr)
ggml_free(ctx)
ggml_reset(ctx)
ggml_get_no_alloc(ctx)
ggml_set_no_alloc(ctx, no_alloc)
ggml_used_mem(ctx)
ggml_get_mem_size(ctx)
ggml_get_max_tensor_size(ctx)
ggml_print_mem_status(ctx)
ggml_estimate_memory(type = GGML_TYPE_F32, ne0, ne1 = 1, ne2 = 1, ne3 = 1)
ggml_tensor_overhead()
ggml_graph_overhead()
ggml_tensor_num(ctx)
ggml_get_first_tensor(ctx)
ggml_get_next_tensor(ctx, tensor)
}
\arguments{
  \item{ctx}{A context.}
  \item{mem_size}{The bytes to start with.}
  \item{no_alloc}{Whether new tensors get no storage, and wait for \code{\link{ggml_backend_alloc_ctx_tensors}} or an
    allocator.}
  \item{...}{The shape of each tensor to make room for.}
  \item{extra_mb}{Further room, in MiB.}
  \item{type}{A \code{GGML_TYPE_} constant.}
  \item{expr}{Code to run with a temporary context called \code{ctx}.}
  \item{ne0, ne1, ne2, ne3}{The length of each axis.}
  \item{tensor}{A tensor of the context.}
}
\value{
\code{ggml_init} and \code{ggml_init_auto} give a context, and \code{ggml_with_temp_ctx} the value of \code{expr}. Sizes
are in bytes. \code{ggml_get_first_tensor} and \code{ggml_get_next_tensor} give \code{NULL} after the last tensor.
}
\examples{
ctx <- ggml_init()
x <- ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 1000)
ggml_used_mem(ctx)
ggml_free(ctx)
}
