// The steps that give each result, or a few, an invocation of its own.
#include "vulkan/steps.h"

// The results of one invocation: enough loads in flight to keep the memory busy.
#define STACKED 4

void lt_vk_fold(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.fold"};
    const struct lt_window *w = &step->window;
    const int64_t *ne = step->dst.ne;
    const int64_t channels = lt_view_count(&step->dst) >= LT_VK_MANY_ELEMENTS ? lt_even_block(ne[2], STACKED, 1) : 1;
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "fold",
                                 .kernel = &kernel,
                                 .constants = {0, (uint32_t)w->size[0], (uint32_t)w->size[1], (uint32_t)w->stride[0],
                                               (uint32_t)w->stride[1], w->dilation[0] > 1 || w->dilation[1] > 1,
                                               (uint32_t)channels},
                                 .grid = {ne[0], ne[1], lt_div_up(ne[2], channels), ne[3]}});
}

void lt_vk_resample(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.resample.axis"}, {.name = "vulkan.resample.planes"}};
    const int64_t *ne = step->dst.ne;
    const int64_t taps = step->src[1].ne[0] - 1;
    const struct lt_vk_dispatch axis = {.shader = "resample",
                                        .kernel = &kernels[0],
                                        .constants = {0, (uint32_t)step->ints[0], taps <= 4 ? (uint32_t)taps : 0},
                                        .grid = LT_VK_RUNS(ne, 4),
                                        .flops = 8.0 * (double)(lt_view_count(&step->dst) * taps)};
    const struct lt_vk_dispatch planes = {.shader = "resample_planes",
                                          .kernel = &kernels[1],
                                          .constants = {0, (uint32_t)taps, (uint32_t)step->src[2].ne[0] - 1, STACKED},
                                          .grid = {ne[0], lt_div_up(ne[1], STACKED), ne[2], ne[3]}};
    lt_vk_dispatch_step(recorder, step, step->src[2].data ? &planes : &axis);
}

#define FUNCTION(NAME, name_, along_x, along_z) {{.name = "vulkan.indexed." #name_}, along_x, along_z},

void lt_vk_indexed(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct {
        struct lt_kernel kernel;
        int along_x, along_z;
    } functions[] = {LT_INDEXED_FUNCTIONS(FUNCTION)};
    const int32_t function = step->ints[0];
    const int64_t *ne = step->dst.ne;
    const uint32_t stacked = function == LT_INDEXED_ROTATE && ne[1] >= STACKED ? STACKED : 1;
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "indexed",
                                 .kernel = &functions[function].kernel,
                                 .constants = {0, (uint32_t)function, stacked},
                                 .grid = {ne[0] / functions[function].along_x, lt_div_up(ne[1], stacked),
                                          ne[2] / functions[function].along_z, ne[3]}});
}

void lt_vk_update(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.update.sgd"}, {.name = "vulkan.update.adamw"}};
    struct lt_vk_dispatch dispatch = {.shader = "update",
                                      .kernel = &kernels[step->src[2].data != NULL],
                                      .groups = {lt_div_up(step->dst.ne[0], 4 * (int64_t)LT_VK_GROUP)}};
    for (int i = 0; i < 2 && step->src[2 + i].data; i++) {
        dispatch.writes[i] = lt_view_range(&step->src[2 + i]);
    }
    lt_vk_dispatch_step(recorder, step, &dispatch);
}
