#include "ops/conv_backward.h"

// Storing and folding one more term of a result costs about as much as summing over this many channels does. Where
// steps run at once, memory is faster and each of them costs more.
#define CHANNELS_PER_STORED_TERM 12
#define MOST_CONCURRENT_PHASES 4
#define MOST_PATCH_FLOATS ((int64_t)8 << 20)
// Where steps run in turn, patches are cut to stay in the cache, if that leaves a product enough filters.
#define CACHED_PATCH_FLOATS ((int64_t)1 << 20)
#define ENOUGH_FILTERS 64

static struct lt_view exchange_channels(struct lt_view view) {
    return lt_view_permute(view, 0, 1, 3, 2);
}

static void add_conv(struct lt_plan *plan, const struct lt_step *step) {
    if (lt_view_count(&step->src[0]) == 0 || lt_view_count(&step->src[1]) == 0) {
        lt_plan_fill(plan, step->dst, 0);
    } else {
        lt_plan_add(plan, step);
    }
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// Narrows a step to the results whose position along one axis is `phase` modulo the stride, and to the taps that reach
// them, last first. What remains is an ordinary convolution of stride 1.
static void keep_phase(struct lt_step *step, const struct lt_window *forward, int axis, int64_t phase) {
    const int64_t stride = forward->stride[axis];
    const int64_t dilation = forward->dilation[axis];
    const int64_t tap_step = stride / common_divisor(stride, dilation);
    const int64_t reach = phase + forward->pad[axis];
    int64_t last = step->src[0].ne[axis] - 1;
    while (last >= 0 && (reach - last * dilation) % stride != 0) {
        last--;
    }
    step->dst = lt_view_slice(step->dst, axis, phase, lt_div_up(step->dst.ne[axis] - phase, stride), stride);
    step->src[0] = lt_view_slice(step->src[0], axis, lt_max(last, 0), last < 0 ? 0 : last / tap_step + 1, -tap_step);
    step->window.stride[axis] = 1;
    step->window.dilation[axis] = (int32_t)(dilation * tap_step / stride);
    step->window.pad[axis] = (int32_t)((last * dilation - reach) / stride);
}

// Part of a transposed convolution: some channels and items of the result.
struct transposed {
    struct lt_view dst, kernel, src;
    const struct lt_window *window;
    enum ggml_prec precision;
};

// Each phase goes to the results that it has in dst or, with `planes`, to its plane of each channel there.
static void plan_phases(struct lt_plan *plan, const struct transposed *conv, const struct lt_view *planes) {
    const int32_t *stride = conv->window->stride;
    for (int64_t y = 0; y < lt_min(stride[1], conv->dst.ne[1]); y++) {
        for (int64_t x = 0; x < lt_min(stride[0], conv->dst.ne[0]); x++) {
            struct lt_step step = {.kind = LT_STEP_CONV,
                                   .precision = conv->precision,
                                   .dst = conv->dst,
                                   .src = {exchange_channels(conv->kernel), conv->src}};
            keep_phase(&step, conv->window, 0, x);
            keep_phase(&step, conv->window, 1, y);
            if (planes) {
                step.dst =
                    lt_view_slice(*planes, 2, y * stride[0] + x, conv->dst.ne[2], (int64_t)stride[0] * stride[1]);
            }
            add_conv(plan, &step);
        }
    }
}

// One pointwise product gives each pixel's whole patch. The kernel's first three axes have no gaps.
static void plan_patches(struct lt_plan *plan, const struct transposed *conv, struct lt_view patches) {
    struct lt_view filters = conv->kernel;
    lt_view_reshape(&filters, (int64_t[]){patches.ne[2], filters.ne[3], 1, 1});
    lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_CONV,
                                        .precision = conv->precision,
                                        .dst = patches,
                                        .src = {lt_view_permute(filters, 2, 3, 1, 0), conv->src},
                                        .window = {.stride = {1, 1}, .dilation = {1, 1}}});
}

