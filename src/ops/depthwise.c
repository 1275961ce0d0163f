// Convolutions with one filter for each channel.
#include "ops/conv.h"
#include "ops/gradient.h"
#include "ops/list.h"

// The operands and the result in the axes of a two-dimensional convolution, whichever op the node has.
static struct lt_step step_of(const struct ggml_tensor *node) {
    struct lt_step step = {.kind = LT_STEP_DEPTHWISE, .dst = lt_view_of(node)};
    if (node->op == GGML_OP_SSM_CONV) {
        step.dst = lt_view_permute(step.dst, 1, 3, 0, 2);
        step.src[0] = lt_view_permute(lt_view_of(node->src[1]), 0, 3, 2, 1);
        step.src[1] = lt_view_permute(lt_view_of(node->src[0]), 0, 3, 1, 2);
        step.window = (struct lt_window){.stride = {1, 1}, .dilation = {1, 1}};
        return step;
    }
    step.dst = lt_conv_view(node, node);
    step.src[0] = lt_conv_view(node, node->src[0]);
    step.src[1] = lt_conv_view(node, node->src[1]);
    step.window = lt_conv_window(node);
    if (step.src[0].ne[3] == 1) { // the channels may also lie along axis 2
        step.src[0] = lt_view_permute(step.src[0], 0, 1, 3, 2);
    }
    return step;
}

static bool is_2d(const struct ggml_tensor *node) {
    return node->op == GGML_OP_CONV_2D_DW && node->op_params[LT_CONV_IS_2D];
}

static const char *depthwise_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct lt_step step = step_of(node);
    const struct lt_view *kernel = &step.src[0];
    const struct lt_view *image = &step.src[1];
    int64_t size[2] = {1, 1};
    const char *problem = lt_slide_window(&step.window, kernel->ne, image->ne, size);
    *shape = node->op == GGML_OP_SSM_CONV ? (struct lt_shape){GGML_TYPE_F32, {image->ne[2], size[0], image->ne[3], 1}}
             : is_2d(node) ? (struct lt_shape){GGML_TYPE_F32, {size[0], size[1], image->ne[2], image->ne[3]}}
                           : (struct lt_shape){GGML_TYPE_F32, {size[0], image->ne[2], image->ne[3], 1}};
    if (kernel->ne[2] != 1 || kernel->ne[3] != image->ne[2] ||
        (!is_2d(node) && (kernel->ne[1] != 1 || image->ne[1] != 1))) {
        return "the kernel must have one filter for each channel of the input";
    }
    return problem || (lt_is_float_type(kernel->type) && lt_is_float_type(image->type)) ? problem
                                                                                        : "the operands must be floats";
}

static void lower_depthwise(struct lt_plan *plan, const struct ggml_tensor *node) {
    struct lt_step step = step_of(node);
    if (lt_view_count(&step.src[1]) == 0) {
        lt_plan_fill(plan, step.dst, 0);
        return;
    }
    if (step.src[1].type != GGML_TYPE_F32) {
        step.src[1] = lt_plan_rows(plan, step.src[1], GGML_TYPE_F32);
    }
    lt_plan_add(plan, &step);
}

// Each channel's patches are multiplied with its filter.
static struct ggml_tensor *depthwise_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                              struct ggml_tensor *grad) {
    const bool is_ssm = node->op == GGML_OP_SSM_CONV;
    const struct lt_step step = step_of(node);
    const struct lt_window *w = &step.window;
    const int64_t *size = step.src[0].ne;
    const int64_t *image = step.src[1].ne;
    struct ggml_tensor *kernel = lt_reshaped(ctx, node->src[is_ssm], size);
    struct ggml_tensor *planes =
        lt_reshaped(ctx, node->src[!is_ssm], (int64_t[]){image[0], image[1], 1, image[2] * image[3]});
    struct ggml_tensor *patches = ggml_im2col(ctx, kernel, planes, w->stride[0], w->stride[1], w->pad[0], w->pad[1],
                                              w->dilation[0], w->dilation[1], true, GGML_TYPE_F32);
    const int64_t taps = size[0] * size[1];
    const int64_t pixels = step.dst.ne[0] * step.dst.ne[1];
    grad = lt_reshaped(ctx, is_ssm ? ggml_transpose(ctx, grad) : grad, (int64_t[]){1, pixels, image[2], image[3]});
    kernel = lt_reshaped(ctx, kernel, (int64_t[]){taps, 1, image[2], 1});
    if (source == is_ssm) {
        grad = ggml_out_prod(ctx, lt_reshaped(ctx, patches, (int64_t[]){taps, pixels, image[2], image[3]}), grad);
        grad = ggml_repeat_back(ctx, grad, kernel);
    } else {
        grad = ggml_mul(ctx, ggml_repeat_4d(ctx, grad, taps, pixels, image[2], image[3]), kernel);
        grad = lt_gradient_through(ctx, patches, 1, lt_reshaped(ctx, grad, patches->ne));
    }
    return lt_reshaped(ctx, grad, node->src[source]->ne);
}

const struct lt_op lt_op_depthwise = {
    .n_sources = 2, .shape = depthwise_shape, .lower = lower_depthwise, .gradient = depthwise_gradient};

struct ggml_tensor *ggml_conv_2d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                    int s1, int p0, int p1, int d0, int d1) {
    return lt_build(
        ctx, &(struct lt_node){.op = GGML_OP_CONV_2D_DW, .src = {a, b}, .params = {s0, s1, p0, p1, d0, d1, true}});
}

struct ggml_tensor *ggml_conv_2d_dw_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                           int stride0, int stride1, int pad0, int pad1, int dilation0, int dilation1) {
    struct ggml_tensor *result = ggml_conv_2d_dw(ctx, a, b, stride0, stride1, pad0, pad1, dilation0, dilation1);
    if (!lt_has_mark(result, LT_MARK_FAILED) && ggml_is_contiguous_channels(b)) {
        result->nb[2] = sizeof(float);
        result->nb[0] = result->nb[2] * (size_t)result->ne[2];
        result->nb[1] = result->nb[0] * (size_t)result->ne[0];
    }
    return result;
}

struct ggml_tensor *ggml_conv_1d_dw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                    int p0, int d0) {
    return lt_build(ctx,
                    &(struct lt_node){.op = GGML_OP_CONV_2D_DW, .src = {a, b}, .params = {s0, 1, p0, 0, d0, 1, false}});
}

struct ggml_tensor *ggml_conv_1d_dw_ph(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                       int d0) {
    return ggml_conv_1d_dw(ctx, a, b, s0, a ? (int)lt_min(a->ne[0] / 2, INT32_MAX) : 0, d0);
}

struct ggml_tensor *ggml_ssm_conv(struct ggml_context *ctx, struct ggml_tensor *sx, struct ggml_tensor *c) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_SSM_CONV, .src = {sx, c}});
}
