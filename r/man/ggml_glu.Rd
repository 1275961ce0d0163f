\name{ggml_glu}
\alias{ggml_glu}
\alias{ggml_glu_split}
\alias{ggml_reglu}
\alias{ggml_reglu_swapped}
\alias{ggml_reglu_split}
\alias{ggml_geglu}
\alias{ggml_geglu_swapped}
\alias{ggml_geglu_split}
\alias{ggml_swiglu}
\alias{ggml_swiglu_swapped}
\alias{ggml_swiglu_split}
\alias{ggml_geglu_erf}
\alias{ggml_geglu_erf_swapped}
\alias{ggml_geglu_erf_split}
\alias{ggml_geglu_quick}
\alias{ggml_geglu_quick_swapped}
\alias{ggml_geglu_quick_split}
\alias{ggml_swiglu_oai}
\title{Gated Units}
\description{
An activation of a gate, times a value. The gate is the first half of each row of \code{a} and the value the second, or
the reverse when swapped. The \code{_split} forms take the gate from \code{a} and the value from \code{b}.
\code{ggml_swiglu_oai} gives \code{a * sigmoid(alpha * a) * (b + 1)}, with \code{a} held below \code{limit} and \code{b}
between \code{-limit} and \code{limit}.
}
\usage{
ggml_glu(ctx, a, op, swapped = FALSE)
ggml_glu_split(ctx, a, b, op)
ggml_reglu(ctx, a)
ggml_reglu_swapped(ctx, a)
ggml_reglu_split(ctx, a, b)
ggml_geglu(ctx, a)
ggml_geglu_swapped(ctx, a)
ggml_geglu_split(ctx, a, b)
ggml_swiglu(ctx, a)
ggml_swiglu_swapped(ctx, a)
ggml_swiglu_split(ctx, a, b)
ggml_geglu_erf(ctx, a)
ggml_geglu_erf_swapped(ctx, a)
ggml_geglu_erf_split(ctx, a, b)
ggml_geglu_quick(ctx, a)
ggml_geglu_quick_swapped(ctx, a)
ggml_geglu_quick_split(ctx, a, b)
ggml_swiglu_oai(ctx, a, b, alpha, limit)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a, b}{Tensors.}
  \item{op}{A \code{GGML_GLU_OP_} constant.}
  \item{swapped}{Whether the gate is the second half.}
  \item{alpha, limit}{Numbers.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_swiglu(ctx, x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}
