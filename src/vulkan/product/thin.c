// Products with a few columns, whose time is that of reading the weights once.
#include <stdio.h>
#include <stdlib.h>

#include "vulkan/product/product.h"
#include "vulkan/steps.h"

#define MOST_COLUMNS 12

static bool is_thin(const struct lt_step *step) {
    const struct lt_view *weights = &step->src[0];
    return step->dst.ne[1] <= (getenv("X_NOTHIN") ? 0 : MOST_COLUMNS) && lt_is_float_type(weights->type) &&
           lt_is_float_type(step->src[1].type) && weights->nb[0] == weights->unit && weights->ne[0] <= 65536;
}

// The same product with the roles of the operands exchanged.
static struct lt_step exchanged(const struct lt_step *step) {
    struct lt_step other = *step;
    other.src[0] = step->src[1];
    other.src[1] = step->src[0];
    other.dst = lt_view_permute(step->dst, 1, 0, 2, 3);
    for (int i = 0; i < other.program.n_stages; i++) {
        other.program.stages[i].operand = lt_view_permute(step->program.stages[i].operand, 1, 0, 2, 3);
    }
    return other;
}

static bool has_eights(const struct lt_view *view) {
    const uint64_t offsets = (uintptr_t)view->data | (uint64_t)(view->nb[1] | view->nb[2] | view->nb[3]);
    return view->unit == 2 && view->ne[0] % 8 == 0 && offsets % 16 == 0;
}

static void dispatch_thin(struct lt_vk_recorder *recorder, struct lt_step step) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.thin"};
    const int64_t *ne = step.dst.ne;
    const int64_t length = step.src[0].ne[0];
    const bool whole = lt_vk_has_quads(&step.src[0]) && lt_vk_has_quads(&step.src[1]) && length % 4 == 0;
    const uint32_t quads = whole && has_eights(&step.src[0]) ? 2 : 1;
    const int64_t all_rows = ne[0] * ne[2] * ne[3];
    const int64_t busy = 1024L * lt_vk_info(recorder)->cores; // invocations that fill the device
    uint32_t rows = ne[1] > 2 ? 4 : all_rows * 64 >= busy ? 2 : 1;
    uint32_t lanes = 4;
    while (lanes < LT_VK_GROUP && lanes * quads * 4 < length && (lanes < 32 || all_rows / rows * lanes < busy)) {
        lanes *= 2;
    }
    uint32_t depth = 2;
    if (getenv("X_THIN"))
        sscanf(getenv("X_THIN"), "%u,%u,%u", &rows, &lanes, &depth);
    step.ints[0] = (int32_t)(ne[2] / step.src[0].ne[2]);
    step.ints[1] = (int32_t)(ne[3] / step.src[0].ne[3]);
    const struct lt_vk_dispatch dispatch = {.shader = "thin",
                                            .kernel = &kernel,
                                            .constants = {0, (uint32_t)ne[1], rows, lanes, quads, whole, depth},
                                            .groups = {lt_div_up(ne[0], LT_VK_GROUP / lanes * rows), ne[2], ne[3]},
                                            .flops = 16.0 * (double)length * (double)lt_view_count(&step.dst)};
    lt_vk_dispatch_step(recorder, &step, &dispatch);
}

bool lt_vk_thin_product(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    if (is_thin(step)) {
        dispatch_thin(recorder, *step);
        return true;
    }
    const struct lt_step other = exchanged(step);
    const bool exchangeable = step->src[0].ne[2] == step->dst.ne[2] && step->src[0].ne[3] == step->dst.ne[3];
    if (exchangeable && is_thin(&other)) {
        dispatch_thin(recorder, other);
        return true;
    }
    return false;
}
