\name{ggml_type_name}
\alias{ggml_type_name}
\alias{ggml_type_size}
\alias{ggml_type_sizef}
\alias{ggml_blck_size}
\alias{ggml_is_quantized}
\alias{ggml_ftype_to_ggml_type}
\alias{ggml_quantize_chunk}
\alias{ggml_quantize_init}
\alias{ggml_quantize_free}
\alias{ggml_quantize_requires_imatrix}
\title{Element Types and Quantizing}
\description{
A type stores blocks of \code{ggml_blck_size} elements in \code{ggml_type_size} bytes; \code{ggml_type_sizef} is their
ratio. No type that Lathe writes needs tables, so \code{ggml_quantize_init} and \code{ggml_quantize_free} have nothing
to do.
}
\usage{
ggml_type_name(type)
ggml_type_size(type)
ggml_type_sizef(type)
ggml_blck_size(type)
ggml_is_quantized(type)
ggml_ftype_to_ggml_type(ftype)
ggml_quantize_chunk(type, src, nrows, n_per_row)
ggml_quantize_init(type)
ggml_quantize_free()
ggml_quantize_requires_imatrix(type)
}
\arguments{
  \item{type}{A \code{GGML_TYPE_} constant.}
  \item{ftype}{The integer code of a model file's type.}
  \item{src}{\code{nrows * n_per_row} numbers.}
  \item{nrows, n_per_row}{The number of rows, and their length, which is a multiple of the block size.}
}
\value{
\code{ggml_quantize_chunk} gives a raw vector, and the queries one value.
}
\examples{
ggml_type_sizef(GGML_TYPE_Q4_0)
length(ggml_quantize_chunk(GGML_TYPE_Q8_0, rnorm(64), 2, 32))
}
