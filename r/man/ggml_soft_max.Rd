\name{ggml_soft_max}
\alias{ggml_soft_max}
\alias{ggml_soft_max_inplace}
\alias{ggml_soft_max_ext}
\alias{ggml_soft_max_ext_inplace}
\alias{ggml_norm}
\alias{ggml_norm_inplace}
\alias{ggml_rms_norm}
\alias{ggml_rms_norm_inplace}
\alias{ggml_l2_norm}
\alias{ggml_l2_norm_inplace}
\alias{ggml_group_norm}
\alias{ggml_group_norm_inplace}
\title{Softmax and Norms}
\description{
Along axis 0: the softmax of \code{a * scale + mask}; scaling to mean 0 and variance 1 (\code{ggml_norm}), to a mean
square of 1 (\code{rms}) or to length 1 (\code{l2}). \code{ggml_group_norm} is \code{ggml_norm} over axes 0 and 1 and
each group of channels on axis 2.
}
\usage{
ggml_soft_max(ctx, a)
ggml_soft_max_inplace(ctx, a)
ggml_soft_max_ext(ctx, a, mask = NULL, scale = 1, max_bias = 0)
ggml_soft_max_ext_inplace(ctx, a, mask = NULL, scale = 1, max_bias = 0)
ggml_norm(ctx, a, eps = 1e-05)
ggml_norm_inplace(ctx, a, eps = 1e-05)
ggml_rms_norm(ctx, a, eps = 1e-05)
ggml_rms_norm_inplace(ctx, a, eps = 1e-05)
ggml_l2_norm(ctx, a, eps = 1e-05)
ggml_l2_norm_inplace(ctx, a, eps = 1e-05)
ggml_group_norm(ctx, a, n_groups, eps = 1e-05)
ggml_group_norm_inplace(ctx, a, n_groups, eps = 1e-05)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{mask}{A tensor, or \code{NULL}.}
  \item{scale}{A number.}
  \item{max_bias}{Above 0, the mask is scaled by the ALiBi slope of the head on axis 2.}
  \item{eps}{What keeps a divisor from 0.}
  \item{n_groups}{The number of groups.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_soft_max(ctx, x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
