// Convolutions in three dimensions and their patches, as two-dimensional ones for each layer of the kernel.
#include "ops/conv.h"
#include "ops/gradient.h"
#include "ops/list.h"

// The first three come in threes: x, y, z.
enum { STRIDE = 0, PAD = 3, DILATION = 6, CHANNELS = 9 };
enum { Z = 2 };

// The window over axes `first` and `first` + 1.
static struct lt_window window_from(const struct ggml_tensor *node, int first) {
    const int32_t *p = node->op_params + first;
    return (struct lt_window){
        .stride = {p[STRIDE], p[STRIDE + 1]}, .pad = {p[PAD], p[PAD + 1]}, .dilation = {p[DILATION], p[DILATION + 1]}};
}

static const char *slide_volume(const struct ggml_tensor *node, int64_t size[3]) {
    const struct ggml_tensor *kernel = node->src[0];
    const struct ggml_tensor *volume = node->src[1];
    const int64_t channels = node->op_params[CHANNELS];
    const char *problem = NULL;
    for (int first = 0; first < 2 && !problem; first++) {
        const struct lt_window window = window_from(node, first);
        problem = lt_slide_window(&window, kernel->ne + first, volume->ne + first, size + first);
    }
    if (channels < 1 || kernel->ne[3] % channels != 0 || volume->ne[3] % channels != 0) {
        return "the last axes of both operands must be multiples of the number of channels";
    }
    return problem || lt_is_float_type(volume->type) ? problem : "the input must hold floats";
}

static int64_t per_channel(const struct ggml_tensor *node, int source) {
    return node->src[source]->ne[3] / lt_max(1, node->op_params[CHANNELS]);
}

// The layers of the result that one layer of the kernel reaches, and the images [W, H, IC, count] it meets there.
struct layers {
    int64_t first, count;
    struct lt_view images;
};

static struct layers layers_met(const struct ggml_tensor *node, int64_t depth, int64_t item, int64_t tap) {
    const int64_t channels = node->op_params[CHANNELS];
    const int64_t stride = node->op_params[STRIDE + Z];
    const int64_t start = tap * node->op_params[DILATION + Z] - node->op_params[PAD + Z];
    const struct lt_inside inside = lt_positions_inside(start, stride, depth, node->src[1]->ne[Z]);
    struct lt_view volume = lt_view_slice(lt_view_of(node->src[1]), 3, item * channels, channels, 1);
    volume = lt_view_slice(volume, Z, start + inside.first * stride, inside.count, stride);
    return (struct layers){inside.first, inside.count, lt_view_permute(volume, 0, 1, 3, 2)};
}

static const char *conv_3d_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    int64_t size[3] = {1, 1, 1};
    const char *problem = slide_volume(node, size);
    *shape = (struct lt_shape){GGML_TYPE_F32, {size[0], size[1], size[2], per_channel(node, 0) * per_channel(node, 1)}};
    return problem || lt_is_float_type(node->src[0]->type) ? problem : "the kernel must hold floats";
}

static void lower_conv_3d(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int64_t n_filters = per_channel(node, 0);
    const struct lt_view part =
        lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){node->ne[0], node->ne[1], n_filters, node->ne[Z]});
    lt_plan_fill(plan, lt_view_of(node), 0);
    for (int64_t item = 0; item < per_channel(node, 1) && !ggml_is_empty(node->src[1]); item++) {
        const struct lt_view result =
            lt_view_permute(lt_view_slice(lt_view_of(node), 3, item * n_filters, n_filters, 1), 0, 1, 3, 2);
        for (int64_t tap = 0; tap < node->src[0]->ne[Z]; tap++) {
            const struct layers layers = layers_met(node, node->ne[Z], item, tap);
            struct lt_step step = {.kind = LT_STEP_CONV,
                                   .precision = lt_precision_of(node),
                                   .dst = lt_view_slice(part, 3, 0, layers.count, 1),
                                   .src = {lt_view_slice(lt_view_of(node->src[0]), Z, tap, 1, 1), layers.images},
                                   .window = window_from(node, 0)};
            lt_view_reshape(&step.src[0],
                            (int64_t[]){step.src[0].ne[0], step.src[0].ne[1], node->op_params[CHANNELS], n_filters});
            lt_plan_add(plan, &step);
            const struct lt_view sums = lt_view_slice(result, 3, layers.first, layers.count, 1);
            lt_plan_accumulate(plan, sums, step.dst);
        }
    }
}

