# `param_names` are those of the fields that hold parameters. The caller adds `forward`.
new_layer <- function(class, name, param_names = character(), ...) {
  force(param_names)
  self <- list2env(list(name = name, training = TRUE, ...), parent = emptyenv())
  self$parameters <- function() if (length(param_names) > 0L) mget(param_names, self) else list()
  structure(self, class = c(class, "ag_layer"))
}

uniform_param <- function(dims, limit) ag_param(array(stats::runif(prod(dims), -limit, limit), dims))
glorot_param <- function(dims, fans) uniform_param(dims, sqrt(6 / fans))
column_param <- function(value, rows) ag_param(matrix(value, rows, 1L))

activation_named <- function(activation) {
  if (is.null(activation)) return(identity)
  switch(as_choice(activation, c("none", "linear", "relu", "gelu", "sigmoid", "tanh", "softmax")),
    relu = ag_relu, gelu = ag_gelu, sigmoid = ag_sigmoid, tanh = ag_tanh, softmax = ag_softmax, identity
  )
}

ag_linear <- function(in_features, out_features, activation = NULL) {
  activate <- activation_named(activation)
  W <- glorot_param(c(as_whole(out_features), as_whole(in_features)), in_features + out_features)
  b <- column_param(0, out_features)
  forward <- function(x) activate(.Call(C_ag_op, "matmul", list(W = W, x = x, b = b), c(0, 0), NULL))
  list(W = W, b = b, forward = forward, params = function() list(W = W, b = b),
       name = sprintf("linear(%d, %d)", in_features, out_features))
}

ag_conv2d_layer <- function(in_channels, out_channels, kernel_size = 3L, stride = 1L, padding = 0L, dilation = 1L,
                            activation = NULL) {
  activate <- activation_named(activation)
  dims <- c(as_pair(kernel_size), as_whole(in_channels), as_whole(out_channels))
  self <- new_layer("ag_conv2d_layer", sprintf("conv2d(%s)", paste(dims, collapse = "x")), c("W", "b"),
                    stride = as_pair(stride), padding = as_pair(padding, 0), dilation = as_pair(dilation),
                    W = glorot_param(dims, prod(dims[1:2]) * sum(dims[3:4])), b = column_param(0, out_channels))
  self$forward <- function(x) activate(ag_conv2d(x, self$W, self$b, self$stride, self$padding, self$dilation))
  self
}

dropout_mask <- function(dims, rate) .Call(C_dropout_mask, as.integer(dims), rate)

ag_dropout <- function(rate) {
  self <- new_layer("ag_dropout", sprintf("dropout(%g)", as_share(rate)), rate = as_share(rate))
  self$forward <- function(x) if (self$training && self$rate > 0) ag_mul(x, dropout_mask(shape_of(x), self$rate)) else x
  self
}

# The features of a matrix are its rows, and those of images their channels. A value for each is one column.
is_images <- function(x) length(dim(x)) > 2L
along_features <- function(column, x) {
  if (is_images(x)) ag_reshape(if (is_tensor(column)) column else ag_tensor(column, x$device), 1, 1, -1) else column
}

track_statistics <- function(self, x) {
  op <- function(name, ..., params = NULL) array_op(name, self$gamma$device, list(...), params)
  means <- function(values) op(if (is_images(x)) "channel_means" else "mean", values, params = 1)
  blended <- function(old, new) {
    .Call(C_ag_want_soon, op("add_scaled", old, op("sub", new, old), params = self$momentum))
  }
  center <- means(x)
  self$running_mean <- blended(self$running_mean, center)
  self$running_var <- blended(self$running_var, means(op("pow", op("sub", x, along_features(center, x)), params = 2)))
}

normalize_features <- function(self, x) {
  count <- dim(x)[[if (is_images(x)) 3L else 1L]]
  if (count != self$num_features) refuse("`x` has %d features, but the layer has %d", count, self$num_features)
  gain <- self$gamma
  if (self$training) {
    track_statistics(self, x)
    x <- .Call(C_ag_op, if (is_images(x)) "standardize_channels" else "standardize_rows", list(x), self$eps, NULL)
  } else {
    x <- ag_sub(x, along_features(self$running_mean, x))
    gain <- gain / sqrt(ag_tensor(self$running_var, x$device) + self$eps)
  }
  ag_add(ag_mul(x, along_features(gain, x)), along_features(self$beta, x))
}

ag_batch_norm <- function(num_features, eps = 1e-5, momentum = 0.1) {
  n <- as_whole(num_features)
  self <- new_layer("ag_batch_norm", sprintf("batch_norm(%d)", n), c("gamma", "beta"), num_features = n,
                    eps = as_number(eps, 0), momentum = as_number(momentum, 0, 1), gamma = column_param(1, n),
                    beta = column_param(0, n), running_mean = matrix(0, n), running_var = matrix(1, n))
  self$gamma$normalizer <- self # how ag_save_model finds the running statistics, wherever a model keeps this layer
  self$forward <- function(x) normalize_features(self, if (is_tensor(x)) x else ag_tensor(x, self$gamma$device))
  self
}

ag_embedding <- function(vocab_size, dim) {
  dims <- c(as_whole(dim), as_whole(vocab_size))
  self <- new_layer("ag_embedding", sprintf("embedding(%d, %d)", vocab_size, dim), "weight", dim = dims[[1L]],
                    vocab_size = dims[[2L]], weight = uniform_param(dims, 1 / sqrt(vocab_size)))
  self$forward <- function(idx) pick_columns(self$weight, as_indices(idx, self$vocab_size))
  self
}

ag_multihead_attention <- function(d_model, n_heads, dropout = 0.0, bias = TRUE) {
  d_model <- as_whole(d_model)
  if (d_model %% as_whole(n_heads) != 0L) refuse("`d_model` (%d) is no multiple of `n_heads` (%d)", d_model, n_heads)
  projections <- c("W_q", "W_k", "W_v", "W_o")
  width <- d_model %/% as.integer(n_heads)
  self <- new_layer("ag_multihead_attention", sprintf("multihead_attention(d=%d, h=%d)", d_model, n_heads),
                    c(projections, if (as_flag(bias)) "b_o"), d_model = d_model, n_heads = as.integer(n_heads),
                    d_k = width, d_v = width, scale = 1 / sqrt(width), dropout = as_share(dropout),
                    b_o = if (bias) column_param(0, d_model))
  for (name in projections) self[[name]] <- glorot_param(c(d_model, d_model), 2 * d_model)

  self$forward <- function(q, k = q, v = k, causal_mask = FALSE) {
    inputs <- list(q = ag_matmul(self$W_q, q), k = ag_matmul(self$W_k, k), v = ag_matmul(self$W_v, v))
    if (self$training && self$dropout > 0) {
      inputs$mask <- dropout_mask(c(ncol(inputs$k), ncol(inputs$q), self$n_heads), self$dropout)
    }
    mixed <- .Call(C_ag_op, "attention", inputs, c(self$n_heads, as_flag(causal_mask), self$scale), NULL)
    if (bias) ag_add(ag_matmul(self$W_o, mixed), self$b_o) else ag_matmul(self$W_o, mixed)
  }
  self
}

print.ag_layer <- function(x, ...) {
  cat(layer_name(x), "\n", sep = "")
  invisible(x)
}
