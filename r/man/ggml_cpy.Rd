\name{ggml_cpy}
\alias{ggml_cpy}
\alias{ggml_cast}
\alias{ggml_dup}
\alias{ggml_dup_inplace}
\alias{ggml_cont}
\alias{ggml_cont_1d}
\alias{ggml_cont_2d}
\alias{ggml_cont_3d}
\alias{ggml_cont_4d}
\alias{ggml_repeat}
\alias{ggml_repeat_4d}
\alias{ggml_concat}
\alias{ggml_acc}
\alias{ggml_acc_inplace}
\alias{ggml_set}
\alias{ggml_set_inplace}
\alias{ggml_set_1d}
\alias{ggml_set_1d_inplace}
\alias{ggml_set_2d}
\alias{ggml_set_2d_inplace}
\alias{ggml_arange}
\title{Copies}
\description{
\code{ggml_cpy} writes the elements of \code{a} into \code{b}, whose type and shape may differ. \code{ggml_cont} makes a
contiguous copy. \code{ggml_repeat} tiles \code{a} to the shape of \code{b}. \code{ggml_acc} and \code{ggml_set} give
\code{a} with \code{b} added to, or written over, a view of it. \code{ggml_arange} counts from \code{start} to short of
\code{stop}.
}
\usage{
ggml_cpy(ctx, a, b)
ggml_cast(ctx, a, type)
ggml_dup(ctx, a)
ggml_dup_inplace(ctx, a)
ggml_cont(ctx, a)
ggml_cont_1d(ctx, a, ne0)
ggml_cont_2d(ctx, a, ne0, ne1)
ggml_cont_3d(ctx, a, ne0, ne1, ne2)
ggml_cont_4d(ctx, a, ne0, ne1, ne2, ne3)
ggml_repeat(ctx, a, b)
ggml_repeat_4d(ctx, a, ne0, ne1, ne2, ne3)
ggml_concat(ctx, a, b, dim = 0)
ggml_acc(ctx, a, b, nb1, nb2, nb3, offset)
ggml_acc_inplace(ctx, a, b, nb1, nb2, nb3, offset)
ggml_set(ctx, a, b, nb1, nb2, nb3, offset)
ggml_set_inplace(ctx, a, b, nb1, nb2, nb3, offset)
ggml_set_1d(ctx, a, b, offset)
ggml_set_1d_inplace(ctx, a, b, offset)
ggml_set_2d(ctx, a, b, nb1, offset)
ggml_set_2d_inplace(ctx, a, b, nb1, offset)
ggml_arange(ctx, start, stop, step = 1)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a, b}{Tensors.}
  \item{type}{A \code{GGML_TYPE_} constant.}
  \item{ne0, ne1, ne2, ne3}{The length of each axis.}
  \item{nb1, nb2, nb3, offset}{The view's strides and start, in bytes.}
  \item{dim}{The axis to join along, counted from 0.}
  \item{start, stop, step}{Numbers.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_concat(ctx, x, x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
