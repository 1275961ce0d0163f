// The builders of the nodes that speech, image and language models add. Include ggml.h; ggml-ops.h has the rules.
#pragma once

#include "ggml.h"

// Which elements of a row ggml_rope turns together: neighbours, or in the other modes one from each half.
#define GGML_ROPE_TYPE_NORMAL 0
#define GGML_ROPE_TYPE_NEOX 2
// These have four positions for each token, and sections that say how many pairs follow each position.
#define GGML_ROPE_TYPE_MROPE 8   // one section after another
#define GGML_ROPE_TYPE_VISION 24 // likewise, each from the highest frequency, over 2 * n_dims elements
#define GGML_ROPE_TYPE_IMROPE 40 // the first three sections take turns
#define GGML_MROPE_SECTIONS 4

// As many tasks as the back end has threads.
#define GGML_N_TASKS_MAX (-1)

#ifdef __cplusplus
extern "C" {
#endif

// Attention

// softmax(scale * k.q + mask) . v without storing the scores: q [D, N, H, B], k [D, L, HK, B] and v [DV, L, HV, B]
// give [DV, H, N, B]. Each head of k and v serves a run of q's. The mask, [L, at least N] or NULL, is tiled over heads
// and batches, and max_bias above 0 scales it by the head's ALiBi slope. A logit_softcap c other than 0 turns each
// scaled score s into c * tanh(s / c). A query whose keys are all masked gives zeros.
GGML_API struct ggml_tensor *ggml_flash_attn_ext(struct ggml_context *ctx, struct ggml_tensor *q, struct ggml_tensor *k,
                                                 struct ggml_tensor *v, struct ggml_tensor *mask, float scale,
                                                 float max_bias, float logit_softcap);
GGML_API void ggml_flash_attn_ext_set_prec(struct ggml_tensor *a, enum ggml_prec prec);
GGML_API enum ggml_prec ggml_flash_attn_ext_get_prec(const struct ggml_tensor *a);
// Gives each head one more score, from sinks [H], that takes its share of the softmax and has no value.
GGML_API void ggml_flash_attn_ext_add_sinks(struct ggml_tensor *a, struct ggml_tensor *sinks);

// Positions

// Turns pairs among the first n_dims elements of each row of a [D, heads, tokens, B]. Pair j turns by the token's
// position in b (I32) times freq_base^(-2j / n_dims), over c[j] if c is given. The other floats are those of YaRN.
GGML_API struct ggml_tensor *ggml_rope(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                       int n_dims, int mode);
GGML_API struct ggml_tensor *ggml_rope_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                               int n_dims, int mode);
GGML_API struct ggml_tensor *ggml_rope_ext(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           struct ggml_tensor *c, int n_dims, int mode, int n_ctx_orig, float freq_base,
                                           float freq_scale, float ext_factor, float attn_factor, float beta_fast,
                                           float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_ext_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                   struct ggml_tensor *b, struct ggml_tensor *c, int n_dims, int mode,
                                                   int n_ctx_orig, float freq_base, float freq_scale, float ext_factor,
                                                   float attn_factor, float beta_fast, float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_multi(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             struct ggml_tensor *c, int n_dims, int sections[GGML_MROPE_SECTIONS],
                                             int mode, int n_ctx_orig, float freq_base, float freq_scale,
                                             float ext_factor, float attn_factor, float beta_fast, float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_multi_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                     struct ggml_tensor *b, struct ggml_tensor *c, int n_dims,
                                                     int sections[GGML_MROPE_SECTIONS], int mode, int n_ctx_orig,
                                                     float freq_base, float freq_scale, float ext_factor,
                                                     float attn_factor, float beta_fast, float beta_slow);
// The opposite turns.
GGML_API struct ggml_tensor *ggml_rope_ext_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                struct ggml_tensor *c, int n_dims, int mode, int n_ctx_orig,
                                                float freq_base, float freq_scale, float ext_factor, float attn_factor,
                                                float beta_fast, float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_multi_back(struct ggml_context *ctx, struct ggml_tensor *a,
                                                  struct ggml_tensor *b, struct ggml_tensor *c, int n_dims,
                                                  int sections[GGML_MROPE_SECTIONS], int mode, int n_ctx_orig,
                                                  float freq_base, float freq_scale, float ext_factor,
                                                  float attn_factor, float beta_fast, float beta_slow);
// The pairs between which YaRN blends the original frequencies into the scaled ones.
GGML_API void ggml_rope_yarn_corr_dims(int n_dims, int n_ctx_orig, float freq_base, float beta_fast, float beta_slow,
                                       float dims[2]);
// timesteps [N] give [dim, N]: dim / 2 cosines of falling frequency, their sines, and a 0 if dim is odd.
GGML_API struct ggml_tensor *ggml_timestep_embedding(struct ggml_context *ctx, struct ggml_tensor *timesteps, int dim,
                                                     int max_period);
// a [C, 2n - 1] gives F16 [C, n, n], whose row (k, q) is row n - 1 - k + q of a. qh and kh are both n.
GGML_API struct ggml_tensor *ggml_get_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, int qh, int kh);
// Adds pw[x, q] + ph[y, q] to a[y * n + x, q], for a [n * n, W * H, B] and pw and ph [n, W, H, B].
GGML_API struct ggml_tensor *ggml_add_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *pw,
                                              struct ggml_tensor *ph);
