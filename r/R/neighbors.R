as_observations <- function(x, name = deparse(substitute(x))) {
  force(name)
  x <- as_numeric_matrix(x, name)
  if (length(x) == 0L) refuse("`%s` is empty: it has %d rows and %d columns", name, nrow(x), ncol(x))
  if (!is.double(x)) storage.mode(x) <- "double"
  call_library("require_finite", x = x, name = name)
  x
}

# Puts the columns of new data in the order of the old, by name where both have names.
with_columns_of <- function(new, old, name = deparse(substitute(new))) {
  force(name)
  if (is.null(dim(new)) && ncol(old) > 1L) new <- t(as_numeric_matrix(new, name))
  wanted <- colnames(old)
  if (!is.null(wanted) && !is.null(colnames(new)) && !anyDuplicated(wanted)) {
    absent <- setdiff(wanted, colnames(new))
    if (length(absent) > 0L) refuse("`%s` lacks the column `%s`", name, absent[[1L]])
    new <- new[, wanted, drop = FALSE]
  }
  new <- as_observations(new, name)
  if (ncol(new) != ncol(old)) refuse("`%s` has %d columns, but must have %d", name, ncol(new), ncol(old))
  new
}

# The values of enum lathe_metric and enum lathe_search.
metrics <- c(euclidean = 0L, sqeuclidean = 1L, cosine = 2L)
searches <- c(auto = 0L, exact = 1L, approximate = 2L)
code_of <- function(choice, codes) codes[[as_choice(choice, names(codes), deparse(substitute(choice)))]]

# Calls src/bind_umap.c. With `verbose` NA, progress is shown once the work has proved to be long.
run_stage <- function(.name, verbose, ...) {
  if (!is.logical(verbose) || length(verbose) != 1L) refuse("`verbose` must be TRUE, FALSE or NA")
  call_library(.name, quiet_seconds = if (is.na(verbose)) 2 else if (verbose) 0 else Inf, ...)
}

search_work <- function(X, queries = X) as.double(length(X)) * nrow(queries)

lathe_dist <- function(X, method = "euclidean", device = "auto", verbose = NA) {
  X <- as_observations(X)
  method <- as_choice(method, names(metrics))
  distances <- run_stage("dist", verbose, X = X, metric = metrics[[method]],
                         device = chosen_device(device, search_work(X) / 2))
  attributes(distances) <- list(Size = nrow(X), Labels = rownames(X), Diag = FALSE, Upper = FALSE, method = method,
                                call = match.call(), class = "dist")
  distances
}

lathe_knn <- function(X, k, query = NULL, metric = "euclidean", search = "exact", device = "auto", verbose = NA) {
  X <- as_observations(X)
  if (!is.null(query)) query <- with_columns_of(query, X)
  if (as_whole(k) > nrow(X)) refuse("`k` is %d, but `X` has only %d rows", k, nrow(X))
  found <- run_stage("knn", verbose, X = X, query = query, n_neighbors = k, metric = code_of(metric, metrics),
                     search = code_of(search, searches), device = chosen_device(device, search_work(X, query %||% X)))
  lapply(found, `rownames<-`, rownames(query %||% X))
}
