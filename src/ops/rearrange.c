// Ops that only move elements about: rolling, mirroring and cutting into windows.
#include "ops/adjoint.h"
#include "ops/gradient.h"
#include "ops/list.h"
#include "plan/rows.h"

static const char *roll_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    *shape = lt_shape_of(node->src[0]);
    return shape->type == GGML_TYPE_I32 ? NULL : lt_require_floats(node);
}

static void lower_roll(struct lt_plan *plan, const struct ggml_tensor *node) {
    struct lt_step step = {.kind = LT_STEP_JOIN,
                           .dst = lt_view_of(node),
                           .src = {lt_view_of(node->src[0])},
                           .ints = {[LT_JOIN_RULE] = LT_JOIN_WRAPPED}};
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        const int64_t given = lt_is_adjoint(node) ? -(int64_t)node->op_params[axis] : node->op_params[axis];
        step.ints[axis] = (int32_t)(given % node->ne[axis]);
    }
    lt_plan_add(plan, &step);
}

const struct lt_op lt_op_roll = {
    .n_sources = 1, .shape = roll_shape, .lower = lower_roll, .gradient = lt_adjoint_gradient};

struct ggml_tensor *ggml_roll(struct ggml_context *ctx, struct ggml_tensor *a, int shift0, int shift1, int shift2,
                              int shift3) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_ROLL, .src = {a}, .params = {shift0, shift1, shift2, shift3}});
}

static const char *reflect_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const int64_t before = node->op_params[0];
    const int64_t after = node->op_params[1];
    *shape = lt_shape_of(node->src[0]);
    const int64_t length = shape->ne[0] - (lt_is_adjoint(node) ? before + after : 0);
    if (lt_min(before, after) < 0 || lt_max(before, after) >= length) {
        return "the padding must be from 0 to one less than the length of a row";
    }
    shape->ne[0] = length + (lt_is_adjoint(node) ? 0 : before + after);
    return lt_require_floats(node);
}

static void lower_reflect(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view dst = lt_view_of(node);
    const struct lt_view src = lt_view_of(node->src[0]);
    const int32_t before = node->op_params[0];
    const int32_t after = node->op_params[1];
    if (!lt_is_adjoint(node)) {
        lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_JOIN,
                                            .dst = dst,
                                            .src = {src},
                                            .ints = {before, [LT_JOIN_RULE] = LT_JOIN_MIRRORED}});
        return;
    }
    lt_plan_copy(plan, dst, lt_view_slice(src, 0, before, dst.ne[0], 1));
    lt_plan_accumulate(plan, lt_view_slice(dst, 0, 1, before, 1), lt_view_slice(src, 0, before - 1, before, -1));
    lt_plan_accumulate(plan, lt_view_slice(dst, 0, dst.ne[0] - 1 - after, after, 1),
                       lt_view_slice(src, 0, src.ne[0] - 1, after, -1));
}

const struct lt_op lt_op_pad_reflect_1d = {
    .n_sources = 1, .shape = reflect_shape, .lower = lower_reflect, .gradient = lt_adjoint_gradient};

struct ggml_tensor *ggml_pad_reflect_1d(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_PAD_REFLECT_1D, .src = {a}, .params = {p0, p1}});
}

static const char *diag_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    *shape = lt_shape_of(node->src[0]);
    const int64_t rows = shape->ne[1];
    shape->ne[1] = lt_is_adjoint(node) ? 1 : shape->ne[0];
    return rows == (lt_is_adjoint(node) ? shape->ne[0] : 1) ? lt_require_floats(node) : "each matrix must be one row";
}

static void lower_diag(struct lt_plan *plan, const struct ggml_tensor *node) {
    struct lt_view diagonal = lt_view_slice(lt_view_of(lt_is_adjoint(node) ? node->src[0] : node), 1, 0, 1, 1);
    diagonal.nb[0] += diagonal.nb[1];
    if (lt_is_adjoint(node)) {
        lt_plan_copy(plan, lt_view_of(node), diagonal);
    } else {
        lt_plan_fill(plan, lt_view_of(node), 0);
        lt_plan_copy(plan, diagonal, lt_view_of(node->src[0]));
    }
}