GGML_API struct ggml_tensor *ggml_add_rel_pos_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      struct ggml_tensor *pw, struct ggml_tensor *ph);

// Gated units: activation(gate) * value. The gate is the first half of each row of a and the value the second, or the
// reverse when swapped; an odd row's last element is ignored. The _split forms take the gate from a, the value from b.

GGML_API const char *ggml_glu_op_name(enum ggml_glu_op op);
GGML_API enum ggml_glu_op ggml_get_glu_op(const struct ggml_tensor *tensor);
GGML_API struct ggml_tensor *ggml_glu(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_glu_op op,
                                      bool swapped);
GGML_API struct ggml_tensor *ggml_glu_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                            enum ggml_glu_op op);
GGML_API struct ggml_tensor *ggml_reglu(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_reglu_swapped(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_reglu_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_geglu(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_geglu_swapped(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_geglu_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_swiglu(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_swiglu_swapped(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_swiglu_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_geglu_erf(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_geglu_erf_swapped(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_geglu_erf_split(struct ggml_context *ctx, struct ggml_tensor *a,
                                                  struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_geglu_quick(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_geglu_quick_swapped(struct ggml_context *ctx, struct ggml_tensor *a);
GGML_API struct ggml_tensor *ggml_geglu_quick_split(struct ggml_context *ctx, struct ggml_tensor *a,
                                                    struct ggml_tensor *b);
// x * sigmoid(alpha * x) * (y + 1), where x is a held below `limit`, and y is b held between -limit and limit.
GGML_API struct ggml_tensor *ggml_swiglu_oai(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             float alpha, float limit);

// More convolutions

// One filter for each channel: a [KW, KH, 1, C] over b [W, H, C, N]. The two are the same op, but the _direct form
// lays its result out channels-last when b is.
GGML_API struct ggml_tensor *ggml_conv_2d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             int s0, int s1, int p0, int p1, int d0, int d1);
GGML_API struct ggml_tensor *ggml_conv_2d_dw_direct(struct ggml_context *ctx, struct ggml_tensor *a,
                                                    struct ggml_tensor *b, int stride0, int stride1, int pad0, int pad1,
                                                    int dilation0, int dilation1);
// a [K, 1, C] over b [L, C, N] gives [OL, C, N].
GGML_API struct ggml_tensor *ggml_conv_1d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             int s0, int p0, int d0);
GGML_API struct ggml_tensor *ggml_conv_1d_dw_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                int s0, int d0);
// Filters c [K, C] over sx [L, C, N], unpadded, give [C, L - K + 1, N].
GGML_API struct ggml_tensor *ggml_ssm_conv(struct ggml_context *ctx, struct ggml_tensor *sx, struct ggml_tensor *c);
// Transposed: a [K, OC, IC] spreads b [L, IC, N] to [OL, OC, N]; a [KW, KH, OC, IC] does so for b [W, H, IC, N].
GGML_API struct ggml_tensor *ggml_conv_transpose_1d(struct ggml_context *ctx, struct ggml_tensor *a,
                                                    struct ggml_tensor *b, int s0, int p0, int d0);
GGML_API struct ggml_tensor *ggml_conv_transpose_2d_p0(struct ggml_context *ctx, struct ggml_tensor *a,
                                                       struct ggml_tensor *b, int stride);
// a [KW, KH, KD, IC * OC] over b [W, H, D, IC * N] gives [OW, OH, OD, OC * N]. The two are the same op.
GGML_API struct ggml_tensor *ggml_conv_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                          int64_t IC, int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1,
                                          int d2);
GGML_API struct ggml_tensor *ggml_conv_3d_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                 int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2,
                                                 int n_channels, int n_batch, int n_channels_out);
// The patches that it would meet: [IC * KD * KH * KW, OW, OH, OD * N].
GGML_API struct ggml_tensor *ggml_im2col_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                            int64_t IC, int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1,
                                            int d2, enum ggml_type dst_type);

// Resizing and rearranging

// `mode` is a ggml_scale_mode with any ggml_scale_flag bits. It applies to axes 0 and 1; the others take the nearest.
GGML_API struct ggml_tensor *ggml_interpolate(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                              int64_t ne2, int64_t ne3, uint32_t mode);
GGML_API struct ggml_tensor *ggml_upscale(struct ggml_context *ctx, struct ggml_tensor *a, int scale_factor,
                                          enum ggml_scale_mode mode);
// Mirrors each row about its first and last elements, by less than the row's length.
GGML_API struct ggml_tensor *ggml_pad_reflect_1d(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1);
// Moves elements forward along each axis; those that leave at the end come back at the start.
GGML_API struct ggml_tensor *ggml_roll(struct ggml_context *ctx, struct ggml_tensor *a, int shift0, int shift1,
                                       int shift2, int shift3);
// Turns each row of [N, 1, ...] into a diagonal matrix.
GGML_API struct ggml_tensor *ggml_diag(struct ggml_context *ctx, struct ggml_tensor *a);
// Cuts a [C, W, H] into windows [C, w, w, count], padded with zeros; and joins them into [C, w0, h0].
GGML_API struct ggml_tensor *ggml_win_part(struct ggml_context *ctx, struct ggml_tensor *a, int w);
GGML_API struct ggml_tensor *ggml_win_unpart(struct ggml_context *ctx, struct ggml_tensor *a, int w0, int h0, int w);

// Mixtures of experts. ids is I32 [slots, tokens], and one that is out of range gives NaN.

// Matrix ids[s, t] of as [K, M, experts] by column (s, t) of b [K, slots or 1, tokens] gives [M, slots, tokens].
GGML_API struct ggml_tensor *ggml_mul_mat_id(struct ggml_context *ctx, struct ggml_tensor *as, struct ggml_tensor *b,
                                             struct ggml_tensor *ids);
// Adds row ids[s, t] of b [M, experts] to row (s, t) of a.
GGML_API struct ggml_tensor *ggml_add_id(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                         struct ggml_tensor *ids);
// The I32 indices that sort each row. Equal values keep their order, and NaN is the greatest.
GGML_API struct ggml_tensor *ggml_argsort(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_sort_order order);
// A view of the indices of each row's k greatest values, from the greatest down.
GGML_API struct ggml_tensor *ggml_argsort_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k);
// The same as a contiguous tensor.
GGML_API struct ggml_tensor *ggml_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k);

// The caller's own code, on the CPU. It is called as task `ith` of `nth`, for at most n_tasks, perhaps at once.

typedef void (*ggml_custom1_op_t)(struct ggml_tensor *dst, const struct ggml_tensor *a, int ith, int nth,
                                  void *userdata);
typedef void (*ggml_custom2_op_t)(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b,
                                  int ith, int nth, void *userdata);
typedef void (*ggml_custom3_op_t)(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b,
                                  const struct ggml_tensor *c, int ith, int nth, void *userdata);
typedef void (*ggml_custom_op_t)(struct ggml_tensor *dst, int ith, int nth, void *userdata);

// The result has the type and shape of a.
GGML_API struct ggml_tensor *ggml_map_custom1(struct ggml_context *ctx, struct ggml_tensor *a, ggml_custom1_op_t fun,
                                              int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom1_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      ggml_custom1_op_t fun, int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom2(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              ggml_custom2_op_t fun, int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom2_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      struct ggml_tensor *b, ggml_custom2_op_t fun, int n_tasks,
                                                      void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom3(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              struct ggml_tensor *c, ggml_custom3_op_t fun, int n_tasks,
                                              void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom3_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      struct ggml_tensor *b, struct ggml_tensor *c,
                                                      ggml_custom3_op_t fun, int n_tasks, void *userdata);
// `fun` finds the arguments in dst->src, in the _inplace form after a.
GGML_API struct ggml_tensor *ggml_custom_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                            int64_t ne2, int64_t ne3, struct ggml_tensor **args, int n_args,
                                            ggml_custom_op_t fun, int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_custom_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                 struct ggml_tensor **args, int n_args, ggml_custom_op_t fun,
                                                 int n_tasks, void *userdata);

#ifdef __cplusplus
}
#endif
