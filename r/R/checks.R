# Checks of the arguments that R code uses itself. Each returns the value, and names the argument in its error.

`%||%` <- function(a, b) if (is.null(a)) b else a

refuse <- function(...) stop(sprintf(...), call. = FALSE)

as_number <- function(x, least = -Inf, most = Inf, name = deparse(substitute(x))) {
  if (!is.numeric(x) || length(x) != 1L || is.na(x)) refuse("`%s` must be a single number", name)
  if (x < least) refuse("`%s` must be at least %.10g, not %.10g", name, least, x)
  if (x > most) refuse("`%s` must be at most %.10g, not %.10g", name, most, x)
  as.double(x)
}

as_whole <- function(x, least = 1, most = .Machine$integer.max, name = deparse(substitute(x))) {
  if (as_number(x, least, most, name) != round(x)) refuse("`%s` must be a whole number, not %g", name, x)
  as.integer(x)
}

# From 0 up to, but not including, 1.
as_share <- function(x, name = deparse(substitute(x))) {
  if (as_number(x, 0, 1, name) == 1) refuse("`%s` must be less than 1", name)
  as.double(x)
}

as_flag <- function(x, name = deparse(substitute(x))) {
  if (!isTRUE(x) && !isFALSE(x)) refuse("`%s` must be TRUE or FALSE", name)
  x
}

as_choice <- function(x, choices, name = deparse(substitute(x))) {
  chosen <- if (is.character(x) && length(x) == 1L) choices[pmatch(x, choices)] else NA
  if (is.na(chosen)) refuse("`%s` should be one of %s", name, toString(dQuote(choices, FALSE)))
  chosen
}

# One whole number for both axes of an image, or one for each.
as_pair <- function(x, least = 1, name = deparse(substitute(x))) {
  if (!is.numeric(x) || !length(x) %in% 1:2) refuse("`%s` must be one or two numbers", name)
  vapply(rep_len(x, 2L), as_whole, 0L, least = least, name = name)
}

is_numbers <- function(x) is.numeric(x) || is.logical(x)

as_numeric_matrix <- function(x, name = deparse(substitute(x))) {
  if (is.matrix(x) && !is.object(x) && is_numbers(x)) x else coerced_matrix(x, name)
}

coerced_matrix <- function(x, name) {
  if (any(vapply(if (is.data.frame(x)) x else list(x), inherits, NA, "integer64"))) {
    refuse("`%s` holds numbers of class integer64: convert them with as.numeric()", name)
  }
  if (is.data.frame(x)) {
    other <- names(x)[!vapply(x, is_numbers, NA)]
    if (length(other) > 0L) refuse("column `%s` of `%s` is not numeric", other[[1L]], name)
  }
  if (inherits(x, c("NULL", "factor", "dist")) || length(dim(x)) > 2L) {
    refuse("`%s` must be a numeric matrix, data frame or vector, not of class %s", name, class(x)[[1L]])
  }
  x <- as.matrix(x)
  if (!is_numbers(x)) refuse("`%s` must be numeric, not %s", name, typeof(x))
  x
}

# "auto" takes a GPU only for work, in multiply-adds, that outweighs opening it and copying to it.
chosen_device <- function(device, work) {
  device <- as_choice(device, c("auto", "cpu", "gpu"))
  if (device != "auto") device else if (work >= 1e10 && call_library("has_fast_gpu")) "gpu" else "cpu"
}
