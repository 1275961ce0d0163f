\name{optimizer_adam}
\alias{optimizer_adam}
\alias{optimizer_sgd}
\alias{lr_scheduler_step}
\alias{lr_scheduler_cosine}
\title{Optimizers and Learning Rates}
\description{
An optimizer's \code{step(grads)} updates its parameters from what \code{\link{backward}} gave, and \code{zero_grad()}
clears their \code{grad} and the tape. A scheduler's \code{step()}, called once an epoch, sets the optimizer's \code{lr}.
}
\usage{
optimizer_sgd(params, lr = 0.01, momentum = 0)
optimizer_adam(params, lr = 0.001, beta1 = 0.9, beta2 = 0.999, eps = 1e-08)
lr_scheduler_step(optimizer, step_size, gamma = 0.1)
lr_scheduler_cosine(optimizer, T_max, lr_min = 0, restart = FALSE)
}
\arguments{
  \item{params}{A list of tensors, with or without names, at any depth. One that is listed twice is updated once.}
  \item{lr}{The learning rate.}
  \item{momentum}{The share of the last step that carries over.}
  \item{beta1, beta2, eps}{The decay of Adam's two moments, and what is added to its divisor.}
  \item{optimizer}{An optimizer.}
  \item{step_size, gamma}{The rate is multiplied by \code{gamma} every \code{step_size} epochs.}
  \item{T_max, lr_min}{The rate falls along half a cosine towards \code{lr_min} over \code{T_max} epochs.}
  \item{restart}{Whether it then starts again.}
}
\value{
An environment with those functions. A scheduler also has \code{get_lr()}.
}
\examples{
w <- ag_param(0)
optimizer <- optimizer_adam(list(w), lr = 0.2)
scheduler <- lr_scheduler_cosine(optimizer, 100)
for (epoch in 1:100) {
  optimizer$step(backward(with_grad_tape((w - 3)^2)))
  optimizer$zero_grad()
  scheduler$step()
}
as.numeric(w)
}
