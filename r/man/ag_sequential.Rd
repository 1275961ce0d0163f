\name{ag_sequential}
\alias{ag_sequential}
\alias{ag_train}
\alias{ag_eval}
\alias{ag_save_model}
\alias{ag_load_model}
\title{Models}
\description{
\code{ag_sequential} chains layers. \code{ag_train} and \code{ag_eval} set the mode of a model and of all the layers in
it. \code{ag_save_model} writes a model's numbers in \pkg{ggmlR}'s format, and \code{ag_load_model} puts them into a new
model, in evaluation mode. \code{\link{saveRDS}} keeps a whole model without any of that.
}
\usage{
ag_sequential(...)
ag_train(model)
ag_eval(model)
ag_save_model(model, path, model_fn = NULL)
ag_load_model(path, model_fn = NULL, device = NULL)
}
\arguments{
  \item{...}{Layers or functions of a tensor, or one list of them.}
  \item{model}{A model or a layer. One of your own is a list or environment with \code{forward(x)} and, to be saved,
    \code{parameters()}.}
  \item{path}{A file.}
  \item{model_fn}{A function without arguments that builds the model. Either function may be given it.}
  \item{device}{Where to build the model, or \code{NULL} for \code{\link{ag_device}()}.}
}
\value{
A model, with \code{forward(x)}, \code{parameters()} and \code{layers}. \code{ag_save_model} gives \code{path}.
}
\examples{
build <- function() ag_sequential(ag_linear(4, 8, "relu"), ag_dropout(0.5), ag_linear(8, 3))
path <- ag_save_model(build(), tempfile(), build)
ag_load_model(path)
}
