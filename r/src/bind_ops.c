// The builders of tensors and graph nodes, each with the arguments that follow its context.
#include "context.h"

static struct ggml_tensor *optional_operand(SEXP frame, struct context *context, const char *name) {
    return Rf_isNull(argument(frame, name)) ? NULL : share_with(context, tensor_argument(frame, name));
}

static int64_t *shape_argument(SEXP frame, const char *name, int64_t ne[GGML_MAX_DIMS]) {
    const int *given = ints_argument(frame, name, (int[GGML_MAX_DIMS]){0}, GGML_MAX_DIMS);
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        ne[axis] = given[axis];
    }
    return ne;
}

#define IN(name) share_with(context, TENSOR(name))
#define OPTIONAL_IN(name) optional_operand(frame, context, #name)
#define SHAPE(name) shape_argument(frame, #name, (int64_t[GGML_MAX_DIMS]){0})
#define SECTIONS(name) ints_argument(frame, #name, (int[GGML_MROPE_SECTIONS]){0}, GGML_MROPE_SECTIONS)
#define WINDOW_2D INT(s0), INT(s1), INT(p0), INT(p1), INT(d0), INT(d1)
#define WINDOW_3D INT(s0), INT(s1), INT(s2), INT(p0), INT(p1), INT(p2), INT(d0), INT(d1), INT(d2)
#define MARGINS INT(lp0), INT(rp0), INT(lp1), INT(rp1), INT(lp2), INT(rp2), INT(lp3), INT(rp3)
#define YARN                                                                                                       \
    INT(n_ctx_orig), FLOAT(freq_base), FLOAT(freq_scale), FLOAT(ext_factor), FLOAT(attn_factor), FLOAT(beta_fast), \
        FLOAT(beta_slow)

#define DEFINE_BUILDER(name, ...)                                              \
    static SEXP call_##name(SEXP frame) {                                      \
        struct context *context = CONTEXT(ctx);                                \
        return built_tensor(context, ggml_##name(context->ggml, __VA_ARGS__)); \
    }
#define BOTH(X, name, ...) X(name, __VA_ARGS__) X(name##_inplace, __VA_ARGS__)

