\name{ggml_pool_2d}
\alias{ggml_pool_2d}
\alias{ggml_pool_1d}
\title{Pooling}
\description{
The maximum or the mean of each window. A mean over two axes counts padding as zeros, and one over one axis leaves it
out.
}
\usage{
ggml_pool_1d(ctx, a, op, k0, s0 = k0, p0 = 0L)
ggml_pool_2d(ctx, a, op, k0, k1, s0 = k0, s1 = k1, p0 = 0, p1 = 0)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{op}{\code{GGML_OP_POOL_MAX} or \code{GGML_OP_POOL_AVG}.}
  \item{k0, k1, s0, s1, p0, p1}{The window, the stride and the padding on axes 0 and 1.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_pool_1d(ctx, x, GGML_OP_POOL_MAX, 2)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
