# Each op names a recipe in src/recipe.c. The names of its inputs appear in errors.

ag_matmul <- function(A, B) .Call(C_ag_op, "matmul", list(A = A, B = B), c(0, 0), NULL)
ag_add <- function(A, B) .Call(C_ag_op, "add", list(A = A, B = B), NULL, NULL)
ag_sub <- function(A, B) .Call(C_ag_op, "sub", list(A = A, B = B), NULL, NULL)
ag_mul <- function(A, B) .Call(C_ag_op, "mul", list(A = A, B = B), NULL, NULL)
ag_div <- function(A, B) .Call(C_ag_op, "div", list(A = A, B = B), NULL, NULL)
ag_scale <- function(x, scalar) .Call(C_ag_op, "affine", list(x), c(as_number(scalar), 0), NULL)
ag_pow <- function(x, p) .Call(C_ag_op, "pow", list(x), as_number(p, -2^24, 2^24), NULL)
ag_clamp <- function(x, lo = -Inf, hi = Inf) .Call(C_ag_op, "clamp", list(x), c(as_number(lo), as_number(hi, lo)), NULL)
ag_exp <- function(x) .Call(C_ag_op, "exp", list(x), NULL, NULL)
ag_log <- function(x) .Call(C_ag_op, "log", list(x), NULL, NULL)
ag_relu <- function(x) .Call(C_ag_op, "relu", list(x), NULL, NULL)
ag_gelu <- function(x) .Call(C_ag_op, "gelu", list(x), NULL, NULL)
ag_sigmoid <- function(x) .Call(C_ag_op, "sigmoid", list(x), NULL, NULL)
ag_tanh <- function(x) .Call(C_ag_op, "tanh", list(x), NULL, NULL)
ag_softmax <- function(x) .Call(C_ag_op, "softmax", list(x), NULL, NULL)

# Shapes

shape_of <- function(x) {
  if (is.environment(x)) x <- .subset2(x, "data")
  dims <- dim(x)
  if (is.null(dims)) c(length(x), 1L) else dims
}

kept_axis <- function(dim) if (is.null(dim)) 0 else as.double(as_whole(dim, 1, 2))
ag_sum <- function(x, dim = NULL, keepdim = FALSE) .Call(C_ag_op, "sum", list(x), kept_axis(dim), NULL)
ag_mean <- function(x, dim = NULL, keepdim = FALSE) .Call(C_ag_op, "mean", list(x), kept_axis(dim), NULL)
ag_transpose <- function(x) .Call(C_ag_op, "transpose", list(x), NULL, NULL)

ag_reshape <- function(x, nrow, ncol, ...) {
  dims <- as.double(vapply(c(nrow, ncol, ...), as_whole, 0L, least = -1, name = "nrow` and `ncol"))
  total <- prod(shape_of(x))
  if (sum(dims == -1) == 1L) dims[dims == -1] <- floor(total / -prod(dims))
  if (length(dims) > 4L || !isTRUE(all(dims >= 0) && prod(dims) == total)) {
    refuse("%.0f values cannot take the shape %s", total, paste(c(nrow, ncol, ...), collapse = " x "))
  }
  .Call(C_ag_op, "reshape", list(x), dims, NULL)
}

ag_flatten <- function(x) {
  dims <- shape_of(x)
  ag_reshape(x, -1, if (length(dims) == 3L) 1 else dims[[length(dims)]])
}

# `columns` count from 0.
pick_columns <- function(x, columns) {
  .Call(C_ag_op, "columns", list(x, .Call(C_ag_indices, columns, x$device)), NULL, NULL)
}

# Images

ag_conv2d <- function(x, kernel, bias = NULL, stride = 1L, padding = 0L, dilation = 1L) {
  inputs <- c(list(x = x, kernel = kernel), if (!is.null(bias)) list(bias = bias))
  .Call(C_ag_op, "conv2d", inputs, as.double(c(as_pair(stride), as_pair(padding, 0), as_pair(dilation))), NULL)
}

pool_params <- function(op, size, stride, padding) as.double(c(op, as_pair(size), as_pair(stride), as_pair(padding, 0)))

ag_max_pool2d <- function(x, size = 2L, stride = size, padding = 0L) {
  .Call(C_ag_op, "pool2d", list(x), pool_params(GGML_OP_POOL_MAX, size, stride, padding), NULL)
}

ag_avg_pool2d <- function(x, size = 2L, stride = size, padding = 0L) {
  .Call(C_ag_op, "pool2d", list(x), pool_params(GGML_OP_POOL_AVG, size, stride, padding), NULL)
}

# Losses

# A target without dimensions takes those of the prediction.
shaped_target <- function(target, pred) {
  if (is.null(dim(target)) && length(target) %in% c(1, prod(shape_of(pred)))) array(target, shape_of(pred)) else target
}

ag_mse_loss <- function(pred, target) {
  .Call(C_ag_op, "mse_loss", list(pred = pred, target = shaped_target(target, pred)), NULL, NULL)
}

ag_cross_entropy_loss <- function(pred, target) {
  .Call(C_ag_op, "cross_entropy", list(pred = pred, target = shaped_target(target, pred)), NULL, NULL)
}

# Whole numbers from 0 to count - 1.
as_indices <- function(x, count, name = deparse(substitute(x))) {
  if (!is.numeric(x) && !is_tensor(x)) refuse("`%s` must be numeric, not of class %s", name, class(x)[[1L]])
  indices <- as.double(x)
  wrong <- which(is.na(indices) | indices < 0 | indices >= count | indices != floor(indices))
  if (length(wrong) > 0L) {
    refuse("element %d of `%s` is %g, but indices are whole numbers from 0 to %d", wrong[[1L]], name,
           indices[[wrong[[1L]]]], count - 1L)
  }
  indices
}

ag_softmax_cross_entropy_loss <- function(logits, target) {
  dims <- shape_of(logits)
  if (prod(shape_of(target)) == dims[[2L]] && dims[[1L]] > 1L && length(dims) == 2L) {
    classes <- as_indices(if (is.factor(target)) as.integer(target) - 1L else target, dims[[1L]], "target")
    target <- array(0, dims)
    target[classes + seq.int(1, by = dims[[1L]], length.out = dims[[2L]])] <- 1
  }
  .Call(C_ag_op, "softmax_cross_entropy", list(logits = logits, target = target), NULL, NULL)
}
