# A layer is a function of a tensor, or a list or environment with `forward` and perhaps `parameters` or `params`.

part_of <- function(layer, name) if (is.list(layer) || is.environment(layer)) layer[[name]]
is_layer <- function(x) is.function(x) || is.function(part_of(x, "forward"))
layer_name <- function(layer) part_of(layer, "name") %||% class(layer)[[1L]]
layer_params <- function(layer) (part_of(layer, "parameters") %||% part_of(layer, "params") %||% list)()

# Joins what `collect` gives for each layer into one list, with names such as layer2_W.
named_by_layer <- function(layers, collect) {
  parts <- lapply(seq_along(layers), function(i) {
    found <- collect(layers[[i]])
    stats::setNames(found, sprintf("layer%d_%s", i, names(found) %||% seq_along(found)))
  })
  do.call(c, parts) %||% list()
}

ag_sequential <- function(...) {
  layers <- list(...)
  if (length(layers) == 1L && is.list(layers[[1L]]) && !is_layer(layers[[1L]])) layers <- layers[[1L]]
  wrong <- which(!vapply(layers, is_layer, NA))
  if (length(wrong) > 0L) refuse("layer %d is neither a layer nor a function", wrong[[1L]])
  self <- new_layer("ag_sequential", "ag_sequential", layers = layers)
  self$parameters <- function() named_by_layer(self$layers, layer_params)
  self$forward <- function(x) {
    for (layer in self$layers) x <- if (is.function(layer)) layer(x) else layer$forward(x)
    x
  }
  self
}

ag_train <- function(model) UseMethod("ag_train")
ag_eval <- function(model) UseMethod("ag_eval")

# Reaches the layers of a sequence, and those that a user's own list or environment holds.
inner_layers <- function(part) {
  if (is.environment(part) && is_layer(part)) list(part) else if (is.list(part)) unlist(lapply(part, inner_layers))
}

set_mode <- function(model, training, set_part) {
  if (is.environment(model)) model$training <- training
  for (layer in inner_layers(if (is.environment(model)) as.list.environment(model) else model)) {
    if (!identical(layer, model)) set_part(layer)
  }
  invisible(model)
}

ag_train.default <- function(model) set_mode(model, TRUE, ag_train) # nolint: object_name_linter.
ag_eval.default <- function(model) set_mode(model, FALSE, ag_eval) # nolint: object_name_linter.

print.ag_sequential <- function(x, ...) {
  cat(sprintf("ag_sequential (%d layers, %s mode)\n", length(x$layers), if (x$training) "train" else "eval"))
  cat(sprintf("  [%d] %s\n", seq_along(x$layers), vapply(x$layers, layer_name, "")), sep = "")
  invisible(x)
}
