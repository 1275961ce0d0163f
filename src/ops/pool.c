// The maximum or mean of sliding windows, and its gradient.
#include "ops/gradient.h"
#include "ops/list.h"
#include "plan/rows.h"

// The parameters of all three ops; a pair is x then y. A padding of one half lengthens an axis only at its end.
enum { KIND = 0, SIZE = 1, STRIDE = 3, PAD = 5, BOTH_PADS = 7, SKIPS_PADDING = 9 };

// Coordinates in kernels are 32-bit.
#define MAX_EXTENT (INT32_MAX / 2)

static const char *pooled_shape(const struct ggml_tensor *node, const struct ggml_tensor *input,
                                struct lt_shape *shape) {
    const int32_t *params = node->op_params;
    *shape = lt_shape_of(input);
    shape->type = GGML_TYPE_F32;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t padded = input->ne[axis] + params[BOTH_PADS + axis];
        if (params[SIZE + axis] < 1 || params[STRIDE + axis] < 1 || params[PAD + axis] < 0) {
            return "the window and the stride must be at least 1, and the padding at least 0";
        }
        if (params[SIZE + axis] > padded || padded > MAX_EXTENT || input->ne[axis] == 0) {
            return "the padded input must be from one window to 2^30 long";
        }
        shape->ne[axis] = (padded - params[SIZE + axis]) / params[STRIDE + axis] + 1;
    }
    return (unsigned)params[KIND] < GGML_OP_POOL_COUNT ? lt_require_floats(node) : "the kind of pooling is unknown";
}

static const char *pool_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    return pooled_shape(node, node->src[0], shape);
}

static struct lt_step pool_step(struct lt_plan *plan, const struct ggml_tensor *node, enum lt_step_kind kind) {
    const int32_t *params = node->op_params;
    const enum lt_pooling mean = params[SKIPS_PADDING] ? LT_POOL_MEAN_UNPADDED : LT_POOL_MEAN;
    const struct lt_view src = lt_view_of(node->src[0]);
    const bool as_it_lies = kind == LT_STEP_POOL && (plan->abilities & LT_TRANSPOSED_SOURCES) &&
                            src.type == GGML_TYPE_F32 && src.nb[2] == src.unit;
    struct lt_step step = {.kind = kind,
                           .dst = lt_view_of(node),
                           .src = {as_it_lies ? src : lt_plan_rows(plan, src, GGML_TYPE_F32)},
                           .ints = {params[KIND] == GGML_OP_POOL_MAX ? LT_POOL_MAX : (int32_t)mean}};
    for (int axis = 0; axis < 2; axis++) {
        step.window.size[axis] = params[SIZE + axis];
        // A lone window has no stride, and kernels are fastest at 1.
        step.window.stride[axis] =
            (kind == LT_STEP_POOL ? node : node->src[0])->ne[axis] == 1 ? 1 : params[STRIDE + axis];
        step.window.pad[axis] = params[PAD + axis];
    }
    return step;
}

static bool is_global_mean(const struct ggml_tensor *node, const int64_t *ne) {
    const int32_t *params = node->op_params;
    bool is_global = params[KIND] == GGML_OP_POOL_AVG;
    for (int axis = 0; axis < 2; axis++) {
        is_global = is_global && params[BOTH_PADS + axis] == 0 && params[SIZE + axis] == ne[axis];
    }
    return is_global;
}

static void lower_pool(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int64_t *ne = node->src[0]->ne;
    if (is_global_mean(node, ne)) {
        lt_plan_sum(plan, lt_view_of(node), lt_view_of(node->src[0]), 1 / (float)(ne[0] * ne[1]));
    } else {
        const struct lt_step step = pool_step(plan, node, LT_STEP_POOL);
        lt_plan_add(plan, &step);
    }
}

static struct ggml_tensor *pool_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                         struct ggml_tensor *grad) {
    struct lt_node back = {.op = GGML_OP_POOL_2D_BACK, .src = {grad, node->src[source]}};
    memcpy(back.params, node->op_params, sizeof back.params);
    return lt_build(ctx, &back);
}

const struct lt_op lt_op_pool = {.n_sources = 1, .shape = pool_shape, .lower = lower_pool, .gradient = pool_gradient};

static const char *pool_back_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    struct lt_shape pooled;
    const char *problem = pooled_shape(node, node->src[1], &pooled);
    memcpy(shape->ne, node->src[1]->ne, sizeof shape->ne);
    shape->type = GGML_TYPE_F32;
    return problem || memcmp(pooled.ne, node->src[0]->ne, sizeof pooled.ne) == 0
               ? problem
               : "the gradient does not have the shape of the pooled input";
}

static void lower_pool_back(struct lt_plan *plan, const struct ggml_tensor *node) {
    if (is_global_mean(node, node->ne)) {
        lt_plan_map(plan, lt_view_of(node), lt_view_of(node->src[0]),
                    (struct lt_stage){.formula = LT_FORMULA_SCALE, .p = 1 / (float)(node->ne[0] * node->ne[1])});
        return;
    }
    struct lt_step step = pool_step(plan, node, LT_STEP_POOL_BACK);
    if (step.ints[0] == LT_POOL_MAX) {
        step.src[1] = lt_plan_rows(plan, lt_view_of(node->src[1]), GGML_TYPE_F32);
    }
    lt_plan_add(plan, &step);
}

const struct lt_op lt_op_pool_back = {
    .n_sources = 2, .traits = LT_OP_NOT_DIFFERENTIABLE, .shape = pool_back_shape, .lower = lower_pool_back};

// Negative for a padding that the shape rule should refuse.
static int32_t whole(float padding) {
    return padding >= 0 && padding < (float)INT32_MAX ? (int32_t)padding : -1;
}

static struct ggml_tensor *build_2d(struct ggml_context *ctx, struct lt_node node, float p0, float p1) {
    const float pads[] = {p0, p1};
    for (int axis = 0; axis < 2; axis++) {
        node.params[BOTH_PADS + axis] = whole(2 * pads[axis]);
        node.params[PAD + axis] = node.params[BOTH_PADS + axis] < 0 ? -1 : whole(pads[axis]);
    }
    return lt_build(ctx, &node);
}

struct ggml_tensor *ggml_pool_1d(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_op_pool op, int k0, int s0,
                                 int p0) {
    struct lt_node node = {.op = GGML_OP_POOL_1D, .src = {a}, .params = {(int32_t)op, k0, 1, s0, 1}};
    node.params[SKIPS_PADDING] = true;
    return build_2d(ctx, node, (float)p0, 0);
}

struct ggml_tensor *ggml_pool_2d(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_op_pool op, int k0, int k1,
                                 int s0, int s1, float p0, float p1) {
    return build_2d(ctx, (struct lt_node){.op = GGML_OP_POOL_2D, .src = {a}, .params = {(int32_t)op, k0, k1, s0, s1}},
                    p0, p1);
}

struct ggml_tensor *ggml_pool_2d_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *af,
                                      enum ggml_op_pool op, int k0, int k1, int s0, int s1, float p0, float p1) {
    return build_2d(
        ctx, (struct lt_node){.op = GGML_OP_POOL_2D_BACK, .src = {a, af}, .params = {(int32_t)op, k0, k1, s0, s1}}, p0,
        p1);
}
