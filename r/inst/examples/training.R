# Trains a 784-256-10 network with Adam on Fashion-MNIST, or on made-up images where that is absent.
# Usage: Rscript training.R [FOLDER [EPOCHS]], where FOLDER has the four gzipped IDX files.
library(lathe)

arguments <- commandArgs(trailingOnly = TRUE)
folder <- c(arguments, "/usr/share/datasets/fashion-mnist")[[1]]
epochs <- as.integer(c(arguments[-1], 3)[[1]])
set.seed(1)

read_idx <- function(name) {
  file <- gzfile(file.path(folder, name), "rb")
  on.exit(close(file))
  dims <- readBin(file, 0L, readBin(file, 0L, endian = "big") %% 256, endian = "big")
  matrix(as.integer(readBin(file, "raw", prod(dims))), ncol = dims[[1]])
}

if (length(arguments) > 0 || dir.exists(folder)) {
  read_set <- function(part) {
    list(x = read_idx(paste0(part, "-images-idx3-ubyte.gz")) / 255, y = read_idx(paste0(part, "-labels-idx1-ubyte.gz")))
  }
  train <- read_set("train")
  test <- read_set("t10k")
} else {
  cat("Fashion-MNIST is not in", folder, "so the images are made up.\n")
  patterns <- matrix(runif(784 * 10), 784)
  make_set <- function(n) {
    y <- sample(0:9, n, replace = TRUE)
    list(x = patterns[, y + 1] + rnorm(784 * n, sd = 2), y = y)
  }
  train <- make_set(10000)
  test <- make_set(1000)
}

ag_device(if (ggml_vulkan_available()) "gpu" else "cpu")
model <- ag_sequential(ag_linear(784, 256, activation = "relu"), ag_linear(256, 10))
optimizer <- optimizer_adam(model$parameters(), lr = 1e-3)
loader <- ag_dataloader(train$x, diag(10)[, train$y + 1], batch_size = 128)

for (epoch in seq_len(epochs)) {
  start <- ggml_time_us()
  total <- 0
  loader$reset()
  while (loader$has_next()) {
    batch <- loader$next_batch()
    loss <- with_grad_tape(ag_softmax_cross_entropy_loss(model$forward(batch$x), batch$y))
    optimizer$step(backward(loss))
    optimizer$zero_grad()
    total <- total + as.numeric(loss)
  }
  seconds <- (ggml_time_us() - start) / 1e6
  guesses <- max.col(t(as.matrix(model$forward(test$x))), "first") - 1
  cat(sprintf("epoch %d on the %s: %.3f s, loss %.3f, test accuracy %.3f\n", epoch, ag_device(), seconds,
              total / loader$n_batches(), mean(guesses == test$y)))
}
