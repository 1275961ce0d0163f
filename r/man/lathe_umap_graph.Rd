\name{lathe_umap_graph}
\alias{lathe_umap_graph}
\alias{lathe_umap_layout}
\title{The Stages of UMAP}
\description{
\code{lathe_umap_graph} weighs the edges between neighbouring rows, and \code{lathe_umap_layout} lays out that graph or
any other.
}
\usage{
lathe_umap_graph(X, n_neighbors = 15L, metric = "euclidean", search = "auto",
  local_connectivity = 1, set_op_mix_ratio = 1, device = "auto", verbose = NA)
lathe_umap_layout(graph, init = "spectral", a = NULL, b = NULL, n_epochs = NULL,
  seed = NULL, n_components = NULL, min_dist = 0.01, spread = 1, learning_rate = 1,
  repulsion_strength = 1, negative_sample_rate = 5L, device = "auto", verbose = NA)
}
\arguments{
  \item{X, n_neighbors, metric, local_connectivity, set_op_mix_ratio, device, verbose}{As in \code{\link{lathe_umap}}.}
  \item{search}{As in \code{\link{lathe_knn}}.}
  \item{graph}{A list or data frame of \code{from} and \code{to}, which count from 1, and \code{weight}. An edge may be
    listed in one direction or both.}
  \item{init}{A matrix with a row for each vertex, \code{"spectral"} or \code{"random"}.}
  \item{n_components}{\code{NULL} for the columns of \code{init}, or else 2.}
  \item{a, b, n_epochs, seed, min_dist, spread, learning_rate, repulsion_strength, negative_sample_rate}{As in
    \code{\link{lathe_umap}}.}
}
\value{
\code{lathe_umap_graph} gives a data frame of \code{from}, \code{to} and \code{weight}, with each edge in both
directions. Its attribute \code{n_vertices} keeps the rows that have no edge. \code{lathe_umap_layout} gives a matrix.
}
\examples{
graph <- lathe_umap_graph(iris[1:4], 15)
head(graph)
plot(lathe_umap_layout(graph, n_epochs = 100, seed = 1), col = iris$Species)
}
