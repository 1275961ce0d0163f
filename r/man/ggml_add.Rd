\name{ggml_add}
\alias{ggml_add}
\alias{ggml_add_inplace}
\alias{ggml_add1}
\alias{ggml_add1_inplace}
\alias{ggml_sub}
\alias{ggml_sub_inplace}
\alias{ggml_mul}
\alias{ggml_mul_inplace}
\alias{ggml_div}
\alias{ggml_div_inplace}
\alias{ggml_scale}
\alias{ggml_scale_inplace}
\alias{ggml_scale_bias}
\alias{ggml_scale_bias_inplace}
\alias{ggml_fill}
\alias{ggml_fill_inplace}
\alias{ggml_clamp}
\title{Arithmetic}
\description{
Elementwise arithmetic. \code{ggml_scale_bias} gives \code{a * s + b}, and \code{ggml_fill} gives \code{c} in the shape
of \code{a}.
}
\usage{
ggml_add(ctx, a, b)
ggml_add_inplace(ctx, a, b)
ggml_add1(ctx, a, b)
ggml_add1_inplace(ctx, a, b)
ggml_sub(ctx, a, b)
ggml_sub_inplace(ctx, a, b)
ggml_mul(ctx, a, b)
ggml_mul_inplace(ctx, a, b)
ggml_div(ctx, a, b)
ggml_div_inplace(ctx, a, b)
ggml_scale(ctx, a, s)
ggml_scale_inplace(ctx, a, s)
ggml_scale_bias(ctx, a, s, b)
ggml_scale_bias_inplace(ctx, a, s, b)
ggml_fill(ctx, a, c)
ggml_fill_inplace(ctx, a, c)
ggml_clamp(ctx, a, min_val, max_val)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{b}{A tensor, which is tiled to the shape of \code{a}; a number for \code{ggml_scale_bias}.}
  \item{s, c, min_val, max_val}{Numbers.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_add(ctx, x, ggml_new_f32(ctx, 10))
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
