new_optimizer <- function(class, params, ...) {
  self <- list2env(list(params = distinct_tensors(params), ...), parent = emptyenv())
  self$zero_grad <- function() {
    for (param in self$params) param$grad <- NULL
    invisible(.Call(C_ag_clear_tape))
  }
  structure(self, class = class)
}

zeros_like <- function(params) lapply(params, function(param) array(0, dim(param)))

# Sets each parameter that has a gradient to what `updated` gives, all in one graph.
update_params <- function(params, grads, updated) {
  values <- vector("list", length(params))
  for (i in seq_along(params)) {
    gradient <- gradient_of(params[[i]], grads)
    if (!is.null(gradient)) values[[i]] <- updated(i, params[[i]], gradient)
  }
  changed <- which(lengths(.Call(C_ag_compute, values)) > 0L)
  if (length(changed) == 0L) warning("`grads` has no gradient for any of the optimizer's parameters", call. = FALSE)
  for (i in changed) assign("data", values[[i]], envir = params[[i]])
  invisible(NULL)
}

optimizer_sgd <- function(params, lr = 0.01, momentum = 0.0) {
  self <- new_optimizer("ag_optimizer_sgd", params, lr = as_number(lr, 0), momentum = as_number(momentum, 0))
  self$velocity <- zeros_like(self$params)
  self$step <- function(grads) {
    lr <- as_number(self$lr, 0)
    update_params(self$params, grads, function(i, param, gradient) {
      if (self$momentum > 0) {
        gradient <- weighted_sum(param$device, self$velocity[[i]], self$momentum, gradient, 1)
        self$velocity[[i]] <- .Call(C_ag_want_soon, gradient)
      }
      weighted_sum(param$device, gradient, -lr, param, 1)
    })
  }
  self
}

# The library overwrites the moments, so `m` and `v` give and take copies.
expose_moments <- function(self, moments, name) {
  copied <- function(arrays) lapply(arrays, function(values) array(values, dim(values)))
  makeActiveBinding(name, function(value) {
    if (missing(value)) copied(moments[[name]]) else moments[[name]] <- copied(value)
  }, self)
}

optimizer_adam <- function(params, lr = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8) {
  self <- new_optimizer("ag_optimizer_adam", params, lr = as_number(lr, 0), beta1 = as_share(beta1),
                        beta2 = as_share(beta2), eps = as_number(eps, 0), t = 0L)
  moments <- list2env(list(m = zeros_like(self$params), v = zeros_like(self$params)))
  expose_moments(self, moments, "m")
  expose_moments(self, moments, "v")
  self$step <- function(grads) {
    betas <- c(self$beta1, self$beta2)
    numbers <- c(as_number(self$lr, 0), betas, self$eps, 0, 1 / (1 - betas^(self$t + 1L)))
    hyperparameters <- .Call(C_ag_value, numbers, "cpu", "lr")
    update_params(self$params, grads, function(i, param, gradient) {
      device <- .subset2(param, "device")
      m <- moments$m[[i]] <- .Call(C_ag_for_overwriting, moments$m[[i]], device)
      v <- moments$v[[i]] <- .Call(C_ag_for_overwriting, moments$v[[i]], device)
      array_op("adam", device, list(param = param, gradient = gradient, m = m, v = v, lr = hyperparameters))
    })
    self$t <- self$t + 1L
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
