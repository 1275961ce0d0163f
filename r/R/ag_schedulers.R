# `next_rate` takes the scheduler, after its epoch has been counted.
new_scheduler <- function(class, optimizer, next_rate, ...) {
  if (!is.environment(optimizer) || !is.numeric(optimizer$lr)) refuse("`optimizer` must be an optimizer")
  force(next_rate)
  self <- list2env(list(optimizer = optimizer, last_epoch = 0L, ...), parent = emptyenv())
  self$get_lr <- function() optimizer$lr
  self$step <- function() {
    self$last_epoch <- self$last_epoch + 1L
    optimizer$lr <- next_rate(self)
  }
  structure(self, class = class)
}

lr_scheduler_step <- function(optimizer, step_size, gamma = 0.1) {
  decayed <- function(self) self$get_lr() * if (self$last_epoch %% self$step_size == 0L) self$gamma else 1
  new_scheduler("lr_scheduler_step", optimizer, decayed, step_size = as_whole(step_size), gamma = as_number(gamma, 0))
}

lr_scheduler_cosine <- function(optimizer, T_max, lr_min = 0, restart = FALSE) { # nolint: object_name_linter.
  annealed <- function(self) {
    done <- if (self$restart) (self$last_epoch - 1L) %% self$T_max else min(self$last_epoch, self$T_max) - 1L
    self$lr_min + (self$lr_max - self$lr_min) * (1 + cospi(done / self$T_max)) / 2
  }
  new_scheduler("lr_scheduler_cosine", optimizer, annealed, T_max = as_whole(T_max), lr_min = as_number(lr_min, 0),
                lr_max = optimizer$lr, restart = as_flag(restart))
}

print.lr_scheduler_step <- function(x, ...) {
  print_fields(x, class(x), step_size = x$step_size, gamma = x$gamma, epoch = x$last_epoch, lr = x$get_lr())
}

print.lr_scheduler_cosine <- function(x, ...) {
  print_fields(x, class(x), T_max = x$T_max, lr_max = x$lr_max, lr_min = x$lr_min, epoch = x$last_epoch,
               lr = x$get_lr())
}
