\name{ggml_tensor_shape}
\alias{ggml_tensor_shape}
\alias{ggml_tensor_type}
\alias{ggml_tensor_nb}
\alias{ggml_nelements}
\alias{ggml_nrows}
\alias{ggml_nbytes}
\alias{ggml_n_dims}
\alias{ggml_element_size}
\alias{ggml_is_contiguous}
\alias{ggml_is_contiguous_0}
\alias{ggml_is_contiguous_1}
\alias{ggml_is_contiguous_2}
\alias{ggml_is_contiguous_rows}
\alias{ggml_is_contiguous_channels}
\alias{ggml_is_contiguously_allocated}
\alias{ggml_is_transposed}
\alias{ggml_is_permuted}
\alias{ggml_are_same_shape}
\alias{ggml_are_same_stride}
\alias{ggml_are_same_layout}
\alias{ggml_can_repeat}
\title{The Shape and Layout of a Tensor}
\description{
A tensor is contiguous if its elements lie in axis order without gaps. The forms \code{_1} and \code{_2} allow any stride
for the axes from 1 up to that number. \code{ggml_can_repeat} says whether whole copies of \code{a} tile \code{b}.
}
\usage{
ggml_tensor_type(tensor)
ggml_tensor_shape(tensor)
ggml_tensor_nb(tensor)
ggml_nelements(tensor)
ggml_nrows(tensor)
ggml_nbytes(tensor)
ggml_n_dims(tensor)
ggml_element_size(tensor)
ggml_is_contiguous(tensor)
ggml_is_contiguous_0(tensor)
ggml_is_contiguous_1(tensor)
ggml_is_contiguous_2(tensor)
ggml_is_contiguous_rows(tensor)
ggml_is_contiguous_channels(tensor)
ggml_is_contiguously_allocated(tensor)
ggml_is_transposed(tensor)
ggml_is_permuted(tensor)
ggml_are_same_shape(a, b)
ggml_are_same_stride(a, b)
ggml_are_same_layout(a, b)
ggml_can_repeat(a, b)
}
\arguments{
  \item{tensor, a, b}{Tensors.}
}
\value{
\code{ggml_tensor_shape} gives four lengths. \code{ggml_tensor_nb} gives the four strides in bytes, and then the stride
that a fifth axis would have. The others give one number or one logical value.
}
\examples{
ctx <- ggml_init()
x <- ggml_transpose(ctx, ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 3, 2))
ggml_tensor_shape(x)
ggml_is_contiguous(x)
}
