ggml_backend_tensor_set_data <- function(tensor, data, offset = 0) {
  invisible(.Call(C_bound, "backend_tensor_set_data", environment()))
}
ggml_backend_tensor_get_data <- function(tensor, offset = 0, n_elements = NULL) {
  .Call(C_bound, "backend_tensor_get_data", environment())
}
ggml_backend_tensor_get_f32_first <- function(tensor) as.double(ggml_backend_tensor_get_data(tensor, 0, 1))
ggml_set_zero <- function(tensor) invisible(.Call(C_bound, "set_zero", environment()))
ggml_tensor_copy <- function(dst, src) invisible(.Call(C_bound, "tensor_copy", environment()))

ggml_backend_tensor_get_and_sync <- function(backend, tensor, offset = 0, size) {
  if (!is.null(backend)) ggml_backend_synchronize(backend)
  .Call(C_bound, "backend_tensor_get_and_sync", environment())
}

# R may change or free a vector once a call is over, so these too are complete on return.
ggml_backend_tensor_get_async <- ggml_backend_tensor_get_and_sync

ggml_backend_tensor_set_async <- function(backend, tensor, data, offset = 0, size = NULL) {
  bytes <- length(data) * if (is.raw(data)) 1 else ggml_type_sizef(ggml_tensor_type(tensor))
  if (!is.null(size) && as_number(size) != bytes) refuse("`data` takes %.0f bytes of the tensor, not `size`", bytes)
  ggml_backend_synchronize(backend)
  ggml_backend_tensor_set_data(tensor, data, offset)
}

ggml_backend_tensor_copy_async <- function(backend_src, backend_dst, src, dst) {
  lapply(list(backend_src, backend_dst), ggml_backend_synchronize)
  ggml_tensor_copy(dst, src)
}

with_type <- function(tensor, type) {
  if (ggml_tensor_type(tensor) != type) {
    refuse("`tensor` must be of type %s, not %s", toupper(ggml_type_name(type)),
           toupper(ggml_type_name(ggml_tensor_type(tensor))))
  }
  tensor
}

set_whole <- function(tensor, data) {
  if (length(data) != ggml_nelements(tensor)) {
    refuse("the length of `data` (%.0f) does not match the tensor's size (%.0f)", length(data), ggml_nelements(tensor))
  }
  if (is.raw(data)) refuse("`data` must be numeric, not raw")
  ggml_backend_tensor_set_data(tensor, data)
}

ggml_set_f32 <- function(tensor, data) set_whole(with_type(tensor, GGML_TYPE_F32), data)
ggml_set_i32 <- function(tensor, data) set_whole(with_type(tensor, GGML_TYPE_I32), data)
ggml_get_f32 <- function(tensor) ggml_backend_tensor_get_data(with_type(tensor, GGML_TYPE_F32))
ggml_get_i32 <- function(tensor) ggml_backend_tensor_get_data(with_type(tensor, GGML_TYPE_I32))

ggml_tensor_set_f32_scalar <- function(tensor, value) {
  ggml_backend_tensor_set_data(tensor, rep(as_number(value), ggml_nelements(tensor)))
}

ggml_set_f32_nd <- function(tensor, i0, i1 = 0, i2 = 0, i3 = 0, value) {
  invisible(.Call(C_bound, "set_element", environment()))
}
ggml_set_i32_nd <- ggml_set_f32_nd

ggml_get_f32_nd <- function(tensor, i0, i1 = 0, i2 = 0, i3 = 0) {
  as.double(.Call(C_bound, "get_element", environment()))
}

ggml_get_i32_nd <- function(tensor, i0, i1 = 0, i2 = 0, i3 = 0) as.integer(ggml_get_f32_nd(tensor, i0, i1, i2, i3))
