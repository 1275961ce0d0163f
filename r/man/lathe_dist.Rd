\name{lathe_dist}
\alias{lathe_dist}
\alias{lathe_knn}
\title{Distances and Nearest Neighbours}
\description{
The distances between the rows of a matrix, and each row's nearest rows. Distances are computed by subtraction in single
precision, so equal rows are at exactly 0.
}
\usage{
lathe_dist(X, method = "euclidean", device = "auto", verbose = NA)
lathe_knn(X, k, query = NULL, metric = "euclidean", search = "exact", device = "auto",
  verbose = NA)
}
\arguments{
  \item{X}{A numeric matrix or data frame with one observation in each row. A missing or infinite value is an error that
    says where.}
  \item{method, metric}{\code{"euclidean"}, \code{"sqeuclidean"} or \code{"cosine"}.}
  \item{k}{The number of neighbours, up to 1024. Without \code{query}, each row is the first of its own.}
  \item{query}{Other rows to find the neighbours of, or \code{NULL}.}
  \item{search}{\code{"exact"}; \code{"approximate"}, which finds about 97\% of them; or \code{"auto"}, which is exact
    until that is slower.}
  \item{device}{\code{"cpu"}; \code{"gpu"}, which is an error without one; or \code{"auto"}, which takes a GPU for large
    jobs.}
  \item{verbose}{Whether to show progress. \code{NA} shows it after two seconds.}
}
\value{
\code{lathe_dist} gives a \code{\link[stats]{dist}} object. \code{lathe_knn} gives a list of two matrices with \code{k}
columns, nearest first: the row numbers \code{idx} and the distances \code{dist}.
}
\examples{
plot(hclust(lathe_dist(USArrests)))
head(lathe_knn(USArrests, 3)$idx)
}
