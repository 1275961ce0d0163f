// Fused attention.
#include "plan/attention.h"

#include "base/error.h"
#include "ops/attention_products.h"
#include "ops/gradient.h"
#include "ops/list.h"

static bool serves(const struct ggml_tensor *shared, const struct ggml_tensor *queries, int axis) {
    return shared->ne[axis] > 0 && queries->ne[axis] % shared->ne[axis] == 0;
}

static const char *attention_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *q = node->src[LT_QUERIES];
    const struct ggml_tensor *k = node->src[LT_KEYS];
    const struct ggml_tensor *v = node->src[LT_VALUES];
    const struct ggml_tensor *mask = node->src[LT_MASK];
    const struct ggml_tensor *sinks = node->src[LT_SINKS];
    *shape = (struct lt_shape){GGML_TYPE_F32, {v->ne[0], q->ne[2], q->ne[1], q->ne[3]}};
    if (!lt_is_float_type(q->type) || !lt_has_float_values(k) || !lt_has_float_values(v)) {
        return "the queries must be floats, and the keys and values floats or quantized rows";
    }
    if (k->ne[0] != q->ne[0] || k->ne[0] == 0 || v->ne[1] != k->ne[1]) {
        return "a key must be as long as a query, and have one value";
    }
    if (!serves(k, q, 2) || !serves(k, q, 3) || !serves(v, q, 2) || !serves(v, q, 3)) {
        return "the heads and batches of the keys and values must divide those of the queries";
    }
    if (mask && (!lt_is_float_type(mask->type) || mask->ne[0] != k->ne[1] || mask->ne[1] < q->ne[1] ||
                 !serves(mask, q, 2) || !serves(mask, q, 3))) {
        return "the mask must have a float for each key and query, and tile the heads and batches";
    }
    if (!mask && lt_float_param(node, LT_MAX_BIAS) > 0) {
        return "ALiBi needs a mask";
    }
    return sinks && (sinks->type != GGML_TYPE_F32 || sinks->ne[0] != q->ne[2]) ? "each head needs one F32 sink" : NULL;
}

static struct lt_view as_rows(struct lt_plan *plan, struct lt_view view) {
    return lt_plan_rows(plan, view, view.type == GGML_TYPE_F16 ? GGML_TYPE_F16 : GGML_TYPE_F32);
}

// Quantized keys and values have fewer bits than halves, which hold them well enough unless the node is marked.
static struct lt_view cache_rows(struct lt_plan *plan, const struct ggml_tensor *node, int source) {
    const struct lt_view view = lt_view_of(node->src[source]);
    const bool rough = ggml_is_quantized(view.type) && lt_precision_of(node) != GGML_PREC_F32;
    return rough ? lt_plan_rows(plan, view, GGML_TYPE_F16) : as_rows(plan, view);
}

static void lower_attention(struct lt_plan *plan, const struct ggml_tensor *node) {
    if (node->src[LT_KEYS]->ne[1] == 0) {
        lt_plan_fill(plan, lt_view_of(node), 0);
        return;
    }
    struct lt_step step = {.kind = LT_STEP_ATTENTION,
                           .precision = lt_precision_of(node),
                           .dst = lt_view_permute(lt_view_of(node), 0, 2, 1, 3),
                           .floats = {lt_float_param(node, LT_SCORE_SCALE), lt_float_param(node, LT_MAX_BIAS),
                                      lt_float_param(node, LT_SOFTCAP)}};
    step.src[LT_QUERIES] = lt_plan_rows(plan, lt_view_of(node->src[LT_QUERIES]), GGML_TYPE_F32);
    step.src[LT_KEYS] = cache_rows(plan, node, LT_KEYS);
    step.src[LT_VALUES] = cache_rows(plan, node, LT_VALUES);
    if (node->src[LT_MASK]) {
        step.src[LT_MASK] = as_rows(plan, lt_view_slice(lt_view_of(node->src[LT_MASK]), 1, 0, step.dst.ne[1], 1));
    }
    step.src[LT_SINKS] = lt_view_of(node->src[LT_SINKS]);
    if (!lt_plan_attention_as_products(plan, &step)) {
        lt_plan_add(plan, &step);
    }
}

