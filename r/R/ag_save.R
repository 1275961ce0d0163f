# The file's fields are ggmlR's, so that either package reads the other's.
saved_format <- "ggmlR.ag_state"

# For each running statistic in the model, its layer and its name there.
buffer_places <- function(layer) {
  if (inherits(layer, "ag_batch_norm")) {
    sapply(c("running_mean", "running_var"), function(name) list(layer = layer, name = name), simplify = FALSE)
  } else {
    named_by_layer(part_of(layer, "layers"), buffer_places)
  }
}

# A model may list its parameters without names, under the same name twice, or in nested lists.
with_distinct_names <- function(items) {
  given <- names(items) %||% character(length(items))
  stats::setNames(items, make.unique(replace(given, !nzchar(given), which(!nzchar(given)))))
}

model_params <- function(model) with_distinct_names(unlist(layer_params(model)) %||% list())

# Those of the layers in sequence, under ggmlR's names, and then those that only a parameter leads to.
model_buffers <- function(model, params) {
  places <- named_by_layer(part_of(model, "layers") %||% list(model), buffer_places)
  for (name in names(params)) {
    layer <- params[[name]]$normalizer
    if (!is.null(layer) && !any(vapply(places, function(place) identical(place$layer, layer), NA))) {
      found <- buffer_places(layer)
      places[paste(name, names(found), sep = "_")] <- found
    }
  }
  places
}

require_model <- function(model, subject) {
  if (is.function(model) || !is_layer(model) || is.null(part_of(model, "parameters") %||% part_of(model, "params"))) {
    refuse("%s an ag_sequential, or a layer with forward() and parameters()", subject)
  }
}

ag_save_model <- function(model, path, model_fn = NULL) {
  require_model(model, "`model` must be")
  if (!is.null(model_fn) && !is.function(model_fn)) refuse("`model_fn` must be a function or NULL")
  params <- model_params(model)
  state <- list(format = saved_format, version = 1L, parameters = lapply(params, as.array),
                param_dtypes = vapply(params, function(param) param$dtype, ""),
                buffers = lapply(model_buffers(model, params), function(place) place$layer[[place$name]]),
                model_fn = model_fn, R_version = getRversion(), created = Sys.time())
  # A write that fails must not cost the earlier file.
  draft <- tempfile("model", dirname(path))
  on.exit(unlink(draft))
  if (!dir.exists(dirname(path))) refuse("there is no folder '%s'", dirname(path))
  saveRDS(structure(state, class = "ggmlR_ag_state"), draft)
  if (!file.rename(draft, path)) refuse("cannot write '%s'", path)
  invisible(path)
}

require_same_names <- function(in_model, in_file) {
  if (!setequal(in_model, in_file)) {
    refuse("parameter mismatch: only the model has {%s}, and only the file has {%s}",
           toString(setdiff(in_model, in_file)), toString(setdiff(in_file, in_model)))
  }
}

ag_load_model <- function(path, model_fn = NULL, device = NULL) {
  state <- readRDS(path)
  if (!is.list(state) || !identical(state[["format"]], saved_format) || !identical(state[["version"]], 1L)) {
    refuse("'%s' is not an ag_state container of version 1, as ag_save_model() writes", path)
  }
  model_fn <- model_fn %||% state[["model_fn"]]
  if (!is.function(model_fn)) refuse("the file has no `model_fn`: give the function that builds the model")
  if (!is.null(device)) {
    old_device <- ag_device(device)
    on.exit(ag_device(old_device))
  }
  model <- model_fn()
  require_model(model, "`model_fn` must return")

  params <- model_params(model)
  buffers <- model_buffers(model, params)
  arrays <- with_distinct_names(state$parameters)
  require_same_names(c(names(params), intersect(names(buffers), names(state$buffers))),
                     c(names(arrays), names(state$buffers)))
  for (i in seq_along(arrays)) {
    param <- params[[names(arrays)[[i]]]]
    if (!identical(dim(arrays[[i]]), dim(param))) {
      refuse("shape mismatch for '%s': %s in the model, %s in the file", names(arrays)[[i]],
             paste(dim(param), collapse = "x"), paste(dim(arrays[[i]]), collapse = "x"))
    }
    list2env(list(data = arrays[[i]], dtype = state$param_dtypes[[i]]), param)
  }
  for (name in names(state$buffers)) assign(buffers[[name]]$name, state$buffers[[name]], envir = buffers[[name]]$layer)
  absent <- setdiff(names(buffers), names(state$buffers))
  if (length(absent) > 0L) warning("the file lacks the running statistics ", toString(absent), call. = FALSE)
  ag_eval(model)
  model
}
