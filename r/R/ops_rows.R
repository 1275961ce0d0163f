# Reductions, sorting and picking

ggml_get_rows <- binary_op("get_rows")
ggml_sum <- unary_op("sum")
ggml_sum_rows <- unary_op("sum_rows")
ggml_mean <- unary_op("mean")
ggml_argmax <- unary_op("argmax")
ggml_count_equal <- binary_op("count_equal")
ggml_argsort <- function(ctx, a, order = GGML_SORT_ORDER_ASC) .Call(C_bound, "argsort", environment())
ggml_top_k <- function(ctx, a, k) .Call(C_bound, "top_k", environment())
ggml_argsort_top_k <- function(ctx, a, k) .Call(C_bound, "argsort_top_k", environment())

# Softmax and norms

ggml_soft_max <- unary_op("soft_max")
ggml_soft_max_inplace <- unary_op("soft_max_inplace")
ggml_soft_max_ext <- function(ctx, a, mask = NULL, scale = 1, max_bias = 0) {
  .Call(C_bound, "soft_max_ext", environment())
}
ggml_soft_max_ext_inplace <- function(ctx, a, mask = NULL, scale = 1, max_bias = 0) {
  .Call(C_bound, "soft_max_ext_inplace", environment())
}
ggml_norm <- function(ctx, a, eps = 1e-5) .Call(C_bound, "norm", environment())
ggml_norm_inplace <- function(ctx, a, eps = 1e-5) .Call(C_bound, "norm_inplace", environment())
ggml_rms_norm <- function(ctx, a, eps = 1e-5) .Call(C_bound, "rms_norm", environment())
ggml_rms_norm_inplace <- function(ctx, a, eps = 1e-5) .Call(C_bound, "rms_norm_inplace", environment())
ggml_l2_norm <- function(ctx, a, eps = 1e-5) .Call(C_bound, "l2_norm", environment())
ggml_l2_norm_inplace <- function(ctx, a, eps = 1e-5) .Call(C_bound, "l2_norm_inplace", environment())
ggml_group_norm <- function(ctx, a, n_groups, eps = 1e-5) .Call(C_bound, "group_norm", environment())
ggml_group_norm_inplace <- function(ctx, a, n_groups, eps = 1e-5) .Call(C_bound, "group_norm_inplace", environment())

# Attention and positions

ggml_flash_attn_ext <- function(ctx, q, k, v, mask = NULL, scale, max_bias = 0, logit_softcap = 0) {
  .Call(C_bound, "flash_attn_ext", environment())
}
ggml_rope <- function(ctx, a, b, n_dims, mode = 0L) .Call(C_bound, "rope", environment())
ggml_rope_inplace <- function(ctx, a, b, n_dims, mode = 0L) .Call(C_bound, "rope_inplace", environment())
ggml_rope_ext <- function(ctx, a, b, c = NULL, n_dims, mode = 0L, n_ctx_orig = 0L, freq_base = 10000, freq_scale = 1,
                          ext_factor = 0, attn_factor = 1, beta_fast = 32, beta_slow = 1) {
  .Call(C_bound, "rope_ext", environment())
}
ggml_rope_ext_inplace <- function(ctx, a, b, c = NULL, n_dims, mode = 0L, n_ctx_orig = 0L, freq_base = 10000,
                                  freq_scale = 1, ext_factor = 0, attn_factor = 1, beta_fast = 32, beta_slow = 1) {
  .Call(C_bound, "rope_ext_inplace", environment())
}
ggml_rope_multi <- function(ctx, a, b, c = NULL, n_dims, sections = c(0L, 0L, 0L, 0L), mode = 0L, n_ctx_orig = 0L,
                            freq_base = 10000, freq_scale = 1, ext_factor = 0, attn_factor = 1, beta_fast = 32,
                            beta_slow = 1) {
  .Call(C_bound, "rope_multi", environment())
}
ggml_rope_multi_inplace <- function(ctx, a, b, c = NULL, n_dims, sections = c(0L, 0L, 0L, 0L), mode = 0L,
                                    n_ctx_orig = 0L, freq_base = 10000, freq_scale = 1, ext_factor = 0, attn_factor = 1,
                                    beta_fast = 32, beta_slow = 1) {
  .Call(C_bound, "rope_multi_inplace", environment())
}
ggml_rope_ext_back <- function(ctx, a, b, c = NULL, n_dims, mode = 0L, n_ctx_orig = 0L, freq_base = 10000,
                               freq_scale = 1, ext_factor = 0, attn_factor = 1, beta_fast = 32, beta_slow = 1) {
  .Call(C_bound, "rope_ext_back", environment())
}
ggml_rope_multi_back <- function(ctx, a, b, c = NULL, n_dims, sections = c(0L, 0L, 0L, 0L), mode = 0L, n_ctx_orig = 0L,
                                 freq_base = 10000, freq_scale = 1, ext_factor = 0, attn_factor = 1, beta_fast = 32,
                                 beta_slow = 1) {
  .Call(C_bound, "rope_multi_back", environment())
}
ggml_timestep_embedding <- function(ctx, timesteps, dim, max_period = 10000L) {
  .Call(C_bound, "timestep_embedding", environment())
}
ggml_get_rel_pos <- function(ctx, a, qh, kh) .Call(C_bound, "get_rel_pos", environment())
ggml_add_rel_pos <- function(ctx, a, pw, ph) .Call(C_bound, "add_rel_pos", environment())
ggml_add_rel_pos_inplace <- function(ctx, a, pw, ph) .Call(C_bound, "add_rel_pos_inplace", environment())

# Training

ggml_silu_back <- binary_op("silu_back")
ggml_get_rows_back <- function(ctx, a, b, c) .Call(C_bound, "get_rows_back", environment())
ggml_repeat_back <- binary_op("repeat_back")
ggml_soft_max_ext_back <- function(ctx, a, b, scale = 1, max_bias = 0) {
  .Call(C_bound, "soft_max_ext_back", environment())
}
ggml_soft_max_ext_back_inplace <- function(ctx, a, b, scale = 1, max_bias = 0) {
  .Call(C_bound, "soft_max_ext_back_inplace", environment())
}
ggml_rms_norm_back <- function(ctx, a, b, eps = 1e-5) .Call(C_bound, "rms_norm_back", environment())
ggml_cross_entropy_loss <- binary_op("cross_entropy_loss")
ggml_cross_entropy_loss_back <- function(ctx, a, b, c) .Call(C_bound, "cross_entropy_loss_back", environment())
ggml_pool_2d_back <- function(ctx, a, af, op, k0, k1, s0, s1, p0, p1) .Call(C_bound, "pool_2d_back", environment())
ggml_im2col_back <- function(ctx, a, b, ne, s0, s1, p0, p1, d0, d1, is_2D) { # nolint: object_name_linter.
  .Call(C_bound, "im2col_back", environment())
}
ggml_opt_step_adamw <- function(ctx, a, grad, m, v, adamw_params) .Call(C_bound, "opt_step_adamw", environment())
ggml_opt_step_sgd <- function(ctx, a, grad, sgd_params) .Call(C_bound, "opt_step_sgd", environment())