const struct lt_op lt_op_diag = {
    .n_sources = 1, .shape = diag_shape, .lower = lower_diag, .gradient = lt_adjoint_gradient};

struct ggml_tensor *ggml_diag(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_DIAG, .src = {a}});
}

static const char *get_rel_pos_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    const int64_t side = node->op_params[0];
    if (lt_is_adjoint(node)) {
        *shape = (struct lt_shape){GGML_TYPE_F32, {a->ne[0], 2 * a->ne[1] - 1, 1, 1}};
        return a->ne[1] == a->ne[2] ? lt_require_floats(node) : "the gradient is not square";
    }
    if (side != node->op_params[1] || a->ne[1] != 2 * side - 1 || !ggml_is_matrix(a)) {
        return "qh and kh must be equal, and the table must have 2 * qh - 1 rows";
    }
    *shape = (struct lt_shape){GGML_TYPE_F16, {a->ne[0], side, side, 1}};
    return lt_require_floats(node);
}

static void lower_get_rel_pos(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view square = lt_view_of(lt_is_adjoint(node) ? node->src[0] : node);
    const struct lt_view table = lt_view_of(lt_is_adjoint(node) ? node : node->src[0]);
    const int64_t side = square.ne[1];
    struct lt_view rows = lt_view_slice(table, 1, side - 1, side, -1);
    rows.ne[2] = side;
    rows.nb[2] = table.nb[1];
    if (!lt_is_adjoint(node)) {
        lt_plan_copy(plan, square, rows);
        return;
    }
    lt_plan_fill(plan, table, 0);
    for (int64_t q = 0; q < side; q++) {
        lt_plan_accumulate(plan, lt_view_slice(rows, 2, q, 1, 1), lt_view_slice(square, 2, q, 1, 1));
    }
}

const struct lt_op lt_op_get_rel_pos = {
    .n_sources = 1, .shape = get_rel_pos_shape, .lower = lower_get_rel_pos, .gradient = lt_adjoint_gradient};

struct ggml_tensor *ggml_get_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, int qh, int kh) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_GET_REL_POS, .src = {a}, .params = {qh, kh}});
}

static const char *add_rel_pos_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    const struct ggml_tensor *pw = node->src[1];
    const struct ggml_tensor *ph = node->src[2];
    *shape = lt_shape_of(a);
    if (!lt_is_float_type(pw->type) || !lt_is_float_type(ph->type) || !ggml_are_same_shape(pw, ph) || pw->ne[0] < 1 ||
        a->ne[0] / pw->ne[0] != pw->ne[0] || a->ne[0] % pw->ne[0] != 0 || a->ne[1] != pw->ne[1] * pw->ne[2] ||
        a->ne[2] != pw->ne[3] || a->ne[3] != 1) {
        return "scores [n * n, W * H, B] need two arrays of floats [n, W, H, B]";
    }
    return lt_require_floats(node);
}

static void lower_add_rel_pos(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int64_t side = node->src[1]->ne[0];
    const int64_t ne[] = {side, side, node->ne[1], node->ne[2]};
    struct lt_step step = {
        .kind = LT_STEP_MAP, .dst = lt_view_of(node), .src = {lt_view_of(node->src[0])}, .program = {.n_stages = 2}};
    lt_view_reshape(&step.dst, ne);
    lt_view_reshape(&step.src[0], ne);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t bias_ne[] = {axis == 0 ? side : 1, axis == 1 ? side : 1, ne[2], ne[3]};
        const struct lt_view bias = lt_plan_reshaped(plan, lt_view_of(node->src[1 + axis]), bias_ne);
        step.program.stages[axis] =
            (struct lt_stage){.formula = LT_FORMULA_ADD, .operand = lt_view_broadcast(bias, ne)};
    }
    lt_plan_add(plan, &step);
}

static struct ggml_tensor *add_rel_pos_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                                struct ggml_tensor *grad) {
    if (source == 0) {
        return grad;
    }
    const int64_t side = node->src[1]->ne[0];
    grad = lt_reshaped(ctx, grad, (int64_t[]){side, side, node->ne[1], node->ne[2]});
    return lt_reshaped(ctx, ggml_sum_rows(ctx, source == 1 ? ggml_transpose(ctx, grad) : grad), node->src[1]->ne);
}