// The node multiplies its patches with the filters.
static struct ggml_tensor *conv_3d_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                            struct ggml_tensor *grad) {
    struct lt_node unfolding = {.op = GGML_OP_IM2COL_3D, .src = {node->src[0], node->src[1]}, .type = &grad->type};
    memcpy(unfolding.params, node->op_params, (CHANNELS + 1) * sizeof *node->op_params);
    struct ggml_tensor *patches = lt_build(ctx, &unfolding);
    const int64_t voxels = node->ne[0] * node->ne[1] * node->ne[2];
    const int64_t n_filters = per_channel(node, 0);
    const int64_t n_items = per_channel(node, 1);
    struct ggml_tensor *filters = lt_reshaped(ctx, node->src[0], (int64_t[]){patches->ne[0], n_filters, 1, 1});
    grad = lt_reshaped(ctx, grad, (int64_t[]){voxels, n_filters, n_items, 1});
    if (source == 1) {
        return lt_gradient_through(ctx, patches, 1, lt_reshaped(ctx, ggml_out_prod(ctx, filters, grad), patches->ne));
    }
    patches = lt_reshaped(ctx, patches, (int64_t[]){patches->ne[0], voxels, n_items, 1});
    grad = ggml_repeat_back(ctx, ggml_out_prod(ctx, patches, ggml_transpose(ctx, grad)), filters);
    return lt_reshaped(ctx, grad, node->src[0]->ne);
}

const struct lt_op lt_op_conv_3d = {.n_sources = 2,
                                    .traits = LT_OP_HAS_PRECISION,
                                    .shape = conv_3d_shape,
                                    .lower = lower_conv_3d,
                                    .gradient = conv_3d_gradient};

static const char *im2col_3d_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    int64_t size[3] = {1, 1, 1};
    const char *problem = slide_volume(node, size);
    const int64_t *kernel = node->src[0]->ne;
    const int64_t patch = problem ? 1 : kernel[0] * kernel[1] * kernel[Z] * node->op_params[CHANNELS];
    *shape = (struct lt_shape){shape->type, {patch, size[0], size[1], size[Z] * per_channel(node, 1)}};
    return problem || lt_is_float_type(shape->type) ? problem : "the result must hold floats";
}

static void lower_im2col_3d(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int64_t *kernel = node->src[0]->ne;
    const int64_t area = kernel[0] * kernel[1];
    const int64_t channels = node->op_params[CHANNELS];
    const int64_t depth = node->ne[3] / lt_max(1, per_channel(node, 1));
    const struct lt_view result = lt_view_of(node);
    const struct lt_view part =
        lt_plan_temporary(plan, node->type, (int64_t[]){area * channels, node->ne[1], node->ne[2], depth});
    lt_plan_fill(plan, result, 0);
    for (int64_t index = 0; index < per_channel(node, 1) * kernel[Z]; index++) {
        const int64_t item = index / kernel[Z];
        const int64_t tap = index % kernel[Z];
        const struct layers layers = layers_met(node, depth, item, tap);
        if (layers.count == 0) {
            continue;
        }
        struct lt_step step = {.kind = LT_STEP_IM2COL,
                               .dst = lt_view_slice(part, 3, 0, layers.count, 1),
                               .src = {layers.images},
                               .window = window_from(node, 0)};
        step.window.size[0] = (int32_t)kernel[0];
        step.window.size[1] = (int32_t)kernel[1];
        lt_plan_add(plan, &step);
        struct lt_view to = result;
        to.data = lt_view_at(&result, tap * area, 0, 0, item * depth + layers.first);
        struct lt_copy_axis axes[] = {{area, to.nb[0], part.nb[0]},
                                      {channels, to.nb[0] * area * kernel[Z], part.nb[0] * area},
                                      {part.ne[1], to.nb[1], part.nb[1]},
                                      {part.ne[2], to.nb[2], part.nb[2]},
                                      {layers.count, to.nb[3], part.nb[3]}};
        lt_plan_copy_axes(plan, to, part, axes, LT_COUNT(axes));
    }
}

