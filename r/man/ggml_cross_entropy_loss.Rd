\name{ggml_cross_entropy_loss}
\alias{ggml_cross_entropy_loss}
\alias{ggml_silu_back}
\alias{ggml_get_rows_back}
\alias{ggml_repeat_back}
\alias{ggml_soft_max_ext_back}
\alias{ggml_soft_max_ext_back_inplace}
\alias{ggml_rms_norm_back}
\alias{ggml_cross_entropy_loss_back}
\alias{ggml_pool_2d_back}
\alias{ggml_im2col_back}
\alias{ggml_opt_step_adamw}
\alias{ggml_opt_step_sgd}
\title{Ops for Training by Hand}
\description{
The pieces of which \code{\link{backward}} and the optimizers build their graphs. \code{ggml_cross_entropy_loss} takes
logits \code{a} and class weights \code{b}. A \code{_back} op turns \code{a}, the gradient of an op's result, into that
of its input. The steps write over \code{a}, \code{m} and \code{v}.
}
\usage{
ggml_silu_back(ctx, a, b)
ggml_get_rows_back(ctx, a, b, c)
ggml_repeat_back(ctx, a, b)
ggml_soft_max_ext_back(ctx, a, b, scale = 1, max_bias = 0)
ggml_soft_max_ext_back_inplace(ctx, a, b, scale = 1, max_bias = 0)
ggml_rms_norm_back(ctx, a, b, eps = 1e-05)
ggml_cross_entropy_loss(ctx, a, b)
ggml_cross_entropy_loss_back(ctx, a, b, c)
ggml_pool_2d_back(ctx, a, af, op, k0, k1, s0, s1, p0, p1)
ggml_im2col_back(ctx, a, b, ne, s0, s1, p0, p1, d0, d1, is_2D)
ggml_opt_step_adamw(ctx, a, grad, m, v, adamw_params)
ggml_opt_step_sgd(ctx, a, grad, sgd_params)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A gradient; for a step, the parameter.}
  \item{b, c, af}{The tensors of the forward op: its input, or for a softmax its result, for \code{get_rows} the indices
    and the table, for \code{im2col} the kernel, and for the loss its logits and weights.}
  \item{scale, max_bias, eps, op, k0, k1, s0, s1, p0, p1, d0, d1, is_2D}{As in the forward op.}
  \item{ne}{The four lengths of the image.}
  \item{grad, m, v}{The gradient and its two moments.}
  \item{adamw_params}{A tensor of the rate, both betas, eps, the decay, and \code{1 / (1 - beta^t)} for each beta.}
  \item{sgd_params}{A tensor of the rate and the decay.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_cross_entropy_loss(ctx, x, ggml_soft_max(ctx, x))
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
