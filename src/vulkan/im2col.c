#include "vulkan/grid.h"
#include "vulkan/steps.h"

enum { WINDOWS = 8 };

// NOLINTNEXTLINE(misc-no-recursion): each level halves an axis
void lt_vk_im2col(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.im2col"};
    const int64_t *ne = step->dst.ne;
    if (lt_view_count(&step->dst) > INT32_MAX) {
        const int axis = ne[3] > 1 ? 3 : ne[2] > 1 ? 2 : 1;
        for (int64_t first = 0, half = lt_div_up(ne[axis], 2); first < ne[axis]; first += half) {
            struct lt_step part = *step;
            part.dst = lt_view_slice(step->dst, axis, first, lt_min(half, ne[axis] - first), 1);
            if (axis == 3) {
                part.src[0] = lt_view_slice(step->src[0], axis, first, part.dst.ne[axis], 1);
            } else {
                part.window.pad[axis - 1] -= (int32_t)(first * step->window.stride[axis - 1]);
            }
            lt_vk_im2col(recorder, &part);
        }
        return;
    }
    const struct lt_vk_grid taps =
        lt_vk_grid((int64_t[]){step->window.size[0], step->window.size[1], step->src[0].ne[2], 1});
    lt_vk_dispatch_step(recorder, step,
                        &(struct lt_vk_dispatch){.shader = "im2col",
                                                 .kernel = &kernel,
                                                 .constants = {0, WINDOWS},
                                                 .grid = {ne[0], lt_div_up(ne[1], WINDOWS), ne[2], ne[3]},
                                                 .params = &taps,
                                                 .params_size = sizeof taps});
}