// The patches are those along z of the patches over x and y, so the gradient goes back through two flat unfoldings.
static struct ggml_tensor *im2col_3d_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                              struct ggml_tensor *grad) {
    const int32_t *p = node->op_params;
    const int64_t *size = node->src[0]->ne;
    const int64_t *volume = node->src[source]->ne;
    const int64_t area = size[0] * size[1];
    const int64_t pixels = node->ne[1] * node->ne[2];
    struct ggml_tensor *planes =
        lt_reshaped(ctx, node->src[source], (int64_t[]){volume[0], volume[1], 1, volume[2] * volume[3]});
    struct ggml_tensor *flat =
        ggml_im2col(ctx, ggml_new_tensor_2d(ctx, GGML_TYPE_F16, size[0], size[1]), planes, p[STRIDE], p[STRIDE + 1],
                    p[PAD], p[PAD + 1], p[DILATION], p[DILATION + 1], true, GGML_TYPE_F32);
    struct ggml_tensor *stacks =
        ggml_permute(ctx, lt_reshaped(ctx, flat, (int64_t[]){area, pixels, volume[2], volume[3]}), 2, 0, 1, 3);
    stacks = lt_reshaped(ctx, stacks, (int64_t[]){pixels, volume[2], area * p[CHANNELS], per_channel(node, source)});
    struct ggml_tensor *deep =
        ggml_im2col(ctx, ggml_new_tensor_3d(ctx, GGML_TYPE_F16, 1, size[Z], stacks->ne[2]), stacks, 1, p[STRIDE + Z], 0,
                    p[PAD + Z], 1, p[DILATION + Z], true, GGML_TYPE_F32);

    grad = lt_reshaped(ctx, grad, (int64_t[]){area, size[Z], p[CHANNELS], pixels * node->ne[3]});
    grad = lt_gradient_through(ctx, deep, 1, lt_reshaped(ctx, ggml_transpose(ctx, grad), deep->ne));
    grad = ggml_permute(ctx, lt_reshaped(ctx, grad, (int64_t[]){pixels, volume[2], area, volume[3]}), 1, 2, 0, 3);
    return lt_reshaped(ctx, lt_gradient_through(ctx, flat, 1, lt_reshaped(ctx, grad, flat->ne)), volume);
}

const struct lt_op lt_op_im2col_3d = {.n_sources = 2,
                                      .shape = im2col_3d_shape,
                                      .lower = lower_im2col_3d,
                                      .gradient = im2col_3d_gradient,
                                      .constant_sources = 1};

// 0, which the rules refuse, for a count that is out of range.
static int32_t channels_param(int64_t channels) {
    return channels < 0 || channels > INT32_MAX ? 0 : (int32_t)channels;
}

struct ggml_tensor *ggml_conv_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int64_t IC,
                                 int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CONV_3D,
                                           .src = {a, b},
                                           .params = {s0, s1, s2, p0, p1, p2, d0, d1, d2, channels_param(IC)}});
}

struct ggml_tensor *ggml_conv_3d_direct(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int s0,
                                        int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2, int n_channels,
                                        int n_batch, int n_channels_out) {
    const bool counts_agree =
        a && b && a->ne[3] == (int64_t)n_channels * n_channels_out && b->ne[3] == (int64_t)n_channels * n_batch;
    return ggml_conv_3d(ctx, a, b, counts_agree ? n_channels : 0, s0, s1, s2, p0, p1, p2, d0, d1, d2);
}

struct ggml_tensor *ggml_im2col_3d(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int64_t IC,
                                   int s0, int s1, int s2, int p0, int p1, int p2, int d0, int d1, int d2,
                                   enum ggml_type dst_type) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_IM2COL_3D,
                                           .src = {a, b},
                                           .params = {s0, s1, s2, p0, p1, p2, d0, d1, d2, channels_param(IC)},
                                           .type = &dst_type});
}
