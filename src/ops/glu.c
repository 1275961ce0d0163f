// Gated linear units.
#include <math.h>

#include "base/error.h"
#include "ops/gradient.h"
#include "ops/list.h"

enum { KIND, SWAPPED, ALPHA, LIMIT };

static const struct {
    const char *name;
    enum lt_formula whole, activation, slope;
} gates[GGML_GLU_OP_COUNT] = {
    [GGML_GLU_OP_REGLU] = {"REGLU", LT_FORMULA_REGLU, LT_FORMULA_RELU, LT_FORMULA_RELU_BACK},
    [GGML_GLU_OP_GEGLU] = {"GEGLU", LT_FORMULA_GEGLU, LT_FORMULA_GELU, LT_FORMULA_GELU_BACK},
    [GGML_GLU_OP_SWIGLU] = {"SWIGLU", LT_FORMULA_SWIGLU, LT_FORMULA_SILU, LT_FORMULA_SILU_BACK},
    [GGML_GLU_OP_SWIGLU_OAI] = {"SWIGLU_OAI", LT_FORMULA_MUL, LT_FORMULA_SIGMOID, LT_FORMULA_SILU_BACK},
    [GGML_GLU_OP_GEGLU_ERF] = {"GEGLU_ERF", LT_FORMULA_GEGLU_ERF, LT_FORMULA_GELU_ERF, LT_FORMULA_GELU_ERF_BACK},
    [GGML_GLU_OP_GEGLU_QUICK] = {"GEGLU_QUICK", LT_FORMULA_GEGLU_QUICK, LT_FORMULA_GELU_QUICK,
                                 LT_FORMULA_GELU_QUICK_BACK},
};

static const char *glu_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    const struct ggml_tensor *b = node->src[1];
    *shape = lt_shape_of(a);
    shape->ne[0] /= b ? 1 : 2;
    if ((unsigned)node->op_params[KIND] >= GGML_GLU_OP_COUNT) {
        return "no such gate";
    }
    if (!lt_is_float_type(a->type) || (b && !lt_is_float_type(b->type))) {
        return "the operands must be floats";
    }
    return !b || ggml_are_same_shape(a, b) ? NULL : "the gate and the value must have one shape";
}

// Where the gate (part 0) or the value (part 1) starts in the rows of the only source.
static int64_t start_of(const struct ggml_tensor *node, int part) {
    return (part != 0) != (node->op_params[SWAPPED] != 0) ? node->ne[0] : 0;
}

static struct lt_view part_view(const struct ggml_tensor *node, int part) {
    return node->src[1] ? lt_view_of(node->src[part])
                        : lt_view_slice(lt_view_of(node->src[0]), 0, start_of(node, part), node->ne[0], 1);
}

static void lower_glu(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view value = part_view(node, 1);
    struct lt_step step = {.kind = LT_STEP_MAP, .dst = lt_view_of(node), .src = {part_view(node, 0)}};
    if (node->op_params[KIND] != GGML_GLU_OP_SWIGLU_OAI) {
        step.program = (struct lt_program){1, {{.formula = gates[node->op_params[KIND]].whole, .operand = value}}};
        lt_plan_add(plan, &step);
        return;
    }
    const float limit = lt_float_param(node, LIMIT);
    const struct lt_stage held = {.formula = LT_FORMULA_CLAMP, .p = -INFINITY, .q = limit};
    const struct lt_view factors = lt_plan_temporary(plan, GGML_TYPE_F32, node->ne);
    lt_plan_map(plan, factors, step.src[0], held);
    lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_MAP,
                                        .dst = factors,
                                        .src = {value},
                                        .program = {3,
                                                    {{.formula = LT_FORMULA_CLAMP, .p = -limit, .q = limit},
                                                     {.formula = LT_FORMULA_SCALE, .p = 1, .q = 1},
                                                     {.formula = LT_FORMULA_MUL, .operand = factors}}}});
    step.program = (struct lt_program){4,
                                       {held,
                                        {.formula = LT_FORMULA_SCALE, .p = lt_float_param(node, ALPHA)},
                                        {.formula = LT_FORMULA_SIGMOID},
                                        {.formula = LT_FORMULA_MUL, .operand = factors}}};
    lt_plan_add(plan, &step);
}

static struct ggml_tensor *part_tensor(struct ggml_context *ctx, struct ggml_tensor *node, int part) {
    return node->src[1] ? node->src[part] : lt_sliced(ctx, node->src[0], 0, start_of(node, part), node->ne[0]);
}