// A FOLD step sums the patches where they overlap, or weaves the phases together.
static void plan_folded(struct lt_plan *plan, struct transposed conv, bool by_phases) {
    const int64_t *ne = conv.dst.ne;
    struct lt_window window = *conv.window;
    int64_t extent[2];
    for (int axis = 0; axis < 2; axis++) {
        extent[axis] = by_phases ? lt_div_up(ne[axis], window.stride[axis]) : conv.src.ne[axis];
        window.size[axis] = by_phases ? window.stride[axis] : (int32_t)conv.kernel.ne[axis];
        window.pad[axis] = by_phases ? 0 : window.pad[axis];
        window.dilation[axis] = by_phases ? 1 : window.dilation[axis];
    }
    const int64_t taps = (int64_t)window.size[0] * window.size[1], floats = extent[0] * extent[1] * taps;
    struct lt_view filters = conv.kernel;
    if (!by_phases && !lt_view_reshape(&filters, (int64_t[]){taps * ne[2], filters.ne[3], 1, 1})) {
        filters = lt_plan_temporary(plan, filters.type, filters.ne);
        lt_plan_copy(plan, filters, conv.kernel);
        conv.kernel = filters;
    }
    int64_t planes = lt_max(1, MOST_PATCH_FLOATS / floats);
    if (!(plan->abilities & LT_CONCURRENT_STEPS) && floats * ne[2] * ne[3] > 2 * CACHED_PATCH_FLOATS) {
        planes = lt_min(planes, lt_max(CACHED_PATCH_FLOATS / floats, lt_div_up(ENOUGH_FILTERS, by_phases ? 4 : taps)));
    }
    const int64_t channels = lt_even_block(ne[2], planes, 1),
                  items = lt_even_block(ne[3], lt_max(1, planes / ne[2]), 1);
    const struct lt_view room =
        lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){extent[0], extent[1], taps * channels, items});
    for (int64_t n = 0; n < ne[3]; n += items) {
        for (int64_t c = 0; c < ne[2]; c += channels) {
            struct transposed part = conv;
            part.src = lt_view_slice(conv.src, 3, n, lt_min(items, ne[3] - n), 1);
            part.kernel = lt_view_slice(conv.kernel, 2, c, lt_min(channels, ne[2] - c), 1);
            part.dst = lt_view_slice(lt_view_slice(conv.dst, 3, n, part.src.ne[3], 1), 2, c, part.kernel.ne[2], 1);
            struct lt_view patches = room;
            patches.ne[2] = taps * part.dst.ne[2];
            patches.ne[3] = part.dst.ne[3];
            by_phases ? plan_phases(plan, &part, &patches) : plan_patches(plan, &part, patches);
            lt_plan_add(plan,
                        &(struct lt_step){.kind = LT_STEP_FOLD, .dst = part.dst, .src = {patches}, .window = window});
        }
    }
}

void lt_plan_conv_transposed(struct lt_plan *plan, struct lt_view dst, struct lt_view kernel, struct lt_view src,
                             const struct lt_window *window, enum ggml_prec precision) {
    const struct transposed conv = {dst, kernel, src, window, precision};
    const int64_t phases = (int64_t)window->stride[0] * window->stride[1];
    if (phases == 1 || lt_view_count(&dst) == 0 || lt_view_count(&src) == 0) {
        plan_phases(plan, &conv, NULL);
        return;
    }
    const double more_terms = (double)(kernel.ne[0] * kernel.ne[1]) / (double)phases - 1;
    const int64_t channels_per_term =
        !(plan->abilities & LT_CONCURRENT_STEPS) ? CHANNELS_PER_STORED_TERM : phases <= MOST_CONCURRENT_PHASES;
    plan_folded(plan, conv, (double)src.ne[2] <= (double)channels_per_term * more_terms);
}

void lt_plan_conv_filter(struct lt_plan *plan, struct lt_view dst, struct lt_view grad, struct lt_view image,
                         const struct lt_window *window, enum ggml_prec precision) {
    add_conv(plan, &(struct lt_step){
                       .kind = LT_STEP_CONV,
                       .precision = precision,
                       .ints = {1},
                       .dst = exchange_channels(dst),
                       .src = {exchange_channels(grad), exchange_channels(image)},
                       .window = {.stride = {window->dilation[0], window->dilation[1]},
                                  .pad = {window->pad[0], window->pad[1]},
                                  .dilation = {window->stride[0], window->stride[1]}},
                   });
}
