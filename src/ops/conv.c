// Convolutions in one and two dimensions, and the patches they meet.
#include "ops/conv.h"

#include "ops/conv_backward.h"
#include "ops/gradient.h"
#include "ops/list.h"

enum { ROLE = LT_CONV_IS_2D + 1 };

// A convolution and its two gradients tie the same three tensors together. A node computes the one that its ROLE names
// from the two others, which are its sources in this order.
enum role { RESULT, KERNEL, IMAGE, ROLE_COUNT };

static int source_of(enum role computed, enum role role) {
    return (int)role - (role > computed);
}

static const struct ggml_tensor *in_role(const struct ggml_tensor *node, enum role role) {
    const enum role computed = (enum role)node->op_params[ROLE];
    return role == computed ? node : node->src[source_of(computed, role)];
}

// Coordinates in kernels are 32-bit.
#define MAX_EXTENT (INT32_MAX / 2)
// Leaves room for a step times the lanes of a vector.
#define MAX_STEP (1 << 24)

struct lt_view lt_conv_view(const struct ggml_tensor *node, const struct ggml_tensor *tensor) {
    const struct lt_view view = lt_view_of(tensor);
    return node->op_params[LT_CONV_IS_2D] ? view : lt_view_permute(view, 0, 3, 1, 2);
}

struct lt_window lt_conv_window(const struct ggml_tensor *node) {
    struct lt_window window = {.stride = {1, 1}, .dilation = {1, 1}};
    for (int axis = 0; axis < (node->op_params[LT_CONV_IS_2D] ? 2 : 1); axis++) {
        window.stride[axis] = node->op_params[LT_CONV_STRIDE + axis];
        window.pad[axis] = node->op_params[LT_CONV_PAD + axis];
        window.dilation[axis] = node->op_params[LT_CONV_DILATION + axis];
    }
    return window;
}

const char *lt_slide_window(const struct lt_window *window, const int64_t kernel[2], const int64_t image[2],
                            int64_t size[2]) {
    for (int axis = 0; axis < 2; axis++) {
        const int64_t padded = image[axis] + 2 * (int64_t)window->pad[axis];
        if (window->stride[axis] < 1 || window->dilation[axis] < 1 || kernel[axis] < 1) {
            return "the stride, the dilation and the kernel's size must be at least 1";
        }
        if (lt_max(window->stride[axis], window->dilation[axis]) > MAX_STEP) {
            return "the stride or the dilation is over the limit of 2^24";
        }
        if (lt_max(padded, lt_max(image[axis], kernel[axis])) > MAX_EXTENT) {
            return "an axis of the padded input is longer than 2^30";
        }
        const int64_t span = (kernel[axis] - 1) * window->dilation[axis] + 1;
        if (span > padded) {
            return "the kernel is larger than the padded input";
        }
        size[axis] = (padded - span) / window->stride[axis] + 1;
    }
    return NULL;
}

// Gives the width and height of the result.
static const char *slide_kernel(const struct ggml_tensor *node, const struct lt_view *kernel,
                                const struct lt_view *image, int64_t size[2]) {
    const struct lt_window window = lt_conv_window(node);
    const char *problem = lt_slide_window(&window, kernel->ne, image->ne, size);
    if (problem) {
        return problem;
    }
    if (!node->op_params[LT_CONV_IS_2D] && (kernel->ne[1] != 1 || image->ne[1] != 1)) {
        return "in one dimension the operands have three axes";
    }
    if (kernel->ne[2] != image->ne[2]) {
        return "the kernel and the input differ in their number of channels";
    }
    return lt_is_float_type(image->type) ? NULL : "the input must be f32, f16 or bf16";
}

static const char *result_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct lt_view kernel = lt_conv_view(node, node->src[0]);
    const struct lt_view image = lt_conv_view(node, node->src[1]);
    int64_t size[2] = {1, 1};
    const char *problem = slide_kernel(node, &kernel, &image, size);
    *shape = node->op_params[LT_CONV_IS_2D]
                 ? (struct lt_shape){GGML_TYPE_F32, {size[0], size[1], kernel.ne[3], image.ne[3]}}
                 : (struct lt_shape){GGML_TYPE_F32, {size[0], kernel.ne[3], image.ne[3], 1}};
    return problem || lt_is_float_type(kernel.type) ? problem : "the kernel must be f32, f16 or bf16";
}

