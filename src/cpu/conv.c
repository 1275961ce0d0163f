// The CONV step: choosing a method. The choice depends on the shape alone, never on the threads.
#include "cpu/conv.h"

#include <math.h>

#include "cpu/program.h"

#define MIN_POINTWISE_PIXELS 160

// A 1x1 kernel over evenly spaced pixels is a product with the image as it lies.
static bool as_product(const struct lt_step *step, struct lt_step *product) {
    const int64_t *ne = step->dst.ne;
    struct lt_view image = step->src[1];
    for (int axis = 0; axis < 2; axis++) {
        if (step->src[0].ne[axis] != 1 || step->window.pad[axis] != 0 ||
            (ne[axis] - 1) * step->window.stride[axis] >= image.ne[axis]) {
            return false;
        }
        image = lt_view_slice(image, axis, 0, ne[axis], step->window.stride[axis]);
    }
    *product = *step;
    const int64_t pixels = ne[0] * ne[1];
    if ((pixels < MIN_POINTWISE_PIXELS && pixels > 1 && image.nb[2] != image.unit) ||
        !lt_view_reshape(&image, (int64_t[]){pixels, image.ne[2], ne[3], 1}) ||
        !lt_reshape_results(product, (int64_t[]){pixels, ne[2], ne[3], 1})) {
        return false;
    }
    product->kind = LT_STEP_MATMUL;
    product->src[0] = lt_view_permute(step->src[0], 2, 3, 0, 1);
    product->src[1] = lt_view_permute(image, 1, 0, 2, 3);
    product->dst = lt_view_permute(product->dst, 1, 0, 2, 3);
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        product->program.stages[i].operand = lt_view_permute(product->program.stages[i].operand, 1, 0, 2, 3);
    }
    return true;
}

struct transforming_method {
    struct lt_kernel kernel;
    double (*cost)(const struct lt_step *step);
    bool (*run)(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
};

// The fastest that costs less than the limit, or NULL.
static struct transforming_method *choose_transform(const struct lt_step *step, double limit) {
    static struct transforming_method methods[] = {
        {{.name = "cpu.conv.winograd.stored"}, lt_conv_winograd_cost, lt_conv_winograd},
        {{.name = "cpu.conv.winograd.few"}, lt_conv_winograd_few_cost, lt_conv_winograd_few},
        {{.name = "cpu.conv.winograd.back"}, lt_conv_winograd_back_cost, lt_conv_winograd_back},
        {{.name = "cpu.conv.winograd.pairs"}, lt_conv_in_pairs_cost, lt_conv_in_pairs},
    };
    struct transforming_method *best = NULL;
    for (size_t i = 0; i < LT_COUNT(methods); i++) {
        const double cost = methods[i].cost(step);
        best = cost < limit ? &methods[i] : best;
        limit = fmin(limit, cost);
    }
    return best;
}

struct lt_kernel *lt_cpu_conv(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel pointwise = {.name = "cpu.conv.pointwise"};
    static struct lt_kernel by_filters = {.name = "cpu.conv.direct.filters"};
    static struct lt_kernel by_pixels = {.name = "cpu.conv.direct.pixels"};
    struct lt_step product;
    if (as_product(step, &product)) {
        return lt_cpu_matmul(cpu, &product) ? &pointwise : NULL;
    }
    struct lt_pixel_boxes boxes;
    const double filters_cost = lt_conv_by_filters_cost(step), pixels_cost = lt_conv_by_pixels_cost(step, &boxes);
    struct transforming_method *method = choose_transform(step, fmin(filters_cost, pixels_cost));
    bool finite = false;
    if (method && !method->run(cpu, step, &finite)) {
        return NULL;
    }
    if (finite) {
        return &method->kernel;
    }
    if (pixels_cost < filters_cost) {
        return lt_conv_by_pixels(cpu, step, &boxes) ? &by_pixels : NULL;
    }
    return lt_conv_by_filters(cpu, step) ? &by_filters : NULL;
}
