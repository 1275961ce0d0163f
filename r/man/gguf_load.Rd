\name{gguf_load}
\alias{gguf_load}
\alias{gguf_metadata}
\alias{gguf_tensor_names}
\alias{gguf_tensor_info}
\alias{gguf_free}
\alias{gguf_tensor_data}
\title{Reading GGUF Files}
\description{
Reads the keys and tensors of a GGUF file. Quantized tensors are converted to numbers.
}
\usage{
gguf_load(path, meta_only = FALSE)
gguf_metadata(x)
gguf_tensor_names(x)
gguf_tensor_info(x, name)
gguf_free(x)
gguf_tensor_data(x, name)
}
\arguments{
  \item{path}{A file.}
  \item{meta_only}{Whether to leave out the tensors' data.}
  \item{x}{What \code{gguf_load} gave.}
  \item{name}{A tensor's name.}
}
\value{
\code{gguf_load} gives a list of class \code{gguf} with \code{path}, \code{version}, \code{n_tensors} and \code{n_kv}.
\code{gguf_metadata} gives a named list, \code{gguf_tensor_data} an array, and \code{gguf_tensor_info} a list of
\code{name}, \code{shape}, \code{type} and \code{size_bytes}.
}
\examples{
# The smallest file there is: version 3, no tensors, no keys.
path <- tempfile(fileext = ".gguf")
writeBin(c(charToRaw("GGUF"), as.raw(3), raw(19)), path)
file <- gguf_load(path)
file
gguf_tensor_names(file)
gguf_free(file)
}
