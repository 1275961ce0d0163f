# Tensors are made in C (src/autograd.c), which also reads these settings.
settings <- list2env(list(device = "cpu", dtype = "f32", precision = "default", recording = FALSE))

replace_setting <- function(name, value) {
  old <- settings[[name]]
  settings[[name]] <- value
  invisible(old)
}

ag_default_device <- function() settings$device
ag_default_dtype <- function() settings$dtype

ag_device <- function(device) {
  if (missing(device)) return(settings$device)
  device <- match.arg(device, c("cpu", "gpu"))
  .Call(C_bound, "open_device", environment())
  replace_setting("device", device)
}

ag_dtype <- function(dtype) {
  if (missing(dtype)) return(settings$dtype)
  replace_setting("dtype", match.arg(dtype, c("f32", "f16", "bf16")))
}

ag_matmul_precision <- function(precision = NULL) {
  if (is.null(precision)) return(settings$precision)
  replace_setting("precision", match.arg(precision, c("default", "f32")))
}

is_tensor <- function(x) is.environment(x) && identical(oldClass(x), "ag_tensor")

as_tensor_data <- function(data) if (is.data.frame(data)) as_numeric_matrix(data) else data

ag_tensor <- function(data, device = ag_default_device(), dtype = ag_default_dtype()) {
  .Call(C_ag_new_tensor, as_tensor_data(data), device, dtype, FALSE)
}

ag_param <- function(data, device = ag_default_device(), dtype = ag_default_dtype()) {
  .Call(C_ag_new_tensor, as_tensor_data(data), device, dtype, TRUE)
}

ag_to_device <- function(tensor, device) {
  if (!is_tensor(tensor)) refuse("`tensor` must be an ag_tensor")
  device <- match.arg(device, c("cpu", "gpu"))
  if (device == tensor$device) return(tensor)
  if (!settings$recording) return(.Call(C_ag_new_tensor, tensor$data, device, tensor$dtype, tensor$requires_grad))
  .Call(C_bound, "open_device", environment())
  # As an op, the move lets a gradient through.
  moved <- ag_scale(tensor, 1)
  moved$device <- device
  moved
}

# Applies a recipe (src/recipe.c) that no tape sees, and gives a lazy array.
array_op <- function(name, device, inputs, params = NULL) .Call(C_ag_op, name, inputs, params, device)
