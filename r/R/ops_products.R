# Products

ggml_mul_mat <- binary_op("mul_mat")
ggml_out_prod <- binary_op("out_prod")
ggml_mul_mat_id <- function(ctx, as, b, ids) .Call(C_bound, "mul_mat_id", environment())
ggml_add_id <- function(ctx, a, b, ids) .Call(C_bound, "add_id", environment())

# Convolutions

ggml_conv_2d <- function(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L) {
  .Call(C_bound, "conv_2d", environment())
}
ggml_conv_2d_direct <- function(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L) {
  .Call(C_bound, "conv_2d_direct", environment())
}
ggml_conv_2d_sk_p0 <- binary_op("conv_2d_sk_p0")
ggml_conv_2d_s1_ph <- binary_op("conv_2d_s1_ph")
ggml_conv_1d <- function(ctx, a, b, s0 = 1L, p0 = 0L, d0 = 1L) .Call(C_bound, "conv_1d", environment())
ggml_conv_1d_ph <- function(ctx, a, b, s, d) .Call(C_bound, "conv_1d_ph", environment())
ggml_im2col <- function(ctx, a, b, s0, s1, p0, p1, d0, d1, is_2D = TRUE, # nolint: object_name_linter.
                        dst_type = GGML_TYPE_F16) {
  .Call(C_bound, "im2col", environment())
}
ggml_conv_2d_dw <- function(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L) {
  .Call(C_bound, "conv_2d_dw", environment())
}
ggml_conv_2d_dw_direct <- function(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L) {
  .Call(C_bound, "conv_2d_dw_direct", environment())
}
ggml_conv_1d_dw <- function(ctx, a, b, s0 = 1L, p0 = 0L, d0 = 1L) .Call(C_bound, "conv_1d_dw", environment())
ggml_conv_1d_dw_ph <- function(ctx, a, b, s0, d0) .Call(C_bound, "conv_1d_dw_ph", environment())
ggml_ssm_conv <- function(ctx, sx, c) .Call(C_bound, "ssm_conv", environment())
ggml_conv_transpose_1d <- function(ctx, a, b, s0 = 1L, p0 = 0L, d0 = 1L) {
  .Call(C_bound, "conv_transpose_1d", environment())
}
ggml_conv_transpose_2d_p0 <- function(ctx, a, b, stride = 1L) .Call(C_bound, "conv_transpose_2d_p0", environment())
ggml_conv_3d <- function(ctx, a, b, IC, s0, s1, s2, p0, p1, p2, d0, d1, d2) .Call(C_bound, "conv_3d", environment())
ggml_conv_3d_direct <- function(ctx, a, b, s0, s1, s2, p0, p1, p2, d0, d1, d2, n_channels, n_batch, n_channels_out) {
  .Call(C_bound, "conv_3d_direct", environment())
}
ggml_im2col_3d <- function(ctx, a, b, IC, s0, s1, s2, p0, p1, p2, d0, d1, d2, dst_type) {
  .Call(C_bound, "im2col_3d", environment())
}

# Pooling

ggml_pool_1d <- function(ctx, a, op, k0, s0 = k0, p0 = 0L) .Call(C_bound, "pool_1d", environment())
ggml_pool_2d <- function(ctx, a, op, k0, k1, s0 = k0, s1 = k1, p0 = 0, p1 = 0) .Call(C_bound, "pool_2d", environment())
