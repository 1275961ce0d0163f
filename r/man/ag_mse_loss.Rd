\name{ag_mse_loss}
\alias{ag_mse_loss}
\alias{ag_cross_entropy_loss}
\alias{ag_softmax_cross_entropy_loss}
\title{Losses}
\description{
\code{ag_mse_loss} is the mean over all elements. The cross-entropies are means over columns:
\code{ag_cross_entropy_loss} takes probabilities, and holds them above 1e-7; \code{ag_softmax_cross_entropy_loss} takes
logits, and is the more accurate.
}
\usage{
ag_mse_loss(pred, target)
ag_cross_entropy_loss(pred, target)
ag_softmax_cross_entropy_loss(logits, target)
}
\arguments{
  \item{pred, logits}{A tensor with a column for each sample.}
  \item{target}{A tensor or numbers of the same dimensions. With \code{logits} it may instead be a factor, or each
    column's class counted from 0.}
}
\value{
A tensor of one number.
}
\examples{
ag_softmax_cross_entropy_loss(ag_tensor(matrix(0, 3, 2)), c(0, 2))
}
