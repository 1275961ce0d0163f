\name{ggml_matmul}
\alias{ggml_matmul}
\alias{ggml_crossprod}
\alias{ggml_tcrossprod}
\alias{as_gpu_matrix}
\alias{ggml_matrix-class}
\alias{crossprod}
\alias{tcrossprod}
\alias{crossprod,ggml_matrix-method}
\alias{tcrossprod,ggml_matrix-method}
\alias{crossprod,ANY-method}
\alias{tcrossprod,ANY-method}
\alias{show,ggml_matrix-method}
\alias{\%*\%,ggml_matrix,ggml_matrix-method}
\alias{\%*\%,ggml_matrix,ANY-method}
\alias{\%*\%,ANY,ggml_matrix-method}
\title{Products of Matrices}
\description{
\code{A \%*\% B}, \code{crossprod(A, B)} and \code{tcrossprod(A, B)} in single precision, on any device: the error is
below 1e-5 of the largest result. \code{as_gpu_matrix} wraps a matrix so that those three operators come here.
}
\usage{
ggml_matmul(A, B, device = "auto", prec = "f32")
ggml_crossprod(A, B = NULL, device = "auto", prec = "f32")
ggml_tcrossprod(A, B = NULL, device = "auto", prec = "f32")
as_gpu_matrix(x, device = "auto", prec = "f32")
}
\arguments{
  \item{A, B, x}{Numeric matrices, data frames or vectors. A \code{NULL} \code{B} stands for \code{A}.}
  \item{device}{\code{"cpu"}; \code{"gpu"}, which is an error without one; or \code{"auto"}, which takes a GPU for large
    jobs.}
  \item{prec}{\code{"f32"}, or \code{"f16"} to round \code{A} to half precision, which is faster on a GPU and has an
    error near 1e-3.}
}
\details{
A product of at most 32768 multiply-adds on the CPU is left to R, which is faster there. Missing values spread as they do
in R. A finite value beyond 3.4e38 is an error, a result beyond it is infinite, and values below 1e-38 fade to 0.
}
\value{
A matrix with the operands' names, or from \code{as_gpu_matrix} a \code{ggml_matrix}.
}
\examples{
A <- matrix(rnorm(200 * 50), 200)
max(abs(ggml_crossprod(A) - crossprod(A)))
dim(as_gpu_matrix(A) \%*\% t(A))
}
