with_grad_tape <- function(expr) {
  # A tape inside another adds to it.
  if (!settings$recording) {
    .Call(C_ag_clear_tape)
    settings$recording <- TRUE
    on.exit(settings$recording <- FALSE)
  }
  expr
}

backward <- function(loss) invisible(.Call(C_ag_backward, loss))

# The tensors in a list, at any depth, each of them once.
distinct_tensors <- function(params) {
  if (!is.list(params)) refuse("`params` must be a list of tensors, such as model$parameters() gives")
  params <- unlist(params) %||% list()
  params[!duplicated(vapply(params, function(param) .Call(C_ag_key, param), ""))]
}

gradient_of <- function(param, grads) .Call(C_ag_gradient, param, grads)

clip_grad_norm <- function(params, grads, max_norm) {
  max_norm <- as_number(max_norm, 0)
  params <- Filter(function(param) !is.null(gradient_of(param, grads)), distinct_tensors(params))
  squares <- lapply(params, function(param) {
    array_op("sum", param$device, list(array_op("pow", param$device, list(gradient_of(param, grads)), 2)), 0)
  })
  norm <- sqrt(sum(unlist(.Call(C_ag_compute, squares))))
  if (!is.finite(norm)) refuse("the gradients cannot be clipped, as their norm is %g", norm)
  for (param in if (norm > max_norm) params) {
    grads[[.Call(C_ag_key, param)]] <-
      array_op("affine", param$device, list(gradient_of(param, grads)), c(max_norm / (norm + 1e-6), 0))
  }
  invisible(norm)
}
