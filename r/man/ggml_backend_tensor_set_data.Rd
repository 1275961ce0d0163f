\name{ggml_backend_tensor_set_data}
\alias{ggml_backend_tensor_set_data}
\alias{ggml_backend_tensor_get_data}
\alias{ggml_backend_tensor_get_f32_first}
\alias{ggml_backend_tensor_get_and_sync}
\alias{ggml_set_f32}
\alias{ggml_set_i32}
\alias{ggml_get_f32}
\alias{ggml_get_i32}
\alias{ggml_set_f32_nd}
\alias{ggml_set_i32_nd}
\alias{ggml_get_f32_nd}
\alias{ggml_get_i32_nd}
\alias{ggml_set_zero}
\alias{ggml_tensor_copy}
\alias{ggml_tensor_set_f32_scalar}
\alias{ggml_backend_tensor_get_async}
\alias{ggml_backend_tensor_set_async}
\alias{ggml_backend_tensor_copy_async}
\title{Writing and Reading Tensors}
\description{
These work on any device and with any strides, and take elements in axis order.
\code{ggml_backend_tensor_set_data} and \code{ggml_backend_tensor_get_data} convert to and from the tensor's type, F16
and the quantized types included. \code{ggml_set_f32} and its like take a whole tensor of exactly that type.
}
\usage{
ggml_backend_tensor_set_data(tensor, data, offset = 0)
ggml_backend_tensor_get_data(tensor, offset = 0, n_elements = NULL)
ggml_backend_tensor_get_f32_first(tensor)
ggml_backend_tensor_get_and_sync(backend, tensor, offset = 0, size)
ggml_set_f32(tensor, data)
ggml_set_i32(tensor, data)
ggml_get_f32(tensor)
ggml_get_i32(tensor)
ggml_set_f32_nd(tensor, i0, i1 = 0, i2 = 0, i3 = 0, value)
ggml_set_i32_nd(tensor, i0, i1 = 0, i2 = 0, i3 = 0, value)
ggml_get_f32_nd(tensor, i0, i1 = 0, i2 = 0, i3 = 0)
ggml_get_i32_nd(tensor, i0, i1 = 0, i2 = 0, i3 = 0)
ggml_set_zero(tensor)
ggml_tensor_copy(dst, src)
ggml_tensor_set_f32_scalar(tensor, value)
ggml_backend_tensor_get_async(backend, tensor, offset = 0, size)
ggml_backend_tensor_set_async(backend, tensor, data, offset = 0, size = NULL)
ggml_backend_tensor_copy_async(backend_src, backend_dst, src, dst)
}
\arguments{
  \item{tensor, dst, src}{Tensors that have storage. A copy needs the same type and layout in both.}
  \item{data}{Numbers. \code{ggml_backend_tensor_set_data} also takes a raw vector, as the bytes to store.}
  \item{offset}{Where to start, in bytes.}
  \item{n_elements}{How many to read, or \code{NULL} for the rest.}
  \item{backend, backend_src, backend_dst}{Back ends to wait for. The \code{_async} forms too are complete on return.}
  \item{size}{How many bytes to transfer.}
  \item{i0, i1, i2, i3}{The position of an element, counted from 0.}
  \item{value}{One number.}
}
\value{
Readers give a vector without dimensions: integer for I8, I16 and I32, raw from
\code{ggml_backend_tensor_get_and_sync} and its \code{_async} form, and otherwise double. Writers give \code{NULL}.
}
\examples{
x <- ggml_new_tensor_1d(ggml_init(), GGML_TYPE_F16, 3)
ggml_backend_tensor_set_data(x, c(1, 2, pi))
ggml_backend_tensor_get_data(x)
}
