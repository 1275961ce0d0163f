// Convolutions in one and two dimensions, and the patches they meet.
#include "ops/list.h"

// The parameters of both ops. The first three come in pairs, x then y.
enum { STRIDE = 0, PAD = 2, DILATION = 4, IS_2D = 6 };

// Coordinates in kernels are 32-bit.
#define MAX_EXTENT (INT32_MAX / 2)

// A one-dimensional tensor is a two-dimensional one of height 1.
static struct lt_view as_2d(const struct ggml_tensor *node, const struct ggml_tensor *tensor) {
    const struct lt_view view = lt_view_of(tensor);
    return node->op_params[IS_2D] ? view : lt_view_permute(view, 0, 3, 1, 2);
}

static struct lt_window window_of(const struct ggml_tensor *node) {
    struct lt_window window = {.stride = {1, 1}, .dilation = {1, 1}};
    for (int axis = 0; axis < (node->op_params[IS_2D] ? 2 : 1); axis++) {
        window.stride[axis] = node->op_params[STRIDE + axis];
        window.pad[axis] = node->op_params[PAD + axis];
        window.dilation[axis] = node->op_params[DILATION + axis];
    }
    return window;
}

// Gives the width and height of the result.
static const char *slide_kernel(const struct ggml_tensor *node, const struct lt_view *kernel,
                                const struct lt_view *image, int64_t size[2]) {
    const struct lt_window window = window_of(node);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t padded = image->ne[axis] + 2 * (int64_t)window.pad[axis];
        if (window.stride[axis] < 1 || window.dilation[axis] < 1 || kernel->ne[axis] < 1) {
            return "the stride, the dilation and the kernel's size must be at least 1";
        }
        if (lt_max(padded, lt_max(image->ne[axis], kernel->ne[axis])) > MAX_EXTENT) {
            return "an axis of the padded input is longer than 2^30";
        }
        const int64_t span = (kernel->ne[axis] - 1) * window.dilation[axis] + 1;
        if (span > padded) {
            return "the kernel is larger than the padded input";
        }
        size[axis] = (padded - span) / window.stride[axis] + 1;
    }
    if (!node->op_params[IS_2D] && (kernel->ne[1] != 1 || image->ne[1] != 1)) {
        return "in one dimension the operands have three axes";
    }
    if (kernel->ne[2] != image->ne[2]) {
        return "the kernel and the input differ in their number of channels";
    }
    return lt_is_float_type(image->type) ? NULL : "the input must be f32, f16 or bf16";
}

static const char *conv_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct lt_view kernel = as_2d(node, node->src[0]);
    const struct lt_view image = as_2d(node, node->src[1]);
    int64_t size[2] = {1, 1};
    const char *problem = slide_kernel(node, &kernel, &image, size);
    *shape = node->op_params[IS_2D] ? (struct lt_shape){GGML_TYPE_F32, {size[0], size[1], kernel.ne[3], image.ne[3]}}
                                    : (struct lt_shape){GGML_TYPE_F32, {size[0], kernel.ne[3], image.ne[3], 1}};
    return problem || lt_is_float_type(kernel.type) ? problem : "the kernel must be f32, f16 or bf16";
}

static void lower_conv(struct lt_plan *plan, const struct ggml_tensor *node) {
    if (ggml_is_empty(node->src[1])) {
        lt_plan_fill(plan, lt_view_of(node), 0);
        return;
    }
    lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_CONV,
                                        .precision = lt_precision_of(node),
                                        .dst = as_2d(node, node),
                                        .src = {as_2d(node, node->src[0]), as_2d(node, node->src[1])},
                                        .window = window_of(node)});
}

const struct lt_op lt_op_conv = {
    .n_sources = 2, .traits = LT_OP_HAS_PRECISION | LT_OP_ANY_LAYOUT, .shape = conv_shape, .lower = lower_conv};

struct ggml_tensor *ggml_conv_2d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0, int s1,
                                 int p0, int p1, int d0, int d1) {
    return lt_build(ctx,
                    &(struct lt_node){.op = GGML_OP_CONV_2D, .src = {a, b}, .params = {s0, s1, p0, p1, d0, d1, true}});
}

struct ggml_tensor *ggml_conv_2d_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                        int s1, int p0, int p1, int d0, int d1) {
    return ggml_conv_2d(ctx, a, b, s0, s1, p0, p1, d0, d1);
}

static int kernel_size(const struct ggml_tensor *kernel, int axis) {
    return kernel ? (int)lt_min(kernel->ne[axis], INT32_MAX) : 1;
}

struct ggml_tensor *ggml_conv_2d_sk_p0(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return ggml_conv_2d(ctx, a, b, kernel_size(a, 0), kernel_size(a, 1), 0, 0, 1, 1);
}

struct ggml_tensor *ggml_conv_2d_s1_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return ggml_conv_2d(ctx, a, b, 1, 1, kernel_size(a, 0) / 2, kernel_size(a, 1) / 2, 1, 1);
}

struct ggml_tensor *ggml_conv_1d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0, int p0,
                                 int d0) {
    return lt_build(ctx,
                    &(struct lt_node){.op = GGML_OP_CONV_2D, .src = {a, b}, .params = {s0, 1, p0, 0, d0, 1, false}});
}

struct ggml_tensor *ggml_conv_1d_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s,
                                    int d) {
    return ggml_conv_1d(ctx, a, b, s, kernel_size(a, 0) / 2, d);
}

static const char *im2col_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    struct lt_view kernel = as_2d(node, node->src[0]);
    const struct lt_view image = as_2d(node, node->src[1]);
    // Only the kernel's size and channels count.
    kernel.ne[1] = node->op_params[IS_2D] ? kernel.ne[1] : 1;
    int64_t size[2] = {1, 1};
    const char *problem = slide_kernel(node, &kernel, &image, size);
    const int64_t patch = kernel.ne[0] * kernel.ne[1] * kernel.ne[2];
    *shape = node->op_params[IS_2D] ? (struct lt_shape){shape->type, {patch, size[0], size[1], image.ne[3]}}
                                    : (struct lt_shape){shape->type, {patch, size[0], image.ne[3], 1}};
    return problem || lt_is_float_type(shape->type) ? problem : "the result must be f32, f16 or bf16";
}

static void lower_im2col(struct lt_plan *plan, const struct ggml_tensor *node) {
    const bool is_2d = node->op_params[IS_2D];
    struct lt_step step = {.kind = LT_STEP_IM2COL,
                           .dst = is_2d ? lt_view_of(node) : lt_view_permute(lt_view_of(node), 0, 1, 3, 2),
                           .src = {as_2d(node, node->src[1])},
                           .window = window_of(node)};
    step.window.size[0] = (int32_t)node->src[0]->ne[0];
    step.window.size[1] = is_2d ? (int32_t)node->src[0]->ne[1] : 1;
    lt_plan_add(plan, &step);
}

const struct lt_op lt_op_im2col = {.n_sources = 2, .shape = im2col_shape, .lower = lower_im2col};

struct ggml_tensor *ggml_im2col(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0, int s1,
                                int p0, int p1, int d0, int d1, bool is_2D, enum ggml_type dst_type) {
    return lt_build(
        ctx, &(struct lt_node){
                 .op = GGML_OP_IM2COL, .src = {a, b}, .params = {s0, s1, p0, p1, d0, d1, is_2D}, .type = &dst_type});
}
