new_optimizer <- function(class, params, ...) {
  self <- list2env(list(params = distinct_tensors(params), ...), parent = emptyenv())
  self$zero_grad <- function() {
    cleared <- list(grad = NULL)
    for (param in self$params) list2env(cleared, param)
    invisible(.Call(C_ag_clear_tape))
  }
  structure(self, class = class)
}

# An array of zeros for each parameter, under each name. Steps overwrite them, so the optimizer gives and takes copies.
new_state <- function(self, names) {
  state <- new.env(parent = emptyenv())
  copied <- function(arrays) lapply(arrays, function(values) array(values, dim(values)))
  lapply(names, function(name) {
    state[[name]] <- lapply(self$params, function(param) array(0, dim(param)))
    makeActiveBinding(name, function(value) {
      if (missing(value)) copied(state[[name]]) else state[[name]] <- copied(value)
    }, self)
  })
  state
}

optimizer_sgd <- function(params, lr = 0.01, momentum = 0.0) {
  self <- new_optimizer("ag_optimizer_sgd", params, lr = as_number(lr, 0), momentum = as_number(momentum, 0))
  state <- new_state(self, "velocity")
  self$step <- function(grads) {
    invisible(.Call(C_sgd_step, self$params, grads, state, c(as_number(self$lr, 0), as_number(self$momentum, 0))))
  }
  self
}

optimizer_adam <- function(params, lr = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8) {
  self <- new_optimizer("ag_optimizer_adam", params, lr = as_number(lr, 0), beta1 = as_share(beta1),
                        beta2 = as_share(beta2), eps = as_number(eps, 0), t = 0L)
  state <- new_state(self, c("m", "v"))
  self$step <- function(grads) {
    betas <- c(self$beta1, self$beta2)
    t <- self$t + 1L
    .Call(C_adam_step, self$params, grads, state, c(as_number(self$lr, 0), betas, self$eps, 0, 1 / (1 - betas^t)))
    self$t <- t
    invisible(NULL)
  }
  self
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
