#include "ops/conv_backward.h"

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

void lt_plan_conv_transposed(struct lt_plan *plan, struct lt_view dst, struct lt_view kernel, struct lt_view src,
                             const struct lt_window *window, enum ggml_prec precision) {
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
                       .dst = exchange_channels(dst),
                       .src = {exchange_channels(grad), exchange_channels(image)},
                       .window = {.stride = {window->dilation[0], window->dilation[1]},
                                  .pad = {window->pad[0], window->pad[1]},
                                  .dilation = {window->stride[0], window->stride[1]}},
                   });
}
