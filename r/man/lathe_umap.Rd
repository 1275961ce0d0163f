\name{lathe_umap}
\alias{lathe_umap}
\alias{predict.lathe_umap}
\alias{plot.lathe_umap}
\title{Uniform Manifold Approximation and Projection}
\description{
Embeds the rows of a matrix in few dimensions. The arguments have the names and defaults of \code{uwot::umap}. One seed
and device give the same result with any number of threads.
}
\usage{
lathe_umap(X, n_neighbors = 15, n_components = 2, metric = "euclidean", n_epochs = NULL,
  learning_rate = 1, scale = FALSE, init = "spectral", spread = 1, min_dist = 0.01,
  set_op_mix_ratio = 1, local_connectivity = 1, repulsion_strength = 1,
  negative_sample_rate = 5, a = NULL, b = NULL, nn_method = NULL, pca = NULL,
  pca_center = TRUE, ret_model = FALSE, ret_nn = FALSE, n_threads = NULL,
  n_sgd_threads = NULL, verbose = NA, seed = NULL, device = "auto")
\method{predict}{lathe_umap}(object, newdata, device = "auto", verbose = NA, ...)
\method{plot}{lathe_umap}(x, y = NULL, col = NULL, pch = 20, xlab = "UMAP 1",
  ylab = "UMAP 2", asp = 1, ...)
}
\arguments{
  \item{X}{A numeric matrix or data frame with one observation in each row. Factors are left out, with a warning.}
  \item{n_neighbors}{The size of a neighbourhood, the row itself included.}
  \item{n_components}{The dimensions of the embedding.}
  \item{metric}{\code{"euclidean"}, \code{"sqeuclidean"} or \code{"cosine"}.}
  \item{n_epochs}{\code{NULL} for 500 up to 10000 rows, and 200 above.}
  \item{learning_rate, repulsion_strength, negative_sample_rate}{The first step size, the weight of repulsion, and the
    rows that repel for each edge.}
  \item{scale}{\code{FALSE} or \code{"none"}; \code{TRUE} or \code{"Z"} to standardize each column; \code{"maxabs"},
    \code{"range"} or \code{"colrange"}.}
  \item{init}{\code{"spectral"}, \code{"random"}, \code{"pca"}, or a matrix to start from.}
  \item{spread, min_dist}{The scale of the embedding, and how close points may lie.}
  \item{a, b}{The curve \code{1 / (1 + a * d^(2 * b))}, in place of the one that those two give.}
  \item{set_op_mix_ratio}{From 0 for the intersection of two rows' views of an edge to 1 for their union.}
  \item{local_connectivity}{How many neighbours count as fully connected.}
  \item{nn_method}{\code{NULL} to choose by size, \code{"exact"} (or \code{"fnn"}), \code{"approximate"} (or
    \code{"annoy"}), or neighbours as \code{\link{lathe_knn}} gives them.}
  \item{pca, pca_center}{The number of principal components to reduce \code{X} to, and whether to centre it first.
    Above 1000 columns they are approximated, by subspace iteration.}
  \item{ret_model, ret_nn}{Whether to give a list, and whether it has the neighbours.}
  \item{n_threads, n_sgd_threads}{All stages use the larger of the two. \code{NULL} for
    \code{\link{ggml_get_n_threads}()}.}
  \item{verbose}{Whether to show progress. \code{NA} shows it after two seconds.}
  \item{seed}{A whole number, which leaves \code{.Random.seed} alone, or \code{NULL} to draw one from R's generator.}
  \item{device}{\code{"cpu"}; \code{"gpu"}, which is an error without one; or \code{"auto"}, which takes a GPU for large
    jobs.}
  \item{object, x}{What \code{lathe_umap} gave.}
  \item{newdata}{Rows to place. Columns are matched by name where both have names.}
  \item{y}{A label for each row, to colour it by.}
  \item{col, pch, xlab, ylab, asp, ...}{For \code{\link{plot.default}}. With \code{y}, \code{col} has a colour for each
    label.}
}
\value{
A matrix of class \code{lathe_umap} with the row names of \code{X}; or with \code{ret_model} or \code{ret_nn} a list of
that class, with \code{embedding} and perhaps \code{nn}. Either carries the data that \code{predict} needs, and survives
\code{\link{saveRDS}}. \code{as.matrix} and \code{predict} give plain matrices.
}
\examples{
embedding <- lathe_umap(iris[-1, 1:4], seed = 1)
plot(embedding, iris$Species[-1])
predict(embedding, iris[1, ])
}
