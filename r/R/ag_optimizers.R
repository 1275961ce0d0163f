# An optimizer is the frame of the call that made it, so that its functions reach its fields as plain variables.
as_optimizer <- function(frame, class, step, state_names) {
  frame$params <- distinct_tensors(frame$params)
  frame$step <- step
  frame$zero_grad <- function() invisible(.Call(C_zero_gradients, .subset2(frame, "params")))

  # Steps overwrite the arrays of the state, so the optimizer gives and takes copies.
  state <- new.env(parent = emptyenv())
  frame$state <- state
  copied <- function(arrays) lapply(arrays, function(values) array(values, dim(values)))
  lapply(state_names, function(name) {
    state[[name]] <- lapply(frame$params, function(param) array(0, dim(param)))
    makeActiveBinding(name, function(value) {
      if (missing(value)) copied(state[[name]]) else state[[name]] <- copied(value)
    }, frame)
  })
  structure(frame, class = class)
}

optimizer_sgd <- function(params, lr = 0.01, momentum = 0.0) {
  lr <- as_number(lr, 0)
  momentum <- as_number(momentum, 0)
  state <- NULL
  step <- function(grads) {
    invisible(.Call(C_sgd_step, params, grads, state, c(as_number(lr, 0), as_number(momentum, 0))))
  }
  as_optimizer(environment(), "ag_optimizer_sgd", step, "velocity")
}

optimizer_adam <- function(params, lr = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8) {
  lr <- as_number(lr, 0)
  beta1 <- as_share(beta1)
  beta2 <- as_share(beta2)
  eps <- as_number(eps, 0)
  t <- 0L
  state <- NULL
  step <- function(grads) {
    corrections <- 1 / (1 - c(beta1, beta2)^(t + 1L))
    .Call(C_adam_step, params, grads, state, c(as_number(lr, 0), beta1, beta2, eps, 0, corrections))
    t <<- t + 1L
    invisible(NULL)
  }
  as_optimizer(environment(), "ag_optimizer_adam", step, c("m", "v"))
}

print_fields <- function(x, title, ...) {
  fields <- vapply(list(...), format, "")
  cat(paste(c(title, paste0(names(fields), "=", fields)), collapse = " | "), "\n", sep = "")
  invisible(x)
}

print.ag_optimizer_sgd <- function(x, ...) {
  print_fields(x, "SGD optimizer", lr = x$lr, momentum = x$momentum, params = length(x$params))
}

print.ag_optimizer_adam <- function(x, ...) {
  print_fields(x, "Adam optimizer", lr = x$lr, beta1 = x$beta1, beta2 = x$beta2, step = x$t, params = length(x$params))
}
