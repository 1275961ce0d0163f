# Compares distances with stats::dist, and UMAP with uwot if that is installed, on ten clusters in 50 dimensions.
# Usage: Rscript umap.R [ROWS [PLOT.png]]
library(lathe)

arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(c(arguments, 4000)[[1]])
set.seed(1)
labels <- sample(10, rows, replace = TRUE)
X <- matrix(rnorm(10 * 50, sd = 0.7), 10)[labels, ] + matrix(rnorm(rows * 50), rows)

timed <- function(code) {
  gc()
  start <- ggml_time_us()
  list(value = code, seconds = (ggml_time_us() - start) / 1e6)
}

# The share of each row's ten nearest others in the embedding that have its label.
purity <- function(embedding) mean(labels[lathe_knn(embedding, 11)$idx[, -1]] == labels)

devices <- c("cpu", if (ggml_vulkan_available()) "gpu")
exact <- timed(dist(X))
cat(sprintf("%-16s %7.3f s\n", "stats::dist", exact$seconds))
for (device in devices) {
  lathe_dist(X[1:10, ], device = device) # opens the device
  ours <- timed(lathe_dist(X, device = device))
  cat(sprintf("%-16s %7.3f s  error %.0e\n", paste("lathe_dist", device), ours$seconds,
              max(abs(ours$value - exact$value)) / max(exact$value)))
}

report <- function(name, run) cat(sprintf("%-16s %7.3f s  purity %.3f\n", name, run$seconds, purity(run$value)))
if (requireNamespace("uwot", quietly = TRUE)) {
  report("uwot::umap", timed(uwot::umap(X, n_threads = ggml_get_n_threads(), n_sgd_threads = "auto")))
}
for (device in devices) {
  ours <- timed(lathe_umap(X, seed = 1, device = device))
  report(paste("lathe_umap", device), ours)
}

if (length(arguments) > 1) {
  png(arguments[[2]], 800, 800)
  plot(ours$value, labels)
  invisible(dev.off())
}
