\name{backward}
\alias{backward}
\alias{with_grad_tape}
\alias{clip_grad_norm}
\alias{ag_gradcheck}
\title{Gradients}
\description{
\code{with_grad_tape} records the ops in \code{expr}, in place of those recorded before. \code{backward} runs them, and
their gradients, as one graph, and adds each gradient to its tensor's \code{grad}. Parameters get one, and so do the
results in between that a variable still holds.

\code{clip_grad_norm} scales the gradients in \code{grads} so that their joint length is at most \code{max_norm}.
\code{ag_gradcheck} compares gradients with central differences.
}
\usage{
with_grad_tape(expr)
backward(loss)
clip_grad_norm(params, grads, max_norm)
ag_gradcheck(fn, inputs, eps = 0.01, atol = 0.001, verbose = FALSE, quiet = FALSE)
}
\arguments{
  \item{expr}{Code to run, in the caller's environment.}
  \item{loss}{A tensor of one number, from the latest tape.}
  \item{params}{A list of tensors.}
  \item{grads}{What \code{backward} gave.}
  \item{max_norm}{A number.}
  \item{fn}{A function from \code{inputs} to a loss.}
  \item{inputs}{A list, of which the parameters are checked.}
  \item{eps}{The step, relative to values above 1. An element that disagrees is also tried with up to 16 times more and
    less.}
  \item{atol}{The error allowed, relative to the largest gradient if that is above 1.}
  \item{verbose, quiet}{Whether to print the gradients, and whether to print nothing.}
}
\value{
\code{with_grad_tape} gives the value of \code{expr}. Invisibly, \code{backward} gives an environment of arrays under
\code{as.character(x$id)}, \code{clip_grad_norm} the length before clipping, and \code{ag_gradcheck} whether all agree.
}
\examples{
w <- ag_param(c(1, 2))
loss <- with_grad_tape(sum(w^2))
grads <- backward(loss)
grads[[as.character(w$id)]]
clip_grad_norm(list(w), grads, 1)
ag_gradcheck(function(inputs) sum(tanh(inputs$w)), list(w = w))
}
