\name{ag_device}
\alias{ag_device}
\alias{ag_dtype}
\alias{ag_default_device}
\alias{ag_default_dtype}
\alias{ag_matmul_precision}
\title{The Device and Precision of Tensors}
\description{
\code{ag_device} sets where new tensors lie. An op runs on the GPU if any of its tensors lies there.

Values and gradients are always f32. Under \code{ag_dtype("f16")} or \code{"bf16"}, the first operand of each product and
the kernel of each convolution are rounded to that type, which is faster on a GPU.

\code{ag_matmul_precision("f32")} marks products, forward and backward, with \code{\link{GGML_PREC_F32}}: they use plain
multiply-adds, and no matrix units or Winograd transforms.
}
\usage{
ag_device(device)
ag_dtype(dtype)
ag_default_device()
ag_default_dtype()
ag_matmul_precision(precision = NULL)
}
\arguments{
  \item{device}{\code{"cpu"}, or \code{"gpu"}, which is an error without one.}
  \item{dtype}{\code{"f32"}, \code{"f16"} or \code{"bf16"}.}
  \item{precision}{\code{"default"} or \code{"f32"}.}
}
\value{
Without an argument, the setting. With one, the setting before the call, invisibly.
}
\examples{
old <- ag_device(if (ggml_vulkan_available()) "gpu" else "cpu")
ag_tensor(1:3)
ag_device(old)
ag_matmul_precision()
}
