// The CONV step: choosing a method. The choice depends on the shape alone, never on the threads.
#include "cpu/conv.h"

#include <math.h>

#include "cpu/program.h"

#define SMALL_PLANE 64
// Regions copy their pixels several times and store parts of rows, which their estimates leave out.
#define REGIONS_SHARE 0.95
#define CYCLES_TO_REORDER_WEIGHT 1.0
#define CYCLES_PER_REGION 12000

// A product takes the items one by one, and small planes leave lanes idle. That counts where arithmetic bounds it.
static bool wastes_lanes(const struct lt_step *step) {
    const struct lt_view *image = &step->src[1];
    const int64_t *ne = step->dst.ne;
    const int64_t pixels = ne[0] * ne[1];
    return pixels > 1 && pixels < SMALL_PLANE && ne[3] > 1 && image->nb[2] != image->unit && image->ne[2] >= 64 &&
           ne[2] >= 32;
}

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
    if (step->window.stride[0] > 1 && ne[0] > 1 && image.nb[2] != image.unit) {
        return false; // a window picks its pixels faster than packing does
    }
    *product = *step;
    const int64_t pixels = ne[0] * ne[1];
    if (wastes_lanes(step) || !lt_view_reshape(&image, (int64_t[]){pixels, image.ne[2], ne[3], 1}) ||
        !lt_reshape_results(product, (int64_t[]){pixels, ne[2], ne[3], 1})) {
        return false;
    }
    product->kind = LT_STEP_MATMUL;
    product->src[0] = lt_view_permute(step->src[0], 2, 3, 0, 1);
    product->src[1] = lt_view_permute(image, 1, 0, 2, 3);
    lt_permute_results(product, 1, 0, 2, 3);
    return true;
}

struct transforming_method {
    struct lt_kernel kernel;
    double (*cost)(const struct lt_step *step);
    bool (*run)(struct lt_cpu *cpu, const struct lt_step *step, bool *finite);
};

struct choice {
    struct transforming_method *transform; // or NULL
    bool by_pixels;                        // for the direct method, on which a transform falls back
    struct lt_pixel_boxes boxes;
    double cost;
};

static void choose(const struct lt_step *step, struct choice *choice) {
    static struct transforming_method methods[] = {
        {{.name = "cpu.conv.winograd.stored"}, lt_conv_winograd_cost, lt_conv_winograd},
        {{.name = "cpu.conv.winograd.few"}, lt_conv_winograd_few_cost, lt_conv_winograd_few},
        {{.name = "cpu.conv.winograd.back"}, lt_conv_winograd_back_cost, lt_conv_winograd_back},
        {{.name = "cpu.conv.winograd.pairs"}, lt_conv_in_pairs_cost, lt_conv_in_pairs},
    };
    const double filters_cost = lt_conv_by_filters_cost(step),
                 pixels_cost = lt_conv_by_pixels_cost(step, &choice->boxes);
    choice->transform = NULL;
    choice->by_pixels = pixels_cost < filters_cost;
    choice->cost = fmin(filters_cost, pixels_cost);
    for (size_t i = 0; i < LT_COUNT(methods); i++) {
        const double cost = methods[i].cost(step);
        choice->transform = cost < choice->cost ? &methods[i] : choice->transform;
        choice->cost = fmin(choice->cost, cost);
    }
}

static struct lt_kernel *run_choice(struct lt_cpu *cpu, const struct lt_step *step, const struct choice *choice) {
    static struct lt_kernel by_filters = {.name = "cpu.conv.direct.filters"};
    static struct lt_kernel by_pixels = {.name = "cpu.conv.direct.pixels"};
    bool finite = false;
    if (choice->transform && !choice->transform->run(cpu, step, &finite)) {
        return NULL;
    }
    if (finite) {
        return &choice->transform->kernel;
    }
    if (choice->by_pixels) {
        return lt_conv_by_pixels(cpu, step, &choice->boxes) ? &by_pixels : NULL;
    }
    return lt_conv_by_filters(cpu, step) ? &by_filters : NULL;
}

// The estimate of each region, which the run then follows.
struct regions {
    struct lt_cpu *cpu;
    double budget;
    int count;
    struct choice choices[LT_MAX_REGIONS];
};

static bool spend_on_region(void *visitor, const struct lt_step *region) {
    struct regions *regions = visitor;
    struct choice *choice = &regions->choices[regions->count++];
    choose(region, choice);
    regions->budget -= choice->cost + CYCLES_PER_REGION;
    return regions->budget > 0;
}

static bool run_region(void *visitor, const struct lt_step *region) {
    struct regions *regions = visitor;
    return run_choice(regions->cpu, region, &regions->choices[regions->count++]) != NULL;
}

struct lt_kernel *lt_cpu_conv(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel pointwise = {.name = "cpu.conv.pointwise"};
    static struct lt_kernel by_regions = {.name = "cpu.conv.regions"};
    struct lt_step product;
    if (as_product(step, &product)) {
        return lt_cpu_matmul(cpu, &product) ? &pointwise : NULL;
    }
    struct choice choice;
    choose(step, &choice);
    if (lt_conv_meets_much_padding(step)) {
        struct lt_step by_taps = *step;
        by_taps.src[0] = lt_conv_by_taps(&step->src[0]);
        const int64_t reordered = by_taps.src[0].nb[1] * by_taps.src[0].ne[1] / (int64_t)sizeof(float);
        struct regions regions = {cpu,
                                  .budget = choice.cost * REGIONS_SHARE - CYCLES_TO_REORDER_WEIGHT * (double)reordered};
        if (lt_conv_for_regions(&by_taps, spend_on_region, &regions)) {
            by_taps.src[0] = step->src[0];
            regions.count = 0;
            const bool ran =
                lt_conv_separate_taps(cpu, &by_taps.src[0]) && lt_conv_for_regions(&by_taps, run_region, &regions);
            return ran ? &by_regions : NULL;
        }
    }
    return run_choice(cpu, step, &choice);
}
