// The steps that read integers: GATHER, SCATTER and COUNT_EQUAL.
#include "vulkan/steps.h"

// Each owner of rows reads all the indices, so there are only as many as fill a large device.
enum { SCATTER_GROUPS = 2048 };
// Slots, as in shaders/slots.glsl, pay where an owner would have many indices to read, and they are not large beside
// the table and the indices.
enum { SLOTS = 8, SHORTEST_ROW_WITH_SLOTS = 32, FEWEST_INDICES_WITH_SLOTS = 2048 };

void lt_vk_gather(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.gather"};
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "gather", .kernel = &kernel, .grid = LT_VK_RUNS(step->dst.ne, 4)});
}

// Writes each row of dst once: the sum if its slots hold all of its terms, and otherwise 0.
static void sum_through_slots(struct lt_vk_recorder *recorder, struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.scatter.claim"}, {.name = "vulkan.scatter.slots"}};
    const int64_t *ne = step->dst.ne;
    const int64_t rows = ne[1] * ne[2] * ne[3];
    step->src[2] = lt_vk_scratch_view(recorder, GGML_TYPE_I32, (int64_t[]){rows + 1, 1, 1, 1});
    step->src[3] = lt_vk_scratch_view(recorder, GGML_TYPE_I32, (int64_t[]){SLOTS, ne[1], ne[2], ne[3]});
    lt_vk_clear(recorder, step->src[2]);
    lt_vk_dispatch_step(
        recorder, &(struct lt_step){.src = {[1] = step->src[1], step->src[2], step->src[3]}},
        &(struct lt_vk_dispatch){.shader = "scatter_slots",
                                 .kernel = &kernels[0],
                                 .grid = LT_VK_SHAPE(step->src[1].ne),
                                 .writes = {lt_view_range(&step->src[2]), lt_view_range(&step->src[3])}});
    struct lt_step sums = *step;
    sums.src[1] = (struct lt_view){0};
    lt_vk_dispatch_step(
        recorder, &sums,
        &(struct lt_vk_dispatch){
            .shader = "scatter_slots", .kernel = &kernels[1], .constants = {0, true}, .grid = LT_VK_RUNS(ne, 8)});
}

void lt_vk_scatter(struct lt_vk_recorder *recorder, const struct lt_step *given) {
    static struct lt_kernel kernel = {.name = "vulkan.scatter.owners"};
    struct lt_step step = *given;
    const int64_t *ne = step.dst.ne;
    const int64_t n_indices = step.src[0].ne[1];
    if (n_indices >= FEWEST_INDICES_WITH_SLOTS && (ne[0] >= SHORTEST_ROW_WITH_SLOTS || ne[1] <= SLOTS * n_indices)) {
        sum_through_slots(recorder, &step);
    } else {
        lt_vk_clear(recorder, step.dst);
    }
    const int64_t bands = lt_div_up(ne[0], 4 * (int64_t)LT_VK_GROUP);
    const int32_t n_owners = (int32_t)lt_clamp(SCATTER_GROUPS / (bands * ne[2] * ne[3]), 1, lt_min(ne[1], n_indices));
    lt_vk_dispatch_step(recorder, &step,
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