// A gradient has the shape that was asked for, if a forward node with that operand would give the right result.
static const char *check_adjoint(const struct ggml_tensor *forward, const struct ggml_tensor *result,
                                 const char *(*rule)(const struct ggml_tensor *, struct lt_shape *)) {
    struct lt_shape expected = lt_shape_of(result);
    const char *problem = rule(forward, &expected);
    return problem || memcmp(expected.ne, result->ne, sizeof expected.ne) == 0
               ? problem
               : "the gradient does not have the shape of the result";
}

static struct ggml_tensor f32_like(struct lt_shape *shape) {
    shape->type = GGML_TYPE_F32;
    return (struct ggml_tensor){.type = GGML_TYPE_F32, .ne = {shape->ne[0], shape->ne[1], shape->ne[2], shape->ne[3]}};
}

static const char *conv_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const int32_t role = node->op_params[ROLE];
    if (role != KERNEL && role != IMAGE) {
        return role == RESULT ? result_shape(node, shape) : "the parameters are not those of a convolution";
    }
    struct ggml_tensor asked = f32_like(shape);
    struct ggml_tensor forward = *node;
    forward.src[0] = role == KERNEL ? &asked : node->src[1];
    forward.src[1] = role == IMAGE ? &asked : node->src[1];
    return lt_require_floats(node) ? lt_require_floats(node) : check_adjoint(&forward, node->src[0], result_shape);
}

static void lower_conv(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view result = lt_conv_view(node, in_role(node, RESULT));
    const struct lt_view kernel = lt_conv_view(node, in_role(node, KERNEL));
    const struct lt_view image = lt_conv_view(node, in_role(node, IMAGE));
    const struct lt_window window = lt_conv_window(node);
    const enum ggml_prec precision = lt_precision_of(node);
    if (node->op_params[ROLE] == KERNEL) {
        lt_plan_conv_filter(plan, kernel, result, image, &window, precision);
    } else if (node->op_params[ROLE] == IMAGE) {
        lt_plan_conv_transposed(plan, image, kernel, result, &window, precision);
    } else if (lt_view_count(&image) == 0) {
        lt_plan_fill(plan, result, 0);
    } else {
        lt_plan_add(
            plan,
            &(struct lt_step){
                .kind = LT_STEP_CONV, .precision = precision, .dst = result, .src = {kernel, image}, .window = window});
    }
}

// The gradient takes the place of the node, and the source's role is the one to compute.
static struct ggml_tensor *conv_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                         struct ggml_tensor *grad) {
    const enum role computed = (enum role)node->op_params[ROLE];
    const enum role wanted = (enum role)(source + (source >= (int)computed));
    struct lt_node adjoint = {
        .op = node->op, .src = {node->src[1 - source], node->src[1 - source]}, .ne = node->src[source]->ne};
    adjoint.src[source_of(wanted, computed)] = grad;
    memcpy(adjoint.params, node->op_params, sizeof adjoint.params);
    adjoint.params[ROLE] = (int32_t)wanted;
    return lt_build(ctx, &adjoint);
}

const struct lt_op lt_op_conv = {.n_sources = 2,
                                 .traits = LT_OP_HAS_PRECISION | LT_OP_ANY_LAYOUT,
                                 .shape = conv_shape,
                                 .lower = lower_conv,
                                 .gradient = conv_gradient};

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
    struct lt_view kernel = lt_conv_view(node, node->src[0]);
    const struct lt_view image = lt_conv_view(node, node->src[1]);
    // Only the kernel's size and channels count.
    kernel.ne[1] = node->op_params[LT_CONV_IS_2D] ? kernel.ne[1] : 1;
    int64_t size[2] = {1, 1};
    const char *problem = slide_kernel(node, &kernel, &image, size);
    const int64_t patch = kernel.ne[0] * kernel.ne[1] * kernel.ne[2];
    *shape = node->op_params[LT_CONV_IS_2D] ? (struct lt_shape){shape->type, {patch, size[0], size[1], image.ne[3]}}
                                            : (struct lt_shape){shape->type, {patch, size[0], image.ne[3], 1}};
    return problem || lt_is_float_type(shape->type) ? problem : "the result must be f32, f16 or bf16";
}

