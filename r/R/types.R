ggml_type_name <- function(type) .Call(C_bound, "type_name", environment())
ggml_type_size <- function(type) .Call(C_bound, "type_size", environment())
ggml_blck_size <- function(type) .Call(C_bound, "blck_size", environment())
ggml_type_sizef <- function(type) ggml_type_size(type) / ggml_blck_size(type)
ggml_is_quantized <- function(type) .Call(C_bound, "is_quantized", environment())
ggml_ftype_to_ggml_type <- function(ftype) .Call(C_bound, "ftype_to_ggml_type", environment())
ggml_quantize_chunk <- function(type, src, nrows, n_per_row) .Call(C_bound, "quantize_chunk", environment())

# No type that Lathe writes needs tables or an importance matrix.
ggml_quantize_init <- function(type) invisible(NULL)
ggml_quantize_free <- function() invisible(NULL)
ggml_quantize_requires_imatrix <- function(type) .Call(C_bound, "quantize_requires_imatrix", environment())
