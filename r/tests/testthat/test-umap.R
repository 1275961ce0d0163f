set.seed(1)
labels <- rep(1:3, 40)
clusters <- matrix(rnorm(120 * 5) + 8 * diag(5)[labels, ], 120, dimnames = list(paste0("r", 1:120), letters[1:5]))

nearest_labels <- function(embedding, points) {
  apply(points, 1, function(point) labels[[order(colSums((t(as.matrix(embedding)) - point)^2))[[2]]]])
}

test_on_devices("clusters stay apart, and new rows join theirs", function(device) {
  embedding <- lathe_umap(clusters, n_epochs = 50, seed = 1, device = device)
  expect_identical(rownames(embedding), rownames(clusters))
  expect_identical(unname(nearest_labels(embedding, embedding)), labels)
  placed <- predict(unserialize(serialize(embedding, NULL)), as.data.frame(clusters + 0.1)[1:6, 5:1], device = device)
  expect_identical(nearest_labels(embedding, placed), stats::setNames(labels[1:6], paste0("r", 1:6)))
})

test_on_devices("the graph is the fuzzy union of the neighbourhoods, and can be laid out", function(device) {
  graph <- lathe_umap_graph(clusters, 10, device = device)
  directed <- t(apply(as.matrix(dist(clusters)), 1, function(row) {
    near <- order(row)[2:10]
    weights <- function(sigma) exp(-(row[near] - row[near[[1]]]) / sigma)
    sigma <- uniroot(function(sigma) sum(weights(sigma)) - log2(10), c(1e-3, 10), tol = 1e-9)$root
    replace(0 * row, near, weights(sigma))
  }))
  found <- replace(matrix(0, 120, 120), cbind(graph$from, graph$to), graph$weight)
  expect_close(found, directed + t(directed) - directed * t(directed), 1e-3)

  start <- random(120, 2)
  layout <- lathe_umap_layout(graph, start, 1.577, 0.895, 200, 1, device = device)
  expect_gt(mean(nearest_labels(layout, layout) == labels), 0.97)
  expect_close(lathe_umap_layout(graph, start, n_epochs = 0, device = device), start)
})

test_that("set.seed governs the result, and a seed leaves R's generator alone", {
  embed <- function(...) lathe_umap(clusters, n_epochs = 20, device = "cpu", ...)
  set.seed(3)
  first <- embed()
  expect_false(identical(embed(), first))
  set.seed(3)
  expect_identical(embed(n_threads = 1), first)
  state <- .Random.seed
  expect_identical(embed(seed = 5, init = "random"), embed(seed = 5, init = "random"))
  lathe_umap_layout(lathe_umap_graph(clusters), seed = 5, n_epochs = 5)
  expect_identical(.Random.seed, state)
})

test_that("uwot's options work, in predictions too", {
  options <- list(
    list(scale = TRUE, pca = 3, init = "pca"), list(scale = "colrange", metric = "cosine"), list(n_components = 3),
    list(nn_method = lathe_knn(clusters, 15), init = "random", n_epochs = 200), list(ret_nn = TRUE, scale = "maxabs")
  )
  for (given in options) {
    model <- do.call(lathe_umap, c(list(clusters, seed = 1, ret_model = TRUE), given))
    expect_gt(mean(nearest_labels(model$embedding, predict(model, clusters)) == labels), 0.95)
  }
  expect_identical(dim(model$nn$euclidean$idx), c(120L, 15L))
})

test_that("wide data gets its principal components", {
  wide <- clusters %*% random(5, 1200) + random(120, 1200)
  state <- .Random.seed
  scores <- attr(lathe_umap(wide, pca = 4, n_epochs = 0, seed = 1), "model")$X
  expect_identical(.Random.seed, state)
  expect_close(abs(scores), abs(stats::prcomp(wide, rank. = 4)$x), 1e-3)
})

test_that("a last row without edges keeps its place", {
  graph <- lathe_umap_graph(rbind(clusters, far = 100), set_op_mix_ratio = 0)
  expect_identical(rownames(lathe_umap_layout(graph, n_epochs = 5))[[121]], "far")
})

test_that("mistakes are named", {
  embedding <- lathe_umap(clusters, n_epochs = 1)
  expect_error(predict(embedding, clusters[, -2]), "lacks the column `b`")
  expect_error(predict(embedding, unname(clusters[, -2])), "4 columns, but must have 5")
  expect_error(lathe_umap(clusters, init = diag(2)), "120 x 2")
  expect_error(lathe_umap(clusters, a = 1), "both")
  expect_error(lathe_umap(clusters, min_dist = -1), "min_dist")
  expect_error(lathe_umap_layout(list(from = 0, to = 1, weight = 1), diag(2)), "from 1 to 2")
  expect_warning(lathe_umap(iris, n_epochs = 1), "Species")
})

test_that("an embedding shows its progress, prints and plots", {
  progress <- capture.output(embedding <- lathe_umap(clusters, verbose = TRUE), type = "message")
  expect_match(progress, "%$")
  expect_output(print(embedding), "120 rows in 2 dimensions")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(embedding, labels)
  expect_true(all(embedding[, 1] > graphics::par("usr")[[1]] & embedding[, 1] < graphics::par("usr")[[2]]))
})
