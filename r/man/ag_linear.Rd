\name{ag_linear}
\alias{ag_linear}
\alias{ag_conv2d_layer}
\alias{ag_dropout}
\alias{ag_batch_norm}
\alias{ag_embedding}
\alias{ag_multihead_attention}
\title{Layers}
\description{
A layer's \code{forward(x)} takes a column for each sample, or images as \code{\link{ag_conv2d}} does. Weights and
dropout are drawn from R's generator.
}
\usage{
ag_linear(in_features, out_features, activation = NULL)
ag_conv2d_layer(in_channels, out_channels, kernel_size = 3L, stride = 1L, padding = 0L,
  dilation = 1L, activation = NULL)
ag_dropout(rate)
ag_batch_norm(num_features, eps = 1e-05, momentum = 0.1)
ag_embedding(vocab_size, dim)
ag_multihead_attention(d_model, n_heads, dropout = 0, bias = TRUE)
}
\arguments{
  \item{in_features, out_features, in_channels, out_channels, num_features}{The sizes of the input and the result.}
  \item{activation}{\code{NULL}, \code{"relu"}, \code{"gelu"}, \code{"sigmoid"}, \code{"tanh"} or \code{"softmax"}.}
  \item{kernel_size, stride, padding, dilation}{One whole number, or two.}
  \item{rate, dropout}{The share of values, or of attention weights, set to 0 in training.}
  \item{eps, momentum}{What is added to the variance, and a batch's weight in the running statistics.}
  \item{vocab_size, dim}{The number of embeddings, and their length.}
  \item{d_model, n_heads}{The length of a token, and the number of heads that share it.}
  \item{bias}{Whether the result gets a bias.}
}
\details{
\code{ag_batch_norm} normalizes rows, or the channels of images. In training, gradients flow through the batch's mean and
variance; in evaluation it uses \code{running_mean} and \code{running_var}. \code{ag_embedding} takes indices from 0.
Attention has \code{forward(q, k = q, v = k, causal_mask = FALSE)}, with a column for each token.
}
\value{
\code{ag_linear} gives a list of \code{W}, \code{b}, \code{forward} and \code{params()}. The others give an environment
with \code{forward}, \code{parameters()} and \code{training}.
}
\examples{
layer <- ag_linear(4, 2, "relu")
layer$forward(matrix(rnorm(12), 4))
dim(ag_multihead_attention(8, 2)$forward(ag_embedding(10, 8)$forward(c(0, 9, 3))))
}