static struct ggml_tensor *part_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int part,
                                         struct ggml_tensor *grad) {
    struct ggml_tensor *gate = part_tensor(ctx, node, 0);
    struct ggml_tensor *value = part_tensor(ctx, node, 1);
    const int kind = node->op_params[KIND];
    if (kind != GGML_GLU_OP_SWIGLU_OAI) {
        return part == 0 ? lt_apply(ctx, gates[kind].slope, ggml_mul(ctx, grad, value), gate, 0, 0)
                         : ggml_mul(ctx, grad, lt_apply(ctx, gates[kind].activation, gate, NULL, 0, 0));
    }
    const float limit = lt_float_param(node, LIMIT);
    struct ggml_tensor *held = ggml_clamp(ctx, gate, -INFINITY, limit);
    struct ggml_tensor *scaled = ggml_scale(ctx, held, lt_float_param(node, ALPHA));
    if (part == 1) {
        grad = ggml_mul(ctx, ggml_mul(ctx, grad, held), ggml_sigmoid(ctx, scaled));
        return lt_apply(ctx, LT_FORMULA_CLAMP_BACK, grad, value, -limit, limit);
    }
    grad = ggml_mul(ctx, grad, ggml_scale_bias(ctx, ggml_clamp(ctx, value, -limit, limit), 1, 1));
    grad = lt_apply(ctx, gates[kind].slope, grad, scaled, 0, 0);
    return lt_apply(ctx, LT_FORMULA_CLAMP_BACK, grad, gate, -INFINITY, limit);
}

static struct ggml_tensor *glu_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad) {
    if (node->src[1]) {
        return part_gradient(ctx, node, source, grad);
    }
    const int first = node->op_params[SWAPPED] != 0;
    struct ggml_tensor *first_half = part_gradient(ctx, node, first, grad);
    struct ggml_tensor *both = ggml_concat(ctx, first_half, part_gradient(ctx, node, 1 - first, grad), 0);
    return node->src[0]->ne[0] % 2 ? ggml_pad(ctx, both, 1, 0, 0, 0) : both;
}

const struct lt_op lt_op_glu = {.n_sources = 1, .shape = glu_shape, .lower = lower_glu, .gradient = glu_gradient};

const char *ggml_glu_op_name(enum ggml_glu_op op) {
    return (unsigned)op < GGML_GLU_OP_COUNT ? gates[op].name : "unknown";
}

enum ggml_glu_op ggml_get_glu_op(const struct ggml_tensor *tensor) {
    if (!tensor || tensor->op != GGML_OP_GLU) {
        lt_error("ggml_get_glu_op: the tensor is not a gated unit");
        return GGML_GLU_OP_COUNT;
    }
    return (enum ggml_glu_op)tensor->op_params[KIND];
}

struct ggml_tensor *ggml_glu(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_glu_op op, bool swapped) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_GLU, .src = {a}, .params = {(int32_t)op, swapped}});
}

struct ggml_tensor *ggml_glu_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                   enum ggml_glu_op op) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_GLU, .src = {a, b}, .params = {(int32_t)op}});
}

struct ggml_tensor *ggml_swiglu_oai(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, float alpha,
                                    float limit) {
    return lt_build(
        ctx, &(struct lt_node){.op = GGML_OP_GLU,
                               .src = {a, b},
                               .params = {GGML_GLU_OP_SWIGLU_OAI, 0, lt_float_bits(alpha), lt_float_bits(limit)}});
}

#define DEFINE_GATE(name, KIND)                                                                                       \
    struct ggml_tensor *ggml_##name(struct ggml_context *ctx, struct ggml_tensor *a) {                                \
        return ggml_glu(ctx, a, GGML_GLU_OP_##KIND, false);                                                           \
    }                                                                                                                 \
    struct ggml_tensor *ggml_##name##_swapped(struct ggml_context *ctx, struct ggml_tensor *a) {                      \
        return ggml_glu(ctx, a, GGML_GLU_OP_##KIND, true);                                                            \
    }                                                                                                                 \
    struct ggml_tensor *ggml_##name##_split(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) { \
        return ggml_glu_split(ctx, a, b, GGML_GLU_OP_##KIND);                                                         \
    }
DEFINE_GATE(reglu, REGLU)
DEFINE_GATE(geglu, GEGLU)
DEFINE_GATE(swiglu, SWIGLU)
DEFINE_GATE(geglu_erf, GEGLU_ERF)
DEFINE_GATE(geglu_quick, GEGLU_QUICK)