static void lower_im2col(struct lt_plan *plan, const struct ggml_tensor *node) {
    const bool is_2d = node->op_params[LT_CONV_IS_2D];
    struct lt_step step = {.kind = LT_STEP_IM2COL,
                           .dst = is_2d ? lt_view_of(node) : lt_view_permute(lt_view_of(node), 0, 1, 3, 2),
                           .src = {lt_conv_view(node, node->src[1])},
                           .window = lt_conv_window(node)};
    step.window.size[0] = (int32_t)node->src[0]->ne[0];
    step.window.size[1] = is_2d ? (int32_t)node->src[0]->ne[1] : 1;
    lt_plan_add(plan, &step);
}

// Taking patches and summing them back are each other's gradient.
static struct ggml_tensor *patches_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                            struct ggml_tensor *grad) {
    struct lt_node adjoint = {
        .op = source == 1 ? GGML_OP_IM2COL_BACK : GGML_OP_IM2COL, .ne = node->src[source]->ne, .type = &grad->type};
    adjoint.src[1 - source] = grad;
    adjoint.src[source] = node->src[1 - source];
    memcpy(adjoint.params, node->op_params, sizeof adjoint.params);
    return lt_build(ctx, &adjoint);
}

const struct lt_op lt_op_im2col = {
    .n_sources = 2, .shape = im2col_shape, .lower = lower_im2col, .gradient = patches_gradient, .constant_sources = 1};

struct ggml_tensor *ggml_im2col(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0, int s1,
                                int p0, int p1, int d0, int d1, bool is_2D, enum ggml_type dst_type) {
    return lt_build(
        ctx, &(struct lt_node){
                 .op = GGML_OP_IM2COL, .src = {a, b}, .params = {s0, s1, p0, p1, d0, d1, is_2D}, .type = &dst_type});
}

static const char *im2col_back_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    struct ggml_tensor image = f32_like(shape);
    struct ggml_tensor forward = *node;
    forward.src[0] = node->src[1];
    forward.src[1] = &image;
    return check_adjoint(&forward, node->src[0], im2col_shape);
}

// Narrows an image and the positions of patches, along one axis, to where a tap of those patches meets the image.
static void meet_tap(struct lt_view *image, struct lt_view *patches, const struct lt_window *window, int axis,
                     int64_t tap) {
    const int64_t stride = window->stride[axis];
    const int64_t start = tap * window->dilation[axis] - window->pad[axis];
    const struct lt_inside inside = lt_positions_inside(start, stride, patches->ne[axis], image->ne[axis]);
    *image = lt_view_slice(*image, axis, start + inside.first * stride, inside.count, stride);
    *patches = lt_view_slice(*patches, axis, inside.first, inside.count, 1);
}

static void lower_im2col_back(struct lt_plan *plan, const struct ggml_tensor *node) {
    const bool is_2d = node->op_params[LT_CONV_IS_2D];
    const struct lt_window window = lt_conv_window(node);
    const int64_t width = node->src[1]->ne[0];
    const int64_t n_taps = is_2d ? width * node->src[1]->ne[1] : width;
    const struct lt_view all = lt_view_permute(lt_view_of(node->src[0]), 1, is_2d ? 2 : 3, 0, is_2d ? 3 : 2);
    lt_plan_fill(plan, lt_view_of(node), 0);
    for (int64_t tap = 0; tap < n_taps; tap++) {
        struct lt_view image = lt_conv_view(node, node);
        struct lt_view patches = lt_view_slice(all, 2, tap, image.ne[2], n_taps);
        meet_tap(&image, &patches, &window, 0, tap % width);
        meet_tap(&image, &patches, &window, 1, tap / width);
        lt_plan_accumulate(plan, image, patches);
    }
}

const struct lt_op lt_op_im2col_back = {.n_sources = 2,
                                        .shape = im2col_back_shape,
                                        .lower = lower_im2col_back,
                                        .gradient = patches_gradient,
                                        .constant_sources = 2};

struct ggml_tensor *ggml_im2col_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                     int64_t *ne, int s0, int s1, int p0, int p1, int d0, int d1, bool is_2D) {
    return lt_build(ctx,
                    &(struct lt_node){
                        .op = GGML_OP_IM2COL_BACK, .src = {a, b}, .params = {s0, s1, p0, p1, d0, d1, is_2D}, .ne = ne});
}
