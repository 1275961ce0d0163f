# As uwot does, leaves out a data frame's factors, which are labels as a rule.
without_factors <- function(X) {
  if (!is.data.frame(X)) return(X)
  factors <- vapply(X, is.factor, NA)
  if (any(factors)) warning("left out the factors in `X`: ", toString(names(X)[factors]), call. = FALSE)
  X[!factors]
}

search_of <- function(nn_method) {
  if (is.null(nn_method) || is.list(nn_method)) return("auto")
  method <- as_choice(nn_method, c("fnn", "exact", "annoy", "hnsw", "nndescent", "approximate"))
  if (method %in% c("fnn", "exact")) "exact" else "approximate"
}

# The start as the library takes it: a value of enum lathe_umap_init, and perhaps a matrix.
start_of <- function(init, X, n_components, device) {
  if (is.character(init)) {
    init <- as_choice(init, c("spectral", "normlaplacian", "random", "pca", "spca"))
    if (!init %in% c("pca", "spca")) return(list(init = as.integer(init == "random")))
    init <- component_start(X, n_components, device)
  }
  start <- as_observations(init)
  if (!identical(dim(start), c(nrow(X), n_components))) refuse("`init` must be %d x %d", nrow(X), n_components)
  list(init = 2L, start = start)
}

lathe_umap <- function(X, n_neighbors = 15, n_components = 2, metric = "euclidean", n_epochs = NULL, learning_rate = 1,
                       scale = FALSE, init = "spectral", spread = 1, min_dist = 0.01, set_op_mix_ratio = 1,
                       local_connectivity = 1, repulsion_strength = 1, negative_sample_rate = 5, a = NULL, b = NULL,
                       nn_method = NULL, pca = NULL, pca_center = TRUE, ret_model = FALSE, ret_nn = FALSE,
                       n_threads = NULL, n_sgd_threads = NULL, verbose = NA, seed = NULL, device = "auto") {
  X <- as_observations(without_factors(X), "X")
  check_layout(a, b, n_epochs)
  old_threads <- ggml_get_n_threads()
  on.exit(ggml_set_n_threads(old_threads))
  ggml_set_n_threads(max(1, n_threads %||% old_threads, if (!identical(n_sgd_threads, "auto")) n_sgd_threads))
  device <- chosen_device(device, search_work(X) + layout_work(nrow(X) * as.double(as_whole(n_neighbors, 2))))
  model <- prepared_model(X, scale, pca, pca_center, device)
  model$params <- list(
    n_neighbors = n_neighbors, n_components = as_whole(n_components), metric = code_of(metric, metrics),
    search = searches[[search_of(nn_method)]], n_epochs = n_epochs, learning_rate = learning_rate, spread = spread,
    min_dist = min_dist, set_op_mix_ratio = set_op_mix_ratio, local_connectivity = local_connectivity, a = a, b = b,
    repulsion_strength = repulsion_strength, negative_sample_rate = negative_sample_rate, seed = seed_or_random(seed)
  )
  neighbors <- given_neighbors(nn_method)
  if (as_flag(ret_nn) && is.null(neighbors)) {
    neighbors <- lathe_knn(model$X, min(n_neighbors, nrow(X)), NULL, metric, search_of(nn_method), device, verbose)
  }
  start <- start_of(init, model$X, model$params$n_components, device)
  model$embedding <- `rownames<-`(embed(model, neighbors, start, device, verbose), rownames(X))

  if (!as_flag(ret_model) && !ret_nn) {
    return(structure(model$embedding, model = model, class = c("lathe_umap", "matrix", "array")))
  }
  structure(c(list(embedding = model$embedding), if (ret_nn) list(nn = stats::setNames(list(neighbors), metric))),
            model = model, class = "lathe_umap")
}

# uwot also gives and takes them in a list by metric.
given_neighbors <- function(nn_method) {
  if (is.list(nn_method)) if (length(nn_method) == 1L) nn_method[[1L]] else nn_method
}

embed <- function(model, neighbors, start, device, verbose) {
  params <- model$params
  if (is.null(neighbors)) {
    return(do.call(run_stage, c(list("umap", verbose, X = model$X, device = device), start, params)))
  }
  n <- nrow(model$X)
  if (NROW(part_of(neighbors, "idx")) != n) refuse("`nn_method` must have `idx` and `dist` for each row of `X`")
  graph <- fuzzy_graph(neighbors, verbose, local_connectivity = params$local_connectivity,
                       set_op_mix_ratio = params$set_op_mix_ratio, device = device)
  edges <- list(from = graph$from - 1L, to = graph$to - 1L, weight = as.matrix(graph$weight), n_vertices = n)
  do.call(run_stage, c(list("umap_layout", verbose, device = device), edges, start, params))
}

predict.lathe_umap <- function(object, newdata, device = "auto", verbose = NA, ...) {
  if (...length() > 0L) refuse("predict() takes only `newdata`, `device` and `verbose`")
  model <- attr(object, "model")
  if (missing(newdata)) return(model$embedding)
  newdata <- with_columns_of(newdata, model$columns)
  device <- chosen_device(device, search_work(model$X, newdata))
  rows <- Reduce(function(rows, step) transformed(rows, step, device), model$steps, newdata)
  placed <- do.call(run_stage, c(list("umap_transform", verbose, X = model$X, embedding = model$embedding,
                                      newdata = rows, device = device), model$params))
  rownames(placed) <- rownames(newdata)
  placed
}

as.matrix.lathe_umap <- function(x, ...) if (is.list(x)) x$embedding else matrix(x, nrow(x), dimnames = dimnames(x))

print.lathe_umap <- function(x, ...) {
  embedding <- as.matrix(x)
  cat(sprintf("UMAP of %d rows in %d dimensions\n", nrow(embedding), ncol(embedding)))
  print(embedding[seq_len(min(6L, nrow(embedding))), , drop = FALSE], ...)
  if (nrow(embedding) > 6L) cat("... as.matrix() gives all rows\n")
  invisible(x)
}

plot.lathe_umap <- function(x, y = NULL, col = NULL, pch = 20, xlab = "UMAP 1", ylab = "UMAP 2", asp = 1, ...) {
  points <- as.matrix(x)
  if (!is.null(y) && length(y) != nrow(points)) refuse("`y` must have a label for each of the %d rows", nrow(points))
  groups <- if (!is.null(y)) factor(y, exclude = NULL)
  colors <- rep_len(col %||% grDevices::hcl.colors(max(2L, nlevels(groups)), "Dark 3"), nlevels(groups))
  plot(points[, 1L], if (ncol(points) > 1L) points[, 2L] else numeric(nrow(points)), pch = pch, xlab = xlab,
       ylab = ylab, asp = asp, col = if (is.null(y)) col %||% "black" else colors[groups], ...)
  if (nlevels(groups) %in% 1:20) graphics::legend("topright", paste(levels(groups)), col = colors, pch = pch, bty = "n")
  invisible(x)
}
