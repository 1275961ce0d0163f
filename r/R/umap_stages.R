# An explicit seed leaves R's generator alone.
seed_or_random <- function(seed) {
  if (is.null(seed)) sample.int(.Machine$integer.max, 1L) else as_whole(seed, -.Machine$integer.max)
}

fuzzy_graph <- function(neighbors, verbose, ...) {
  idx <- as_numeric_matrix(neighbors[["idx"]], "idx")
  dist <- as_observations(neighbors[["dist"]], "dist")
  if (!identical(dim(idx), dim(dist))) refuse("`idx` and `dist` must have the same dimensions")
  edges <- run_stage("umap_graph", verbose, idx = as_vertices(t(idx), nrow(idx), "idx"), dist = dist,
                     n_neighbors = ncol(idx), ...)
  structure(as.data.frame(edges), n_vertices = nrow(idx), labels = rownames(idx))
}

# From indices that count from 1 to integers that count from 0.
as_vertices <- function(x, count, name) {
  if (!is.numeric(x) || !isTRUE(all(x >= 1 & x <= count & x == floor(x)))) {
    refuse("`%s` must hold row numbers from 1 to %.0f", name, count)
  }
  as.integer(x) - 1L
}

lathe_umap_graph <- function(X, n_neighbors = 15L, metric = "euclidean", search = "auto", local_connectivity = 1,
                             set_op_mix_ratio = 1, device = "auto", verbose = NA) {
  X <- as_observations(X)
  device <- chosen_device(device, search_work(X))
  neighbors <- lathe_knn(X, min(as_whole(n_neighbors, 2), nrow(X)), NULL, metric, search, device, verbose)
  fuzzy_graph(neighbors, verbose, local_connectivity = local_connectivity, set_op_mix_ratio = set_op_mix_ratio,
              device = device)
}

# The library takes a curve of zeros and -1 epochs for defaults.
check_layout <- function(a, b, n_epochs) {
  if (is.null(a) != is.null(b)) refuse("give both `a` and `b`, or neither")
  if (!is.null(a) && min(as_number(a), as_number(b)) <= 0) refuse("`a` and `b` must be positive")
  if (!is.null(n_epochs)) as_whole(n_epochs, 0)
}

lathe_umap_layout <- function(graph, init = "spectral", a = NULL, b = NULL, n_epochs = NULL, seed = NULL,
                              n_components = NULL, min_dist = 0.01, spread = 1, learning_rate = 1,
                              repulsion_strength = 1, negative_sample_rate = 5L, device = "auto", verbose = NA) {
  parts <- c("from", "to", "weight")
  if (!is.list(graph) || !all(parts %in% names(graph)) || length(unique(lengths(graph[parts]))) != 1L) {
    refuse("`graph` must have `from`, `to` and `weight`, all of one length")
  }
  check_layout(a, b, n_epochs)
  start <- if (!is.character(init)) as_observations(init)
  is_random <- is.null(start) && as_choice(init, c("spectral", "random")) == "random"
  count <- nrow(start) %||% max(graph$from, graph$to, attr(graph, "n_vertices"), 1, na.rm = TRUE)
  embedding <- run_stage(
    "umap_layout", verbose, from = as_vertices(graph$from, count, "from"), to = as_vertices(graph$to, count, "to"),
    weight = as_observations(graph$weight, "weight"), n_vertices = count, start = start, init = as.integer(is_random),
    n_components = n_components %||% ncol(start) %||% 2L, a = a, b = b, min_dist = min_dist, spread = spread,
    n_epochs = n_epochs, learning_rate = learning_rate, repulsion_strength = repulsion_strength,
    negative_sample_rate = negative_sample_rate, seed = seed_or_random(seed),
    device = chosen_device(device, layout_work(length(graph$from)))
  )
  labels <- rownames(start) %||% attr(graph, "labels")
  if (!is.null(labels) || !is.null(colnames(start))) dimnames(embedding) <- list(labels, colnames(start))
  embedding
}

# An edge costs the CPU about as much, over all epochs, as this many multiply-adds of a product.
layout_work <- function(n_edges) n_edges * 1e5
