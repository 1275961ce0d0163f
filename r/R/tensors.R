ggml_new_tensor_1d <- function(ctx, type = GGML_TYPE_F32, ne0) .Call(C_bound, "new_tensor_1d", environment())
ggml_new_tensor_2d <- function(ctx, type = GGML_TYPE_F32, ne0, ne1) .Call(C_bound, "new_tensor_2d", environment())
ggml_new_tensor_3d <- function(ctx, type = GGML_TYPE_F32, ne0, ne1, ne2) .Call(C_bound, "new_tensor_3d", environment())
ggml_new_tensor_4d <- function(ctx, type = GGML_TYPE_F32, ne0, ne1, ne2, ne3) {
  .Call(C_bound, "new_tensor_4d", environment())
}
ggml_new_f32 <- function(ctx, value) .Call(C_bound, "new_f32", environment())
ggml_new_i32 <- function(ctx, value) .Call(C_bound, "new_i32", environment())
ggml_dup_tensor <- function(ctx, tensor) .Call(C_bound, "dup_tensor", environment())
ggml_view_tensor <- function(ctx, src) .Call(C_bound, "view_tensor", environment())

ggml_new_tensor <- function(ctx, type = GGML_TYPE_F32, n_dims, ne) {
  if (length(ne) < as_whole(n_dims, 1, 4)) refuse("ne must have at least n_dims elements")
  ne <- c(ne[seq_len(n_dims)], 1, 1, 1)
  ggml_new_tensor_4d(ctx, type, ne[[1L]], ne[[2L]], ne[[3L]], ne[[4L]])
}

# Shape and layout

ggml_tensor_type <- tensor_query("tensor_type")
ggml_tensor_shape <- tensor_query("tensor_shape")
ggml_nelements <- tensor_query("nelements")
ggml_nrows <- tensor_query("nrows")
ggml_nbytes <- tensor_query("nbytes")
ggml_element_size <- tensor_query("element_size")
ggml_n_dims <- tensor_query("n_dims")
ggml_is_contiguous <- tensor_query("is_contiguous")
ggml_is_contiguous_0 <- tensor_query("is_contiguous_0")
ggml_is_contiguous_1 <- tensor_query("is_contiguous_1")
ggml_is_contiguous_2 <- tensor_query("is_contiguous_2")
ggml_is_contiguous_rows <- tensor_query("is_contiguous_rows")
ggml_is_contiguous_channels <- tensor_query("is_contiguous_channels")
ggml_is_contiguously_allocated <- tensor_query("is_contiguously_allocated")
ggml_is_transposed <- tensor_query("is_transposed")
ggml_is_permuted <- tensor_query("is_permuted")
ggml_are_same_shape <- function(a, b) .Call(C_bound, "are_same_shape", environment())
ggml_are_same_stride <- function(a, b) .Call(C_bound, "are_same_stride", environment())
ggml_can_repeat <- function(a, b) .Call(C_bound, "can_repeat", environment())

# ggmlR's tensors have a fifth axis.
ggml_tensor_nb <- function(tensor) {
  strides <- .Call(C_bound, "tensor_nb", environment())
  c(strides, strides[[4L]] * ggml_tensor_shape(tensor)[[4L]])
}

ggml_are_same_layout <- function(a, b) {
  ggml_are_same_shape(a, b) && ggml_are_same_stride(a, b) && ggml_tensor_type(a) == ggml_tensor_type(b)
}

# Names, flags and ops

ggml_get_name <- tensor_query("get_name")
ggml_set_name <- function(tensor, name) .Call(C_bound, "set_name", environment())
ggml_set_input <- tensor_query("set_input")
ggml_set_output <- tensor_query("set_output")
ggml_set_param <- tensor_query("set_param")
ggml_op_desc <- tensor_query("op_desc")
ggml_get_unary_op <- tensor_query("get_unary_op")
ggml_op_name <- function(op) .Call(C_bound, "op_name", environment())
ggml_unary_op_name <- function(op) .Call(C_bound, "unary_op_name", environment())
ggml_mul_mat_set_prec <- function(node, prec) invisible(.Call(C_bound, "mul_mat_set_prec", environment()))
ggml_flash_attn_ext_set_prec <- function(node, prec) invisible(.Call(C_bound, "flash_attn_ext_set_prec", environment()))
ggml_soft_max_add_sinks <- function(node, sinks) invisible(.Call(C_bound, "soft_max_add_sinks", environment()))
ggml_flash_attn_ext_add_sinks <- function(node, sinks) {
  invisible(.Call(C_bound, "flash_attn_ext_add_sinks", environment()))
}
