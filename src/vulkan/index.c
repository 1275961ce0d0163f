// The steps that read integers: GATHER, SCATTER and COUNT_EQUAL.
#include "vulkan/steps.h"

// Each owner of rows reads all the indices, so there are only as many as fill a large device.
enum { SCATTER_GROUPS = 2048 };

void lt_vk_gather(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.gather"};
    const int64_t quads = lt_div_up(step->dst.ne[0], 4) * (lt_view_count(&step->dst) / step->dst.ne[0]);
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "gather", .kernel = &kernel, .groups = {lt_div_up(quads, LT_VK_GROUP)}});
}

void lt_vk_scatter(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.scatter"};
    const int64_t *ne = step->dst.ne;
    const int64_t bands = lt_div_up(ne[0], 4 * (int64_t)LT_VK_GROUP);
    const int32_t n_owners =
        (int32_t)lt_clamp(SCATTER_GROUPS / (bands * ne[2] * ne[3]), 1, lt_min(ne[1], step->src[0].ne[1]));
    lt_vk_dispatch_step(recorder, step,
                        &(struct lt_vk_dispatch){.shader = "scatter",
                                                 .kernel = &kernel,
                                                 .groups = {bands, n_owners, ne[2] * ne[3]},
                                                 .params = &n_owners,
                                                 .params_size = sizeof n_owners});
}

void lt_vk_count_equal(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.count_equal"};
    lt_vk_dispatch_step(recorder, step,
                        &(struct lt_vk_dispatch){.shader = "count_equal", .kernel = &kernel, .groups = {1}});
}
