# Scaling and principal components, as a centre and a scale for each column and a rotation. Any of them may be NULL.

fit_scaling <- function(X, scale) {
  if (isTRUE(scale) || isFALSE(scale) || is.null(scale)) scale <- if (isTRUE(scale)) "z" else "none"
  scaling <- switch(as_choice(tolower(scale), c("none", "z", "scale", "maxabs", "range", "colrange"), "scale"),
    none = list(),
    maxabs = list(center = colMeans(X), scale = max(abs(sweep(X, 2L, colMeans(X))))),
    range = list(center = min(X), scale = diff(range(X))),
    colrange = list(center = apply(X, 2L, min), scale = apply(X, 2L, function(column) diff(range(column)))),
    list(center = colMeans(X), scale = apply(X, 2L, stats::sd))
  )
  scaling$scale[scaling$scale %in% c(0, NA)] <- 1
  scaling
}

# eigen() takes cubic time, so wider data is first reduced to the span of its leading directions.
most_exact_columns <- 1000L

# Subspace iteration. Its start is a hash, which leaves R's generator alone.
leading_span <- function(X, count, device) {
  X <- .Call(C_ag_value, X, device, "X") # converted once for all the products
  width <- min(ncol(X), count + max(count %/% 2L, 20L))
  span <- matrix((1e4 * sin(seq_len(ncol(X) * width))) %% 1 - 0.5, ncol(X))
  for (step in 1:10) span <- qr.Q(qr(ggml_crossprod(X, ggml_matmul(X, span, device), device), LAPACK = TRUE))
  span
}

fit_components <- function(X, count, center, device) {
  fitted <- list(center = if (center) colMeans(X))
  X <- transformed(X, fitted, device)
  span <- if (ncol(X) > most_exact_columns) leading_span(X, count, device)
  products <- ggml_crossprod(transformed(X, list(rotation = span), device), device = device)
  directions <- eigen(products, symmetric = TRUE)$vectors[, seq_len(count), drop = FALSE]
  c(fitted, list(rotation = if (is.null(span)) directions else ggml_matmul(span, directions, device)))
}

transformed <- function(X, fitted, device) {
  if (length(fitted$center) > 0L) X <- X - rep(fitted$center, each = nrow(X))
  if (length(fitted$scale) > 0L) X <- X / rep(fitted$scale, each = nrow(X))
  if (is.null(fitted$rotation)) X else ggml_matmul(X, fitted$rotation, device)
}

# The data as the library sees it, and what it takes to prepare new rows alike.
prepared_model <- function(X, scale, pca, pca_center, device) {
  model <- list(columns = X[0L, , drop = FALSE], steps = list(fit_scaling(X, scale)))
  model$X <- transformed(X, model$steps[[1L]], device)
  if (!is.null(pca) && as_whole(pca) < ncol(X)) {
    model$steps[[2L]] <- fit_components(model$X, pca, as_flag(pca_center), device)
    model$X <- transformed(model$X, model$steps[[2L]], device)
  }
  model
}

# The first principal components, spread over 0 to 10 as the library's own starts are.
component_start <- function(X, count, device) {
  if (count > ncol(X)) refuse("init = \"pca\" needs at least `n_components` columns")
  scores <- transformed(X, fit_components(X, count, TRUE, device), device)
  10 * transformed(scores, fit_scaling(scores, "range"), device)
}
