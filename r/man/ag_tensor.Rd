\name{ag_tensor}
\alias{ag_tensor}
\alias{ag_param}
\alias{ag_to_device}
\alias{\%*\%}
\alias{Ops.ag_tensor}
\alias{Math.ag_tensor}
\alias{as.matrix.ag_tensor}
\title{Tensors with Gradients}
\description{
A tensor holds an array of up to four dimensions in single precision, on a device. \code{ag_param} makes one that
\code{\link{backward}} gives a gradient. Ops are computed when their numbers are first needed, many at a time, and their
results stay on the device.
}
\usage{
ag_tensor(data, device = ag_default_device(), dtype = ag_default_dtype())
ag_param(data, device = ag_default_device(), dtype = ag_default_dtype())
ag_to_device(tensor, device)
}
\arguments{
  \item{data}{Numbers. A vector becomes one column. A missing value is an error that says where.}
  \item{device}{\code{"cpu"}, or \code{"gpu"}, which is an error without one.}
  \item{dtype}{See \code{\link{ag_dtype}}.}
  \item{tensor}{A tensor.}
}
\details{
Tensors take \code{+ - * / ^}, \code{\%*\%}, \code{t}, \code{aperm}, \code{x[i, j]}, \code{sum}, \code{mean}, \code{abs},
\code{sqrt}, \code{exp}, \code{expm1}, \code{log}, \code{sin}, \code{cos} and \code{tanh}, all with gradients.
Comparisons, \code{dim}, \code{dimnames}, \code{length}, \code{is.na},
\code{as.matrix}, \code{as.array} and \code{as.numeric} give plain R values.
Before R 4.3 the package masks \code{\%*\%} to make this possible.

Tensors, and the models and optimizers that hold them, survive \code{\link{saveRDS}}. \code{ag_to_device} gives a
new tensor; to move a model, set the \code{device} of each of its parameters.
}
\value{
An environment of class \code{ag_tensor}, with \code{id}, \code{data} (an array, which may be replaced), \code{grad},
\code{requires_grad}, \code{device} and \code{dtype}.
}
\examples{
w <- ag_param(matrix(1:4, 2))
y <- tanh(w \%*\% c(0.1, -0.2) + 1)
y
as.matrix(y)
}
