\name{ggml_permute}
\alias{ggml_permute}
\alias{ggml_reshape}
\alias{ggml_reshape_1d}
\alias{ggml_reshape_2d}
\alias{ggml_reshape_3d}
\alias{ggml_reshape_4d}
\alias{ggml_view_1d}
\alias{ggml_view_2d}
\alias{ggml_view_3d}
\alias{ggml_view_4d}
\alias{ggml_transpose}
\title{Views}
\description{
The storage of \code{a}, seen another way. Reshaping needs a contiguous operand.
}
\usage{
ggml_reshape(ctx, a, b)
ggml_reshape_1d(ctx, a, ne0)
ggml_reshape_2d(ctx, a, ne0, ne1)
ggml_reshape_3d(ctx, a, ne0, ne1, ne2)
ggml_reshape_4d(ctx, a, ne0, ne1, ne2, ne3)
ggml_view_1d(ctx, a, ne0, offset = 0)
ggml_view_2d(ctx, a, ne0, ne1, nb1, offset = 0)
ggml_view_3d(ctx, a, ne0, ne1, ne2, nb1, nb2, offset = 0)
ggml_view_4d(ctx, a, ne0, ne1, ne2, ne3, nb1, nb2, nb3, offset = 0)
ggml_permute(ctx, a, axis0, axis1, axis2, axis3)
ggml_transpose(ctx, a)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{b}{A tensor whose shape to take.}
  \item{ne0, ne1, ne2, ne3}{The length of each axis.}
  \item{nb1, nb2, nb3, offset}{Strides and the start, in bytes.}
  \item{axis0, axis1, axis2, axis3}{Where each axis of \code{a} goes, counted from 0.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_transpose(ctx, ggml_reshape_2d(ctx, x, 2, 3))
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
