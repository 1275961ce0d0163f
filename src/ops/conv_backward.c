#include "ops/conv_backward.h"

// With fewer channels to sum over, storing patches costs more than scattering the phases' results.
#define FEWEST_CHANNELS_FOR_PATCHES 8
#define MOST_PATCH_FLOATS ((int64_t)8 << 20)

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

// One pointwise product gives each pixel's whole patch, and a FOLD step sums the patches where they overlap.
static void plan_patches(struct lt_plan *plan, struct lt_view dst, struct lt_view kernel, struct lt_view src,
                         struct lt_window window, enum ggml_prec precision) {
    const int64_t taps = kernel.ne[0] * kernel.ne[1];
    const int64_t filters_ne[] = {taps * kernel.ne[2], kernel.ne[3], 1, 1};
    struct lt_view filters = kernel;
    if (!lt_view_reshape(&filters, filters_ne)) {
        filters = lt_plan_temporary(plan, kernel.type, filters_ne);
        lt_plan_copy(plan, filters, kernel);
    }
    filters = lt_view_permute(filters, 2, 3, 1, 0);
    window.size[0] = (int32_t)kernel.ne[0];
    window.size[1] = (int32_t)kernel.ne[1];
    const int64_t planes = lt_max(1, MOST_PATCH_FLOATS / (src.ne[0] * src.ne[1] * taps));
    const int64_t channels = lt_even_block(dst.ne[2], planes, 1);
    const int64_t items = lt_even_block(dst.ne[3], lt_max(1, planes / dst.ne[2]), 1);
    const struct lt_view room =
        lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){src.ne[0], src.ne[1], taps * channels, items});
    for (int64_t n = 0; n < dst.ne[3]; n += items) {
        for (int64_t c = 0; c < dst.ne[2]; c += channels) {
            struct lt_view part = lt_view_slice(dst, 3, n, lt_min(items, dst.ne[3] - n), 1);
            part = lt_view_slice(part, 2, c, lt_min(channels, dst.ne[2] - c), 1);
            struct lt_view patches = room;
            patches.ne[2] = taps * part.ne[2];
            patches.ne[3] = part.ne[3];
            lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_CONV,
                                                .precision = precision,
                                                .dst = patches,
                                                .src = {lt_view_slice(filters, 3, taps * c, patches.ne[2], 1),
                                                        lt_view_slice(src, 3, n, part.ne[3], 1)},
                                                .window = {.stride = {1, 1}, .dilation = {1, 1}}});
            lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_FOLD, .dst = part, .src = {patches}, .window = window});
        }
    }
}

void lt_plan_conv_transposed(struct lt_plan *plan, struct lt_view dst, struct lt_view kernel, struct lt_view src,
                             const struct lt_window *window, enum ggml_prec precision) {
    if (lt_max(window->stride[0], window->stride[1]) > 1 && src.ne[2] >= FEWEST_CHANNELS_FOR_PATCHES &&
        lt_view_count(&dst) > 0 && lt_view_count(&src) > 0) {
        plan_patches(plan, dst, kernel, src, *window, precision);
        return;
    }
    for (int64_t y = 0; y < lt_min(window->stride[1], dst.ne[1]); y++) {
        for (int64_t x = 0; x < lt_min(window->stride[0], dst.ne[0]); x++) {
            struct lt_step step = {
                .kind = LT_STEP_CONV, .precision = precision, .dst = dst, .src = {exchange_channels(kernel), src}};
            keep_phase(&step, window, 0, x);
            keep_phase(&step, window, 1, y);
            add_conv(plan, &step);
        }
    }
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
