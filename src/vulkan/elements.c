// The steps that give each result, or a few, an invocation of its own.
#include "vulkan/steps.h"

// The pixels under a row of a wider one would not fit the registers.
#define WIDEST_SHARING_FILTER 31

static void dispatch_elements(struct lt_vk_recorder *recorder, const struct lt_step *step,
                              struct lt_vk_dispatch dispatch, int64_t each) {
    dispatch.groups[0] = lt_div_up(lt_view_count(&step->dst) / each, LT_VK_GROUP);
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

void lt_vk_depthwise(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.depthwise"};
    const int64_t *size = step->src[0].ne;
    const int64_t *ne = step->dst.ne;
    const int32_t stride = step->window.stride[0];
    const bool channels_last = step->src[1].nb[2] < step->src[1].nb[0];
    const bool shares_pixels =
        step->window.dilation[0] == 1 && stride <= 2 && size[0] <= WIDEST_SHARING_FILTER && ne[0] >= 4;
    const uint32_t run = shares_pixels ? 4 : 1;
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){
            .shader = "depthwise",
            .kernel = &kernel,
            .constants = {0, channels_last, (uint32_t)size[0], (uint32_t)size[1], run, shares_pixels ? stride : 1},
            .groups = {lt_div_up(lt_div_up(ne[0], run) * ne[1] * ne[2] * ne[3], LT_VK_GROUP)},
            .flops = 32.0 * (double)lt_view_count(&step->dst) * (double)(size[0] * size[1])});
}

void lt_vk_fold(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.fold"};
    const struct lt_window *w = &step->window;
    dispatch_elements(
        recorder, step,
        (struct lt_vk_dispatch){.shader = "fold",
                                .kernel = &kernel,
                                .constants = {0, (uint32_t)w->size[0], (uint32_t)w->size[1], (uint32_t)w->stride[0],
                                              (uint32_t)w->stride[1], w->dilation[0] > 1 || w->dilation[1] > 1}},
        1);
}

void lt_vk_resample(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.resample"};
    const int64_t quads = lt_view_count(&step->dst) / step->dst.ne[0] * lt_div_up(step->dst.ne[0], 4);
    const int64_t taps = step->src[1].ne[0] - 1;
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "resample",
                                 .kernel = &kernel,
                                 .constants = {0, (uint32_t)step->ints[0], taps <= 4 ? (uint32_t)taps : 0},
                                 .groups = {lt_div_up(quads, LT_VK_GROUP)},
                                 .flops = 32.0 * (double)(quads * taps)});
}

#define KERNEL(NAME, name_, along_x, along_z) {.name = "vulkan.indexed." #name_},
#define RESULTS(NAME, name, along_x, along_z) (along_x) * (along_z),

void lt_vk_indexed(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {LT_INDEXED_FUNCTIONS(KERNEL)};
    static const int results[] = {LT_INDEXED_FUNCTIONS(RESULTS)};
    const int32_t function = step->ints[0];
    dispatch_elements(recorder, step,
                      (struct lt_vk_dispatch){
                          .shader = "indexed", .kernel = &kernels[function], .constants = {0, (uint32_t)function}},
                      results[function]);
}
