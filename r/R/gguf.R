gguf_load <- function(path, meta_only = FALSE) {
  path <- normalizePath(path, mustWork = TRUE)
  x <- .Call(C_bound, "gguf_load", environment())
  structure(list(ptr = x, path = path, version = call_library("gguf_version", x = x),
                 n_tensors = length(call_library("gguf_tensor_names", x = x)), n_kv = call_library("gguf_n_kv", x = x),
                 meta_only = as.logical(meta_only)),
            class = "gguf")
}

file_of <- function(x) if (inherits(x, "gguf")) x$ptr else refuse("Expected a gguf object from gguf_load()")

gguf_metadata <- function(x) call_library("gguf_metadata", x = file_of(x))
gguf_tensor_names <- function(x) call_library("gguf_tensor_names", x = file_of(x))
gguf_tensor_info <- function(x, name) call_library("gguf_tensor_info", x = file_of(x), name = name)
gguf_free <- function(x) invisible(call_library("gguf_free", x = file_of(x)))

gguf_tensor_data <- function(x, name) {
  shape <- gguf_tensor_info(x, name)$shape
  if (x$meta_only) refuse("with meta_only=TRUE, tensor data not available: use gguf_load(path, meta_only=FALSE)")
  values <- call_library("gguf_tensor_data", x = file_of(x), name = name)
  dim(values) <- shape
  values
}

print.gguf <- function(x, ...) {
  cat(sprintf("GGUF file: %s\n  version %d, %d tensors, %d keys%s\n", basename(x$path), x$version, x$n_tensors, x$n_kv,
              if (x$meta_only) ", meta_only" else ""))
  invisible(x)
}
