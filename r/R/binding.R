# Most functions hand their frame to the C function of their name, which checks each argument and names it in errors.

unary_op <- function(name) {
  force(name)
  function(ctx, a) .Call(C_bound, name, environment())
}

binary_op <- function(name) {
  force(name)
  function(ctx, a, b) .Call(C_bound, name, environment())
}

tensor_query <- function(name) {
  force(name)
  function(tensor) .Call(C_bound, name, environment())
}

# Calls one with the given arguments in place of a frame. Its errors do not show this call, which the user never made.
call_library <- function(.name, ...) {
  frame <- list2env(list(...), parent = emptyenv())
  withCallingHandlers(.Call(C_bound, .name, frame), error = function(e) refuse("%s", conditionMessage(e)))
}

.onLoad <- function(libname, pkgname) .Call(C_ag_start, settings) # nolint: object_name_linter.
