// DEPTHWISE steps, and CONV steps with so few filters and terms that a tile of a product would be mostly padding.
#include "vulkan/steps.h"

// The pixels under more taps of a row would not fit the registers.
#define LONGEST_SPAN 16
// Of one sum, for its accuracy.
#define MOST_TERMS 256
#define MOST_SHARES 8
#define FEW_FILTERS 4
#define FEW_ROWS 12
// The pixels that an invocation loads before it waits for any.
#define PIXELS_IN_FLIGHT 24

// Each row of a filter waits for its pixels, so invocations share them until the device is busy.
static uint32_t choose_shares(const struct lathe_vulkan_info *info, int64_t positions, int64_t rows) {
    uint32_t shares = 1;
    while (2 * shares <= lt_min(lt_min(MOST_SHARES, info->subgroup_min_size), rows / 2) &&
           positions * shares < 512 * (int64_t)info->cores) {
        shares *= 2;
    }
    return shares;
}

// `channels` is how many each filter sums, or 0 where it has one of its own.
static void dispatch_stencil(struct lt_vk_recorder *recorder, const struct lt_step *step, struct lt_kernel *kernel,
                             uint32_t channels) {
    const int64_t *size = step->src[0].ne;
    const int64_t *ne = step->dst.ne;
    const int32_t stride = step->window.stride[0];
    const bool channels_last = !channels && step->src[1].nb[2] < step->src[1].nb[0];
    const bool shares_pixels = step->window.dilation[0] == 1 && stride <= 2 && ne[0] >= 4;
    const uint32_t run = shares_pixels ? 4 : 1;
    const int64_t runs = lt_div_up(ne[0], run);
    const uint32_t filters = channels ? (uint32_t)ne[2] : 1;
    const int64_t positions = runs * ne[1] * ne[2] / filters * ne[3];
    const uint32_t shares = channels ? choose_shares(lt_vk_info(recorder), positions, size[1] * size[2]) : 1;
    const int64_t terms = size[0] * size[1] * size[2];
    const uint32_t span = shares_pixels ? (uint32_t)lt_even_block(size[0], LONGEST_SPAN, 1) : 1;
    const int64_t fitting = span < size[0] ? 1 : lt_max(1, PIXELS_IN_FLIGHT / (span + 3));
    const uint32_t together = (uint32_t)lt_even_block(lt_div_up(size[1] * size[2], shares), fitting, 1);
    const bool quads = span == size[0] && lt_vk_has_quads(&step->src[1]) && step->src[1].ne[0] % 4 == 0;
    const struct lt_vk_dispatch dispatch = {.shader = "stencil",
                                            .kernel = kernel,
                                            .constants = {0, channels_last, (uint32_t)size[0], (uint32_t)size[1], run,
                                                          shares_pixels ? stride : 1, channels, filters, shares,
                                                          terms > MOST_TERMS, span, together,
                                                          quads ? (uint32_t)step->window.pad[0] % 4 : 4},
                                            .groups = {lt_div_up(positions * shares, LT_VK_GROUP)},
                                            .grid = {channels_last ? ne[2] : runs, channels_last ? runs : ne[1],
                                                     channels_last ? ne[1] : ne[2] / filters, ne[3]},
                                            .flops = 32.0 * (double)lt_view_count(&step->dst) * (double)terms};
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

void lt_vk_depthwise(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.depthwise"};
    dispatch_stencil(recorder, step, &kernel, 0);
}

bool lt_vk_small_conv(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.conv.stencil"};
    const struct lt_view *filters = &step->src[0];
    const int64_t rows = filters->ne[1] * filters->ne[2];
    // Matrix units take 16-bit weights at twice the speed.
    const int64_t count = filters->ne[3] * (filters->type == GGML_TYPE_F32 ? 1 : 2);
    const bool small = filters->ne[0] <= MOST_TERMS &&
                       (count <= FEW_FILTERS ? rows <= MOST_TERMS : count <= 2 * FEW_FILTERS && rows <= FEW_ROWS);
    if (small) {
        dispatch_stencil(recorder, step, &kernel, (uint32_t)filters->ne[2]);
    }
    return small;
}
