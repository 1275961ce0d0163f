\name{ggml_exp}
\alias{ggml_exp}
\alias{ggml_unary}
\alias{ggml_unary_inplace}
\alias{ggml_neg}
\alias{ggml_neg_inplace}
\alias{ggml_abs}
\alias{ggml_abs_inplace}
\alias{ggml_sgn}
\alias{ggml_sgn_inplace}
\alias{ggml_step}
\alias{ggml_step_inplace}
\alias{ggml_floor}
\alias{ggml_floor_inplace}
\alias{ggml_ceil}
\alias{ggml_ceil_inplace}
\alias{ggml_round}
\alias{ggml_round_inplace}
\alias{ggml_trunc}
\alias{ggml_trunc_inplace}
\alias{ggml_sqr}
\alias{ggml_sqr_inplace}
\alias{ggml_sqrt}
\alias{ggml_sqrt_inplace}
\alias{ggml_exp_inplace}
\alias{ggml_expm1}
\alias{ggml_expm1_inplace}
\alias{ggml_log}
\alias{ggml_log_inplace}
\alias{ggml_sin}
\alias{ggml_sin_inplace}
\alias{ggml_cos}
\alias{ggml_cos_inplace}
\title{Elementwise Functions}
\description{
\code{ggml_step} gives 1 above zero and otherwise 0. \code{ggml_round} takes ties away from zero.
}
\usage{
ggml_unary(ctx, a, op)
ggml_unary_inplace(ctx, a, op)
ggml_neg(ctx, a)
ggml_neg_inplace(ctx, a)
ggml_abs(ctx, a)
ggml_abs_inplace(ctx, a)
ggml_sgn(ctx, a)
ggml_sgn_inplace(ctx, a)
ggml_step(ctx, a)
ggml_step_inplace(ctx, a)
ggml_floor(ctx, a)
ggml_floor_inplace(ctx, a)
ggml_ceil(ctx, a)
ggml_ceil_inplace(ctx, a)
ggml_round(ctx, a)
ggml_round_inplace(ctx, a)
ggml_trunc(ctx, a)
ggml_trunc_inplace(ctx, a)
ggml_sqr(ctx, a)
ggml_sqr_inplace(ctx, a)
ggml_sqrt(ctx, a)
ggml_sqrt_inplace(ctx, a)
ggml_exp(ctx, a)
ggml_exp_inplace(ctx, a)
ggml_expm1(ctx, a)
ggml_expm1_inplace(ctx, a)
ggml_log(ctx, a)
ggml_log_inplace(ctx, a)
ggml_sin(ctx, a)
ggml_sin_inplace(ctx, a)
ggml_cos(ctx, a)
ggml_cos_inplace(ctx, a)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{op}{The integer code of a function, as \code{\link{ggml_get_unary_op}} gives.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_exp(ctx, x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
