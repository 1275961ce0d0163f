\name{ggml_mul_mat}
\alias{ggml_mul_mat}
\alias{ggml_out_prod}
\alias{ggml_mul_mat_id}
\alias{ggml_add_id}
\title{Products of Tensors}
\description{
In R's terms, \code{ggml_mul_mat} is \code{crossprod(a, b)} and \code{ggml_out_prod} is \code{tcrossprod(a, b)}, for each
matrix along axes 2 and 3. The first operand may be F16, BF16 or quantized, and the result is F32. The \code{_id} forms
pick a matrix of \code{as}, or a row of \code{b}, for each slot and token of a mixture of experts.
}
\usage{
ggml_mul_mat(ctx, a, b)
ggml_out_prod(ctx, a, b)
ggml_mul_mat_id(ctx, as, b, ids)
ggml_add_id(ctx, a, b, ids)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a, b, as}{Tensors.}
  \item{ids}{A tensor [slots, tokens] of type I32.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_mul_mat(ctx, x, x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
