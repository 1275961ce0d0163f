// Transposed convolutions.
#include "ops/conv.h"
#include "ops/conv_backward.h"
#include "ops/gradient.h"
#include "ops/list.h"

static const char *conv_transpose_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct lt_view kernel = lt_conv_view(node, node->src[0]);
    const struct lt_view image = lt_conv_view(node, node->src[1]);
    const struct lt_window window = lt_conv_window(node);
    const bool is_2d = node->op_params[LT_CONV_IS_2D];
    int64_t size[2];
    for (int axis = 0; axis < 2; axis++) {
        size[axis] = (lt_min(image.ne[axis], INT32_MAX) - 1) * window.stride[axis] - 2 * (int64_t)window.pad[axis] +
                     (lt_min(kernel.ne[axis], INT32_MAX) - 1) * window.dilation[axis] + 1;
        if (size[axis] < 1 || image.ne[axis] < 1) {
            return "the input or the result is empty";
        }
    }
    *shape = is_2d ? (struct lt_shape){GGML_TYPE_F32, {size[0], size[1], kernel.ne[2], image.ne[3]}}
                   : (struct lt_shape){GGML_TYPE_F32, {size[0], kernel.ne[2], image.ne[3], 1}};
    if (kernel.ne[3] != image.ne[2] || (!is_2d && (kernel.ne[1] != 1 || image.ne[1] != 1))) {
        return "the kernel's last axis must count the channels of the input";
    }
    if (!lt_is_float_type(kernel.type) || !lt_is_float_type(image.type)) {
        return "the operands must be floats";
    }
    int64_t original[2];
    return lt_slide_window(&window, kernel.ne, size, original);
}

static void lower_conv_transpose(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_window window = lt_conv_window(node);
    lt_plan_conv_transposed(plan, lt_conv_view(node, node), lt_conv_view(node, node->src[0]),
                            lt_conv_view(node, node->src[1]), &window, lt_precision_of(node));
}

// The node is the gradient of a convolution's input, with src[1] in the role of that convolution's own gradient.
static struct ggml_tensor *conv_transpose_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                                   struct ggml_tensor *grad) {
    struct lt_node forward = {.op = GGML_OP_CONV_2D, .src = {node->src[0], grad}};
    memcpy(forward.params, node->op_params, sizeof forward.params);
    struct ggml_tensor *conv = lt_build(ctx, &forward);
    return source == 1 ? conv : lt_gradient_through(ctx, conv, 0, node->src[1]);
}

const struct lt_op lt_op_conv_transpose = {.n_sources = 2,
                                           .traits = LT_OP_HAS_PRECISION,
                                           .shape = conv_transpose_shape,
                                           .lower = lower_conv_transpose,
                                           .gradient = conv_transpose_gradient};

struct ggml_tensor *ggml_conv_transpose_1d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           int s0, int p0, int d0) {
    return lt_build(
        ctx, &(struct lt_node){.op = GGML_OP_CONV_TRANSPOSE_1D, .src = {a, b}, .params = {s0, 1, p0, 0, d0, 1, false}});
}

struct ggml_tensor *ggml_conv_transpose_2d_p0(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              int stride) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CONV_TRANSPOSE_2D,
                                           .src = {a, b},
                                           .params = {stride, stride, 0, 0, 1, 1, true}});
}
