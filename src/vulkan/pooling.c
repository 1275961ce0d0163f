// The POOL and POOL_BACK steps.
#include "vulkan/grid.h"
#include "vulkan/steps.h"

enum { UNROLLED_SIZE = 4, STACKED_WINDOWS = 4 };

// Small windows are constants of the shader, which then unrolls their taps and divides by their stride cheaply.
static void dispatch_windows(struct lt_vk_recorder *recorder, const struct lt_step *step,
                             struct lt_vk_dispatch dispatch, int64_t invocations) {
    dispatch.constants[1] = (uint32_t)step->ints[0];
    for (int axis = 0; axis < 2; axis++) {
        dispatch.constants[2 + axis] = step->window.size[axis] <= UNROLLED_SIZE ? (uint32_t)step->window.size[axis] : 0;
        dispatch.constants[4 + axis] =
            step->window.stride[axis] <= UNROLLED_SIZE ? (uint32_t)step->window.stride[axis] : 0;
    }
    dispatch.groups[0] = lt_div_up(invocations, LT_VK_GROUP);
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

void lt_vk_pool(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.pool"};
    const int64_t *ne = step->dst.ne;
    const int32_t *size = step->window.size;
    const uint32_t windows = size[0] <= UNROLLED_SIZE && size[1] <= UNROLLED_SIZE && ne[1] > 2 ? STACKED_WINDOWS : 1;
    const int64_t stacks = lt_div_up(ne[1], windows);
    const struct lt_vk_grid grid = lt_vk_grid(ne[0], stacks, ne[2], ne[3]);
    const struct lt_vk_dispatch dispatch = {
        .shader = "pool", .kernel = &kernel, .constants = {[6] = windows}, .params = &grid, .params_size = sizeof grid};
    dispatch_windows(recorder, step, dispatch, ne[0] * stacks * ne[2] * ne[3]);
}

void lt_vk_pool_back(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.pool_back.gather"}, {.name = "vulkan.pool_back.tiles"}};
    const struct lt_window *window = &step->window;
    bool tiles = true;
    for (int axis = 0; axis < 2; axis++) {
        tiles = tiles && window->pad[axis] == 0 && window->size[axis] == window->stride[axis] &&
                window->size[axis] * step->src[0].ne[axis] == step->dst.ne[axis];
    }
    dispatch_windows(
        recorder, step,
        (struct lt_vk_dispatch){.shader = "pool_back", .kernel = &kernels[tiles], .constants = {[6] = tiles}},
        lt_view_count(tiles ? &step->src[0] : &step->dst));
}
