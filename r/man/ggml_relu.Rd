\name{ggml_relu}
\alias{ggml_relu}
\alias{ggml_relu_inplace}
\alias{ggml_leaky_relu}
\alias{ggml_elu}
\alias{ggml_elu_inplace}
\alias{ggml_tanh}
\alias{ggml_tanh_inplace}
\alias{ggml_sigmoid}
\alias{ggml_sigmoid_inplace}
\alias{ggml_hardsigmoid}
\alias{ggml_hardsigmoid_inplace}
\alias{ggml_softplus}
\alias{ggml_softplus_inplace}
\alias{ggml_hardswish}
\alias{ggml_hardswish_inplace}
\alias{ggml_silu}
\alias{ggml_silu_inplace}
\alias{ggml_gelu}
\alias{ggml_gelu_inplace}
\alias{ggml_gelu_quick}
\alias{ggml_gelu_quick_inplace}
\alias{ggml_gelu_erf}
\alias{ggml_gelu_erf_inplace}
\title{Activations}
\description{
\code{ggml_gelu} is the tanh approximation, \code{ggml_gelu_quick} is \code{a * sigmoid(1.702 * a)}, and
\code{ggml_gelu_erf} is exact.
}
\usage{
ggml_relu(ctx, a)
ggml_relu_inplace(ctx, a)
ggml_leaky_relu(ctx, a, negative_slope = 0.01, inplace = FALSE)
ggml_elu(ctx, a)
ggml_elu_inplace(ctx, a)
ggml_tanh(ctx, a)
ggml_tanh_inplace(ctx, a)
ggml_sigmoid(ctx, a)
ggml_sigmoid_inplace(ctx, a)
ggml_hardsigmoid(ctx, a)
ggml_hardsigmoid_inplace(ctx, a)
ggml_softplus(ctx, a)
ggml_softplus_inplace(ctx, a)
ggml_hardswish(ctx, a)
ggml_hardswish_inplace(ctx, a)
ggml_silu(ctx, a)
ggml_silu_inplace(ctx, a)
ggml_gelu(ctx, a)
ggml_gelu_inplace(ctx, a)
ggml_gelu_quick(ctx, a)
ggml_gelu_quick_inplace(ctx, a)
ggml_gelu_erf(ctx, a)
ggml_gelu_erf_inplace(ctx, a)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{negative_slope}{The slope below zero.}
  \item{inplace}{Whether to write over \code{a}.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_relu(ctx, x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
