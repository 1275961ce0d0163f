# Converts the data once, and returns a function that gathers samples, counted from 0, on the current device.
sample_source <- function(data, col_major, name) {
  if (is.data.frame(data)) data <- as_numeric_matrix(data, name)
  if (is.factor(data)) data <- as.integer(data) - 1L
  is_vector <- is.null(dim(data))
  data <- .Call(C_ag_value, data, settings$device, name)
  dims <- dim(data)
  rank <- length(dims)
  if (!col_major || is_vector) {
    data <- array_op("permute", settings$device, list(data), c(rank - 1, seq_len(rank - 1L) - 1))
    dims <- dim(data)
  }
  if (rank > 2L) data <- array_op("reshape", settings$device, list(data), c(prod(dims[-rank]), dims[[rank]]))
  .Call(C_ag_compute, list(data))
  gather <- function(indices) {
    device <- settings$device
    data <<- .Call(C_ag_value, data, device, name)
    batch <- array_op("columns", device, list(data, indices))
    if (rank > 2L) batch <- array_op("reshape", device, list(batch), as.double(c(dims[-rank], length(indices))))
    .Call(C_ag_new_tensor, batch, device, settings$dtype, FALSE)
  }
  list(gather = gather, count = dims[[rank]])
}

ag_dataloader <- function(x, y = NULL, batch_size = 32L, shuffle = TRUE, col_major = TRUE) {
  sources <- list(x = sample_source(x, as_flag(col_major), "x"))
  if (!is.null(y)) sources$y <- sample_source(y, col_major, "y")
  n <- sources$x$count
  if (!is.null(y) && sources$y$count != n) {
    refuse("x and y must have the same number of samples, but have %d and %d", n, sources$y$count)
  }
  self <- list2env(list(n = n, batch_size = as_whole(batch_size), shuffle = as_flag(shuffle), order = seq_len(n)),
                   parent = emptyenv())
  rm(x, y)

  self$reset <- function() {
    if (self$shuffle) self$order <- sample.int(n)
    self$pos <- 1L
  }
  self$n_batches <- function() n %/% self$batch_size
  self$has_next <- function() n - self$pos + 1L >= self$batch_size
  self$next_batch <- function() {
    if (!self$has_next()) refuse("No more batches in this epoch: $reset() starts another")
    samples <- self$order[seq.int(self$pos, length.out = self$batch_size)]
    self$pos <- self$pos + self$batch_size
    indices <- .Call(C_ag_indices, samples - 1L, settings$device)
    lapply(sources, function(source) source$gather(indices))
  }
  self$epoch <- function() {
    self$reset()
    lapply(seq_len(self$n_batches()), function(i) self$next_batch())
  }
  if (self$batch_size > n) warning(sprintf("there is no batch of %d in %d samples", self$batch_size, n), call. = FALSE)
  self$reset()
  structure(self, class = "ag_dataloader")
}

print.ag_dataloader <- function(x, ...) {
  print_fields(x, class(x), n = x$n, batch_size = x$batch_size, n_batches = x$n_batches(), shuffle = x$shuffle)
}
