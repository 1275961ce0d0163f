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
  gather <- function(indices, device) {
    data <<- .Call(C_ag_value, data, device, name) # plain numbers again after readRDS
    batch <- .Call(C_ag_op, "columns", list(data, indices), NULL, device)
    if (rank > 2L) batch <- array_op("reshape", device, list(batch), as.double(c(dims[-rank], length(indices))))
    .Call(C_ag_new_tensor, batch, device, settings$dtype, FALSE)
  }
  list(gather = gather, count = dims[[rank]])
}

# A loader is the frame of the call that made it, so that its functions reach its fields as plain variables.
ag_dataloader <- function(x, y = NULL, batch_size = 32L, shuffle = TRUE, col_major = TRUE) {
  x_source <- sample_source(x, as_flag(col_major), "x")
  y_source <- if (!is.null(y)) sample_source(y, col_major, "y")
  n <- x_source$count
  if (!is.null(y) && y_source$count != n) {
    refuse("x and y must have the same number of samples, but have %d and %d", n, y_source$count)
  }
  batch_size <- as_whole(batch_size)
  if (batch_size > n) warning(sprintf("there is no batch of %d in %d samples", batch_size, n), call. = FALSE)
  shuffle <- as_flag(shuffle)
  order <- seq_len(n)
  pos <- 1L

  self <- environment()
  self$reset <- function() {
    if (shuffle) order <<- sample.int(n)
    pos <<- 1L
  }
  self$n_batches <- function() n %/% batch_size
  has_next <- function() n - pos + 1L >= batch_size
  self$next_batch <- function() {
    if (!has_next()) refuse("No more batches in this epoch: $reset() starts another")
    device <- settings$device
    indices <- .Call(C_ag_indices, order[pos:(pos + batch_size - 1L)] - 1L, device)
    pos <<- pos + batch_size
    batch <- list(x = x_source$gather(indices, device))
    if (!is.null(y_source)) batch$y <- y_source$gather(indices, device)
    batch
  }
  self$epoch <- function() {
    self$reset()
    lapply(seq_len(self$n_batches()), function(i) self$next_batch())
  }
  self$reset()
  structure(self, class = "ag_dataloader")
}

print.ag_dataloader <- function(x, ...) {
  print_fields(x, class(x), n = x$n, batch_size = x$batch_size, n_batches = x$n_batches(), shuffle = x$shuffle)
}
