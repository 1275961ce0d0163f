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
  scaling$scale[scaling$scale == 0] <- 1
  scaling
}

fit_components <- function(X, count, center, device) {
  fitted <- list(center = if (center) colMeans(X))
  directions <- eigen(ggml_crossprod(transformed(X, fitted, device), device = device), symmetric = TRUE)$vectors
  c(fitted, list(rotation = directions[, seq_len(count), drop = FALSE]))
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
