\name{ag_dataloader}
\alias{ag_dataloader}
\title{Batches}
\description{
Converts data once, keeps it on the device, and gathers batches there. Samples that do not fill a last batch are left
out of that epoch.
}
\usage{
ag_dataloader(x, y = NULL, batch_size = 32L, shuffle = TRUE, col_major = TRUE)
}
\arguments{
  \item{x, y}{Matrices, data frames or arrays; \code{y} may be \code{NULL}. A vector has one value for each sample, and
    a factor becomes classes from 0. A missing value is an error that says where.}
  \item{batch_size}{The samples in a batch.}
  \item{shuffle}{Whether each epoch draws a new order from R's generator.}
  \item{col_major}{Whether samples lie along the last dimension, or else the first. In a batch they lie along the last.}
}
\value{
An environment with \code{has_next()}, \code{next_batch()}, \code{reset()}, \code{n_batches()}, and \code{epoch()}, which
resets it and lists all batches. A batch is a list of the tensors \code{x} and \code{y}.
}
\examples{
loader <- ag_dataloader(iris[1:4], iris$Species, batch_size = 50, col_major = FALSE)
for (batch in loader$epoch()) print(dim(batch$x))
}
