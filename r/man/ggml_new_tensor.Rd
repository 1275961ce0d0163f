\name{ggml_new_tensor}
\alias{ggml_new_tensor}
\alias{ggml_new_tensor_1d}
\alias{ggml_new_tensor_2d}
\alias{ggml_new_tensor_3d}
\alias{ggml_new_tensor_4d}
\alias{ggml_new_f32}
\alias{ggml_new_i32}
\alias{ggml_dup_tensor}
\alias{ggml_view_tensor}
\title{Making Tensors}
\description{
A tensor has up to four axes, the fastest first, as an R array has. Its values are undefined until they are set.
\code{ggml_dup_tensor} copies a type and a shape, and \code{ggml_view_tensor} shares storage.
}
\usage{
ggml_new_tensor_1d(ctx, type = GGML_TYPE_F32, ne0)
ggml_new_tensor_2d(ctx, type = GGML_TYPE_F32, ne0, ne1)
ggml_new_tensor_3d(ctx, type = GGML_TYPE_F32, ne0, ne1, ne2)
ggml_new_tensor_4d(ctx, type = GGML_TYPE_F32, ne0, ne1, ne2, ne3)
ggml_new_tensor(ctx, type = GGML_TYPE_F32, n_dims, ne)
ggml_new_f32(ctx, value)
ggml_new_i32(ctx, value)
ggml_dup_tensor(ctx, tensor)
ggml_view_tensor(ctx, src)
}
\arguments{
  \item{ctx}{A context.}
  \item{type}{A \code{GGML_TYPE_} constant.}
  \item{n_dims, ne}{The number of axes, and their lengths.}
  \item{ne0, ne1, ne2, ne3}{The length of each axis.}
  \item{value}{The one element.}
  \item{tensor, src}{A tensor.}
}
\value{
A tensor.
}
\examples{
x <- ggml_new_tensor_2d(ggml_init(), GGML_TYPE_F32, 3, 2)
ggml_tensor_shape(x)
}