static struct ggml_tensor *as_f32(struct ggml_context *ctx, struct ggml_tensor *tensor) {
    return tensor->type == GGML_TYPE_F32 ? tensor : ggml_cast(ctx, tensor, GGML_TYPE_F32);
}

// Rebuilds the node unfused, and takes the gradient back through each part.
static struct ggml_tensor *attention_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                              struct ggml_tensor *grad) {
    const float softcap = lt_float_param(node, LT_SOFTCAP);
    const float scale = lt_float_param(node, LT_SCORE_SCALE) / (softcap != 0 ? softcap : 1);
    struct ggml_tensor *scores = ggml_mul_mat(ctx, as_f32(ctx, node->src[LT_KEYS]), node->src[LT_QUERIES]);
    struct ggml_tensor *capped = softcap != 0 ? ggml_tanh(ctx, ggml_scale(ctx, scores, scale)) : scores;
    struct ggml_tensor *weights = ggml_soft_max_ext(ctx, capped, node->src[LT_MASK], softcap != 0 ? softcap : scale,
                                                    lt_float_param(node, LT_MAX_BIAS));
    if (node->src[LT_SINKS]) {
        ggml_soft_max_add_sinks(weights, node->src[LT_SINKS]);
    }
    struct ggml_tensor *mixed = ggml_mul_mat(ctx, ggml_transpose(ctx, as_f32(ctx, node->src[LT_VALUES])), weights);

    grad = lt_gradient_through(ctx, mixed, source == LT_VALUES ? 0 : 1, ggml_permute(ctx, grad, 0, 2, 1, 3));
    if (source == LT_VALUES) {
        return ggml_transpose(ctx, grad);
    }
    if (source >= LT_MASK) {
        return lt_gradient_through(ctx, weights, source == LT_MASK ? 1 : 2, grad);
    }
    grad = lt_gradient_through(ctx, weights, 0, grad);
    if (softcap != 0) {
        grad = ggml_scale(ctx, lt_gradient_through(ctx, capped, 0, grad), scale);
    }
    return lt_gradient_through(ctx, scores, source == LT_KEYS ? 0 : 1, grad);
}

const struct lt_op lt_op_flash_attn_ext = {.n_sources = 3,
                                           .traits = LT_OP_HAS_PRECISION,
                                           .shape = attention_shape,
                                           .lower = lower_attention,
                                           .gradient = attention_gradient};

struct ggml_tensor *ggml_flash_attn_ext(struct ggml_context *ctx, struct ggml_tensor *q, struct ggml_tensor *k,
                                        struct ggml_tensor *v, struct ggml_tensor *mask, float scale, float max_bias,
                                        float logit_softcap) {
    return lt_build(ctx, &(struct lt_node){
                             .op = GGML_OP_FLASH_ATTN_EXT,
                             .src = {q, k, v, mask},
                             .params = {lt_float_bits(scale), lt_float_bits(max_bias), lt_float_bits(logit_softcap)}});
}

void ggml_flash_attn_ext_set_prec(struct ggml_tensor *a, enum ggml_prec prec) {
    ggml_mul_mat_set_prec(a, prec);
}

enum ggml_prec ggml_flash_attn_ext_get_prec(const struct ggml_tensor *a) {
    return a && a->op == GGML_OP_FLASH_ATTN_EXT ? lt_precision_of(a) : GGML_PREC_DEFAULT;
}

void ggml_flash_attn_ext_add_sinks(struct ggml_tensor *a, struct ggml_tensor *sinks) {
    if (a && a->op == GGML_OP_FLASH_ATTN_EXT) {
        a->src[LT_SINKS] = sinks;
    } else if (!a || !lt_has_mark(a, LT_MARK_FAILED)) {
        lt_error("ggml_flash_attn_ext_add_sinks: the tensor is not a result of ggml_flash_attn_ext");
    }
}
