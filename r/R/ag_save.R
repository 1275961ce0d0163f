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

model_buffers <- function(model) named_by_layer(part_of(model, "layers") %||% list(model), buffer_places)

require_model <- function(model, subject) {
  if (is.function(model) || !is_layer(model)) refuse("%s an ag_sequential or a layer", subject)
}

ag_save_model <- function(model, path, model_fn = NULL) {
  require_model(model, "`model` must be")
  if (!is.null(model_fn) && !is.function(model_fn)) refuse("`model_fn` must be a function or NULL")
  params <- layer_params(model)
  state <- list(format = saved_format, version = 1L, parameters = lapply(params, as.array),
                param_dtypes = vapply(params, function(param) param$dtype, ""),
                buffers = lapply(model_buffers(model), function(place) place$layer[[place$name]]), model_fn = model_fn,
                R_version = getRversion(), created = Sys.time())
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

  params <- layer_params(model)
  buffers <- model_buffers(model)
  require_same_names(c(names(params), names(buffers)), c(names(state$parameters), names(state$buffers)))
  for (name in names(params)) {
    saved <- state$parameters[[name]]
    if (!identical(dim(saved), dim(params[[name]]))) {
      refuse("shape mismatch for '%s': %s in the model, %s in the file", name,
             paste(dim(params[[name]]), collapse = "x"), paste(dim(saved), collapse = "x"))
    }
    list2env(list(data = saved, dtype = state$param_dtypes[[name]]), params[[name]])
  }
  for (name in names(buffers)) assign(buffers[[name]]$name, state$buffers[[name]], envir = buffers[[name]]$layer)
  ag_eval(model)
  model
}