// clang-format off
#define OP_BINDINGS(X) \
    X(new_tensor_1d, TYPE(type), SIZE(ne0)) \
    X(new_tensor_2d, TYPE(type), SIZE(ne0), SIZE(ne1)) \
    X(new_tensor_3d, TYPE(type), SIZE(ne0), SIZE(ne1), SIZE(ne2)) \
    X(new_tensor_4d, TYPE(type), SIZE(ne0), SIZE(ne1), SIZE(ne2), SIZE(ne3)) \
    X(new_f32, FLOAT(value)) X(new_i32, INT(value)) X(dup_tensor, TENSOR(tensor)) X(view_tensor, IN(src)) \
    BOTH(X, add, IN(a), IN(b)) BOTH(X, add1, IN(a), IN(b)) BOTH(X, sub, IN(a), IN(b)) BOTH(X, mul, IN(a), IN(b)) \
    BOTH(X, div, IN(a), IN(b)) BOTH(X, neg, IN(a)) BOTH(X, abs, IN(a)) BOTH(X, sgn, IN(a)) BOTH(X, step, IN(a)) \
    BOTH(X, floor, IN(a)) BOTH(X, ceil, IN(a)) BOTH(X, round, IN(a)) BOTH(X, trunc, IN(a)) BOTH(X, sqr, IN(a)) \
    BOTH(X, sqrt, IN(a)) BOTH(X, exp, IN(a)) BOTH(X, expm1, IN(a)) BOTH(X, log, IN(a)) BOTH(X, sin, IN(a)) \
    BOTH(X, cos, IN(a)) BOTH(X, relu, IN(a)) BOTH(X, elu, IN(a)) BOTH(X, tanh, IN(a)) BOTH(X, sigmoid, IN(a)) \
    BOTH(X, hardsigmoid, IN(a)) BOTH(X, softplus, IN(a)) BOTH(X, hardswish, IN(a)) BOTH(X, silu, IN(a)) \
    BOTH(X, gelu, IN(a)) BOTH(X, gelu_quick, IN(a)) BOTH(X, gelu_erf, IN(a)) X(reglu, IN(a)) X(reglu_swapped, IN(a)) \
    X(reglu_split, IN(a), IN(b)) X(geglu, IN(a)) X(geglu_swapped, IN(a)) X(geglu_split, IN(a), IN(b)) \
    X(swiglu, IN(a)) X(swiglu_swapped, IN(a)) X(swiglu_split, IN(a), IN(b)) X(geglu_erf, IN(a)) \
    X(geglu_erf_swapped, IN(a)) X(geglu_erf_split, IN(a), IN(b)) X(geglu_quick, IN(a)) X(geglu_quick_swapped, IN(a)) \
    X(geglu_quick_split, IN(a), IN(b)) X(reshape, IN(a), IN(b)) X(transpose, IN(a)) X(cpy, IN(a), IN(b)) \
    BOTH(X, dup, IN(a)) X(diag, IN(a)) \
    X(cont, IN(a)) X(repeat, IN(a), IN(b)) X(get_rows, IN(a), IN(b)) X(sum, IN(a)) X(sum_rows, IN(a)) \
    X(mean, IN(a)) X(argmax, IN(a)) X(count_equal, IN(a), IN(b)) BOTH(X, soft_max, IN(a)) X(mul_mat, IN(a), IN(b)) \
    X(out_prod, IN(a), IN(b)) X(conv_2d_sk_p0, IN(a), IN(b)) X(conv_2d_s1_ph, IN(a), IN(b)) \
    X(silu_back, IN(a), IN(b)) X(repeat_back, IN(a), IN(b)) X(cross_entropy_loss, IN(a), IN(b)) \
    BOTH(X, scale, IN(a), FLOAT(s)) \
    BOTH(X, scale_bias, IN(a), FLOAT(s), FLOAT(b)) \
    BOTH(X, fill, IN(a), FLOAT(c)) \
    X(clamp, IN(a), FLOAT(min_val), FLOAT(max_val)) \
    BOTH(X, unary, IN(a), INT(op)) \
    X(leaky_relu, IN(a), FLOAT(negative_slope), FLAG(inplace)) \
    X(glu, IN(a), INT(op), FLAG(swapped)) \
    X(glu_split, IN(a), IN(b), INT(op)) \
    X(swiglu_oai, IN(a), IN(b), FLOAT(alpha), FLOAT(limit)) \
    X(reshape_1d, IN(a), SIZE(ne0)) \
    X(reshape_2d, IN(a), SIZE(ne0), SIZE(ne1)) \
    X(reshape_3d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2)) \
    X(reshape_4d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2), SIZE(ne3)) \
    X(view_1d, IN(a), SIZE(ne0), SIZE(offset)) \
    X(view_2d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(nb1), SIZE(offset)) \
    X(view_3d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2), SIZE(nb1), SIZE(nb2), SIZE(offset)) \
    X(view_4d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2), SIZE(ne3), SIZE(nb1), SIZE(nb2), SIZE(nb3), SIZE(offset)) \
    X(permute, IN(a), INT(axis0), INT(axis1), INT(axis2), INT(axis3)) \
    X(cast, IN(a), TYPE(type)) \
    X(cont_1d, IN(a), SIZE(ne0)) \
    X(cont_2d, IN(a), SIZE(ne0), SIZE(ne1)) \
    X(cont_3d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2)) \
    X(cont_4d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2), SIZE(ne3)) \
    X(repeat_4d, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2), SIZE(ne3)) \
    X(concat, IN(a), IN(b), INT(dim)) \
    BOTH(X, acc, IN(a), IN(b), SIZE(nb1), SIZE(nb2), SIZE(nb3), SIZE(offset)) \
    BOTH(X, set, IN(a), IN(b), SIZE(nb1), SIZE(nb2), SIZE(nb3), SIZE(offset)) \
    BOTH(X, set_1d, IN(a), IN(b), SIZE(offset)) \
    BOTH(X, set_2d, IN(a), IN(b), SIZE(nb1), SIZE(offset)) \
    X(arange, FLOAT(start), FLOAT(stop), FLOAT(step)) \
    X(pad, IN(a), INT(p0), INT(p1), INT(p2), INT(p3)) \
    X(pad_circular, IN(a), INT(p0), INT(p1), INT(p2), INT(p3)) \
    X(pad_ext, IN(a), MARGINS) \
    X(pad_ext_circular, IN(a), MARGINS) \
    BOTH(X, diag_mask_inf, IN(a), INT(n_past)) \
    BOTH(X, diag_mask_zero, IN(a), INT(n_past)) \
    X(interpolate, IN(a), SIZE(ne0), SIZE(ne1), SIZE(ne2), SIZE(ne3), INT(mode)) \
    X(upscale, IN(a), INT(scale_factor), INT(mode)) \
    X(pad_reflect_1d, IN(a), INT(p0), INT(p1)) \
    X(roll, IN(a), INT(shift0), INT(shift1), INT(shift2), INT(shift3)) \
    X(win_part, IN(a), INT(w)) \
    X(win_unpart, IN(a), INT(w0), INT(h0), INT(w)) \
    X(argsort, IN(a), INT(order)) \
    X(top_k, IN(a), INT(k)) \
    X(argsort_top_k, IN(a), INT(k)) \
    BOTH(X, soft_max_ext, IN(a), OPTIONAL_IN(mask), FLOAT(scale), FLOAT(max_bias)) \
    BOTH(X, norm, IN(a), FLOAT(eps)) \
    BOTH(X, rms_norm, IN(a), FLOAT(eps)) \
    BOTH(X, l2_norm, IN(a), FLOAT(eps)) \
    BOTH(X, group_norm, IN(a), INT(n_groups), FLOAT(eps)) \
    X(mul_mat_id, IN(as), IN(b), IN(ids)) \
    X(add_id, IN(a), IN(b), IN(ids)) \
    X(conv_2d, IN(a), IN(b), WINDOW_2D) \
    X(conv_2d_direct, IN(a), IN(b), WINDOW_2D) \
    X(conv_1d, IN(a), IN(b), INT(s0), INT(p0), INT(d0)) \
    X(conv_1d_ph, IN(a), IN(b), INT(s), INT(d)) \
    X(im2col, IN(a), IN(b), WINDOW_2D, FLAG(is_2D), TYPE(dst_type)) \
    X(conv_2d_dw, IN(a), IN(b), WINDOW_2D) \
    X(conv_2d_dw_direct, IN(a), IN(b), WINDOW_2D) \
    X(conv_1d_dw, IN(a), IN(b), INT(s0), INT(p0), INT(d0)) \
    X(conv_1d_dw_ph, IN(a), IN(b), INT(s0), INT(d0)) \
    X(ssm_conv, IN(sx), IN(c)) \
    X(conv_transpose_1d, IN(a), IN(b), INT(s0), INT(p0), INT(d0)) \
    X(conv_transpose_2d_p0, IN(a), IN(b), INT(stride)) \
    X(conv_3d, IN(a), IN(b), SIZE(IC), WINDOW_3D) \
    X(conv_3d_direct, IN(a), IN(b), WINDOW_3D, INT(n_channels), INT(n_batch), INT(n_channels_out)) \
    X(im2col_3d, IN(a), IN(b), SIZE(IC), WINDOW_3D, TYPE(dst_type)) \
    X(pool_1d, IN(a), INT(op), INT(k0), INT(s0), INT(p0)) \
    X(pool_2d, IN(a), INT(op), INT(k0), INT(k1), INT(s0), INT(s1), FLOAT(p0), FLOAT(p1)) \
    X(flash_attn_ext, IN(q), IN(k), IN(v), OPTIONAL_IN(mask), FLOAT(scale), FLOAT(max_bias), FLOAT(logit_softcap)) \
    BOTH(X, rope, IN(a), IN(b), INT(n_dims), INT(mode)) \
    BOTH(X, rope_ext, IN(a), IN(b), OPTIONAL_IN(c), INT(n_dims), INT(mode), YARN) \
    BOTH(X, rope_multi, IN(a), IN(b), OPTIONAL_IN(c), INT(n_dims), SECTIONS(sections), INT(mode), YARN) \
    X(rope_ext_back, IN(a), IN(b), OPTIONAL_IN(c), INT(n_dims), INT(mode), YARN) \
    X(rope_multi_back, IN(a), IN(b), OPTIONAL_IN(c), INT(n_dims), SECTIONS(sections), INT(mode), YARN) \
    X(timestep_embedding, IN(timesteps), INT(dim), INT(max_period)) \
    X(get_rel_pos, IN(a), INT(qh), INT(kh)) \
    BOTH(X, add_rel_pos, IN(a), IN(pw), IN(ph)) \
    X(get_rows_back, IN(a), IN(b), IN(c)) \
    BOTH(X, soft_max_ext_back, IN(a), IN(b), FLOAT(scale), FLOAT(max_bias)) \
    X(rms_norm_back, IN(a), IN(b), FLOAT(eps)) \
    X(cross_entropy_loss_back, IN(a), IN(b), IN(c)) \
    X(pool_2d_back, IN(a), IN(af), INT(op), INT(k0), INT(k1), INT(s0), INT(s1), FLOAT(p0), FLOAT(p1)) \
    X(im2col_back, IN(a), IN(b), SHAPE(ne), WINDOW_2D, FLAG(is_2D)) \
    X(opt_step_adamw, IN(a), IN(grad), IN(m), IN(v), IN(adamw_params)) \
    X(opt_step_sgd, IN(a), IN(grad), IN(sgd_params))
// clang-format on

DEFINE_BINDINGS(op_bindings, OP_BINDINGS, DEFINE_BUILDER);
