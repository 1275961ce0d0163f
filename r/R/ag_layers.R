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

dropout_mask <- function(dims, rate) array((stats::runif(prod(dims)) > rate) / (1 - rate), dims)

ag_dropout <- function(rate) {
  self <- new_layer("ag_dropout", sprintf("dropout(%g)", as_share(rate)), rate = as_share(rate))
  self$forward <- function(x) if (self$training && self$rate > 0) ag_mul(x, dropout_mask(shape_of(x), self$rate)) else x
  self
}

track_statistics <- function(self, x) {
  device <- self$gamma$device
  mean <- array_op("mean", device, list(x), 1)
  squares <- array_op("pow", device, list(array_op("sub", device, list(x, mean))), 2)
  blended <- function(old, new) {
    change <- array_op("sub", device, list(new, old))
    .Call(C_ag_want_soon, array_op("add_scaled", device, list(old, change), self$momentum))
  }
  self$running_mean <- blended(self$running_mean, mean)
  self$running_var <- blended(self$running_var, array_op("mean", device, list(squares), 1))
}

normalize_features <- function(self, x) {
  if (nrow(x) != self$num_features) refuse("`x` has %d features, but the layer has %d", nrow(x), self$num_features)
  if (self$training) {
    track_statistics(self, x)
    standard <- .Call(C_ag_op, "standardize_rows", list(x), self$eps, NULL)
  } else {
    standard <- (x - self$running_mean) / sqrt(ag_tensor(self$running_var, x$device) + self$eps)
  }
  standard * self$gamma + self$beta
}

ag_batch_norm <- function(num_features, eps = 1e-5, momentum = 0.1) {
  n <- as_whole(num_features)
  self <- new_layer("ag_batch_norm", sprintf("batch_norm(%d)", n), c("gamma", "beta"), num_features = n,
                    eps = as_number(eps, 0), momentum = as_number(momentum, 0, 1), gamma = column_param(1, n),
                    beta = column_param(0, n), running_mean = matrix(0, n), running_var = matrix(1, n))
  self$forward <- function(x) {
    if (!is_tensor(x)) x <- ag_tensor(x, self$gamma$device)
    if (length(dim(x)) == 2L) return(normalize_features(self, x))
    # The features of images are their channels.
    channels_first <- aperm(x, c(3L, seq_along(dim(x))[-3L]))
    normalized <- normalize_features(self, ag_reshape(channels_first, dim(x)[[3L]], -1))
    aperm(ag_reshape(normalized, dim(channels_first), NULL), c(2L, 3L, 1L, 4L)[seq_along(dim(x))])
  }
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
