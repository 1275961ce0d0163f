# For umap_peers.py: embeds a file of floats and prints the seconds taken.
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- as.integer(arguments[3:6])
count <- file.size(arguments[1]) / 4
values <- readBin(arguments[1], "double", n = count, size = 4)
data <- matrix(values, nrow = numbers[1], byrow = TRUE)
invisible(uwot::umap(data[1:100, ]))
seconds <- system.time(
  embedding <- uwot::umap(
    data,
    n_neighbors = numbers[2], n_epochs = numbers[3], min_dist = 0.1,
    n_threads = numbers[4], n_sgd_threads = numbers[4]
  )
)
writeBin(as.vector(t(embedding)), arguments[2], size = 4)
cat(seconds[["elapsed"]])
