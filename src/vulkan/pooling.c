// The POOL and POOL_BACK steps.
#include "vulkan/steps.h"

enum { UNROLLED_SIZE = 4, STACKED_WINDOWS = 4 };

// Small windows are constants of the shader, which then unrolls their taps and divides by their stride cheaply.
static void dispatch_windows(struct lt_vk_recorder *recorder, const struct lt_step *step,
                             struct lt_vk_dispatch dispatch) {
    dispatch.constants[1] = (uint32_t)step->ints[0];
    for (int axis = 0; axis < 2; axis++) {
        dispatch.constants[2 + axis] = step->window.size[axis] <= UNROLLED_SIZE ? (uint32_t)step->window.size[axis] : 0;
        dispatch.constants[4 + axis] =
            step->window.stride[axis] <= UNROLLED_SIZE ? (uint32_t)step->window.stride[axis] : 0;
    }
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

void lt_vk_pool(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.pool"};
    const int64_t *ne = step->dst.ne;
    const int32_t *size = step->window.size;
    const bool channels_last = step->src[0].nb[0] != sizeof(float);
    const int64_t length = ne[channels_last ? 0 : 1];
    const bool unrolls = size[0] <= UNROLLED_SIZE && size[1] <= UNROLLED_SIZE && length > 2;
    // Windows one element apart share the most.
    const int64_t most = !channels_last && step->window.stride[1] == 1 ? 2 * STACKED_WINDOWS : STACKED_WINDOWS;
    const int64_t windows = !unrolls ? 1 : channels_last ? most : lt_even_block(length, most, 1);
    const int64_t lines = lt_div_up(length, windows);
    dispatch_windows(
        recorder, step,
        (struct lt_vk_dispatch){.shader = "pool",
                                .kernel = &kernel,
                                .constants = {[6] = (uint32_t)windows, channels_last},
                                .grid = {ne[channels_last ? 2 : 0], lines, ne[channels_last ? 1 : 2], ne[3]}});
}

void lt_vk_pool_back(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.pool_back.gather"}, {.name = "vulkan.pool_back.tiles"}};
    const struct lt_window *window = &step->window;
    bool tiles = true;
    for (int axis = 0; axis < 2; axis++) {
        tiles = tiles && window->pad[axis] == 0 && window->size[axis] == window->stride[axis] &&
                window->size[axis] * step->src[0].ne[axis] == step->dst.ne[axis];
    }
    dispatch_windows(recorder, step,
                     (struct lt_vk_dispatch){.shader = "pool_back",
                                             .kernel = &kernels[tiles],
                                             .constants = {[6] = tiles},
                                             .grid = LT_VK_SHAPE(tiles ? step->src[0].ne : step->dst.ne)});
}
