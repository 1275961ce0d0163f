\name{ggml_backend_alloc_ctx_tensors}
\alias{ggml_backend_alloc_ctx_tensors}
\alias{ggml_backend_buffer_free}
\alias{ggml_backend_buffer_name}
\alias{ggml_backend_buffer_get_size}
\alias{ggml_backend_buffer_is_host}
\alias{ggml_backend_buffer_clear}
\alias{ggml_backend_buffer_get_usage}
\alias{ggml_backend_buffer_set_usage}
\alias{ggml_backend_buffer_usage_any}
\alias{ggml_backend_buffer_usage_weights}
\alias{ggml_backend_buffer_usage_compute}
\title{Buffers}
\description{
\code{ggml_backend_alloc_ctx_tensors} gives storage on a device to every tensor of a context that has none. The context
keeps the buffer alive. Mark a buffer of weights as such, so that a GPU may keep them in a faster form.
}
\usage{
ggml_backend_alloc_ctx_tensors(ctx, backend)
ggml_backend_buffer_free(buffer)
ggml_backend_buffer_name(buffer)
ggml_backend_buffer_get_size(buffer)
ggml_backend_buffer_is_host(buffer)
ggml_backend_buffer_clear(buffer, value = 0L)
ggml_backend_buffer_get_usage(buffer)
ggml_backend_buffer_set_usage(buffer, usage)
ggml_backend_buffer_usage_any()
ggml_backend_buffer_usage_weights()
ggml_backend_buffer_usage_compute()
}
\arguments{
  \item{ctx}{A context made with \code{no_alloc = TRUE}.}
  \item{backend}{A back end.}
  \item{buffer}{A buffer.}
  \item{value}{The byte to fill it with.}
  \item{usage}{What a \code{ggml_backend_buffer_usage_} function gives.}
}
\value{
\code{ggml_backend_alloc_ctx_tensors} gives a buffer. Its size is in bytes.
}
\examples{
ctx <- ggml_init(no_alloc = TRUE)
x <- ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 256)
buffer <- ggml_backend_alloc_ctx_tensors(ctx, ggml_backend_cpu_init())
ggml_backend_buffer_get_size(buffer)
ggml_backend_buffer_free(buffer)
}
