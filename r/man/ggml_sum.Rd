\name{ggml_sum}
\alias{ggml_sum}
\alias{ggml_get_rows}
\alias{ggml_sum_rows}
\alias{ggml_mean}
\alias{ggml_argmax}
\alias{ggml_count_equal}
\alias{ggml_argsort}
\alias{ggml_argsort_top_k}
\alias{ggml_top_k}
\title{Reductions, Sorting and Picking}
\description{
\code{ggml_sum} and \code{ggml_count_equal} give one value. The other reductions and the sorts work along axis 0, and
positions count from 0. \code{ggml_get_rows} gives the runs along axis 0 of \code{a} that \code{b} names.
}
\usage{
ggml_get_rows(ctx, a, b)
ggml_sum(ctx, a)
ggml_sum_rows(ctx, a)
ggml_mean(ctx, a)
ggml_argmax(ctx, a)
ggml_count_equal(ctx, a, b)
ggml_argsort(ctx, a, order = GGML_SORT_ORDER_ASC)
ggml_argsort_top_k(ctx, a, k)
ggml_top_k(ctx, a, k)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{b}{A tensor of type I32.}
  \item{order}{A \code{GGML_SORT_ORDER_} constant.}
  \item{k}{How many of the greatest values to give the positions of.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_sum(ctx, x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