const struct lt_op lt_op_add_rel_pos = {.n_sources = 3,
                                        .traits = LT_OP_OVER_SRC0,
                                        .shape = add_rel_pos_shape,
                                        .lower = lower_add_rel_pos,
                                        .gradient = add_rel_pos_gradient};

struct ggml_tensor *ggml_add_rel_pos(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *pw,
                                     struct ggml_tensor *ph) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_ADD_REL_POS, .src = {a, pw, ph}});
}

struct ggml_tensor *ggml_add_rel_pos_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *pw,
                                             struct ggml_tensor *ph) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_ADD_REL_POS, .src = {a, pw, ph}, .params = {1}, .over = a});
}

static const char *windows_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    const int64_t side = node->op_params[0];
    const int64_t *image = node->op == GGML_OP_WIN_PART ? a->ne : shape->ne;
    if (side < 1 || image[1] < 0 || image[2] < 0 || image[3] != 1) {
        return "the windows must have a side of at least 1, and come from one image";
    }
    const int64_t count = lt_div_up(image[1], side) * lt_div_up(image[2], side);
    if (node->op == GGML_OP_WIN_PART) {
        *shape = (struct lt_shape){a->type, {a->ne[0], side, side, count}};
        return lt_require_floats(node);
    }
    shape->type = a->type;
    shape->ne[0] = a->ne[0];
    return a->ne[1] == side && a->ne[2] == side && a->ne[3] == count ? lt_require_floats(node)
                                                                     : "the windows do not cover the image";
}

// One copy for the whole windows of each row of windows, and one for a window that is cut short.
static void lower_windows(struct lt_plan *plan, const struct ggml_tensor *node) {
    const bool cutting = node->op == GGML_OP_WIN_PART;
    const struct lt_view image = lt_view_of(cutting ? node->src[0] : node);
    const struct lt_view windows = lt_view_of(cutting ? node : node->src[0]);
    const int64_t side = node->op_params[0];
    const int64_t whole = image.ne[1] / side;
    if (cutting && lt_view_count(&windows) != lt_view_count(&image)) {
        lt_plan_fill(plan, windows, 0);
    }
    for (int64_t part = 0; part < 2 * lt_div_up(image.ne[2], side); part++) {
        const int64_t row = part / 2;
        const int64_t first = part % 2 ? whole : 0;
        const int64_t ne[] = {image.ne[0], part % 2 ? image.ne[1] % side : side, lt_min(side, image.ne[2] - row * side),
                              part % 2 ? 1 : whole};
        struct lt_view in_image = image;
        struct lt_view in_windows = lt_view_slice(windows, 3, row * lt_div_up(image.ne[1], side) + first, ne[3], 1);
        in_image.data = lt_view_at(&image, 0, first * side, row * side, 0);
        in_image.nb[3] = side * image.nb[1];
        memcpy(in_image.ne, ne, sizeof ne);
        memcpy(in_windows.ne, ne, sizeof ne);
        lt_plan_copy(plan, cutting ? in_windows : in_image, cutting ? in_image : in_windows);
    }
}

static struct ggml_tensor *windows_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                            struct ggml_tensor *grad) {
    const enum ggml_op opposite = node->op == GGML_OP_WIN_PART ? GGML_OP_WIN_UNPART : GGML_OP_WIN_PART;
    return lt_build(
        ctx,
        &(struct lt_node){.op = opposite, .src = {grad}, .params = {node->op_params[0]}, .ne = node->src[source]->ne});
}

const struct lt_op lt_op_windows = {
    .n_sources = 1, .shape = windows_shape, .lower = lower_windows, .gradient = windows_gradient};

struct ggml_tensor *ggml_win_part(struct ggml_context *ctx, struct ggml_tensor *a, int w) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_WIN_PART, .src = {a}, .params = {w}});
}

struct ggml_tensor *ggml_win_unpart(struct ggml_context *ctx, struct ggml_tensor *a, int w0, int h0, int w) {
    return lt_build(
        ctx, &(struct lt_node){.op = GGML_OP_WIN_UNPART, .src = {a}, .params = {w}, .ne = (int64_t[]){1, w0, h0, 1}});
}
