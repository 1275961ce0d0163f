\name{ag_conv2d}
\alias{ag_conv2d}
\alias{ag_max_pool2d}
\alias{ag_avg_pool2d}
\alias{ag_flatten}
\title{Convolutions and Pooling with Gradients}
\description{
Images are arrays of width, height, channels and samples. \code{ag_flatten} makes each sample a column, for
\code{\link{ag_linear}}. \code{ag_avg_pool2d} counts padding as zeros.
}
\usage{
ag_conv2d(x, kernel, bias = NULL, stride = 1L, padding = 0L, dilation = 1L)
ag_max_pool2d(x, size = 2L, stride = size, padding = 0L)
ag_avg_pool2d(x, size = 2L, stride = size, padding = 0L)
ag_flatten(x)
}
\arguments{
  \item{x}{Images, as a tensor or an array.}
  \item{kernel}{Filters: width, height, input channels and output channels.}
  \item{bias}{A value for each output channel, or \code{NULL}.}
  \item{size, stride, padding, dilation}{One whole number, or one for each of the first two dimensions.}
}
\value{
A tensor.
}
\seealso{
\code{\link{ag_conv2d_layer}}
}
\examples{
images <- array(rnorm(8 * 8 * 3 * 2), c(8, 8, 3, 2))
kernel <- ag_param(array(rnorm(3 * 3 * 3 * 4), c(3, 3, 3, 4)))
dim(ag_max_pool2d(ag_conv2d(images, kernel, padding = 1)))
}
