\name{ag_matmul}
\alias{ag_matmul}
\alias{ag_add}
\alias{ag_sub}
\alias{ag_mul}
\alias{ag_div}
\alias{ag_scale}
\alias{ag_pow}
\alias{ag_clamp}
\alias{ag_exp}
\alias{ag_log}
\alias{ag_relu}
\alias{ag_gelu}
\alias{ag_sigmoid}
\alias{ag_tanh}
\alias{ag_softmax}
\alias{ag_sum}
\alias{ag_mean}
\alias{ag_transpose}
\alias{ag_reshape}
\title{Ops with Gradients}
\description{
Samples are columns, so \code{ag_softmax} makes each column sum to 1. In elementwise ops on two tensors, a dimension of 1
is stretched to match the other's.
}
\usage{
ag_matmul(A, B)
ag_add(A, B)
ag_sub(A, B)
ag_mul(A, B)
ag_div(A, B)
ag_scale(x, scalar)
ag_pow(x, p)
ag_clamp(x, lo = -Inf, hi = Inf)
ag_exp(x)
ag_log(x)
ag_relu(x)
ag_gelu(x)
ag_sigmoid(x)
ag_tanh(x)
ag_softmax(x)
ag_sum(x, dim = NULL, keepdim = FALSE)
ag_mean(x, dim = NULL, keepdim = FALSE)
ag_transpose(x)
ag_reshape(x, nrow, ncol, ...)
}
\arguments{
  \item{A, B, x}{Tensors or numbers.}
  \item{scalar, p, lo, hi}{Numbers.}
  \item{dim}{\code{NULL} for one result, 1 for one in each row, 2 for one in each column.}
  \item{keepdim}{The result is a matrix either way.}
  \item{nrow, ncol, ...}{The new dimensions. One of them may be -1, for whatever is left.}
}
\value{
A tensor.
}
\examples{
x <- ag_tensor(matrix(1:6, 2))
ag_softmax(ag_add(x, c(10, 20)))
ag_mean(x, dim = 1)
}
