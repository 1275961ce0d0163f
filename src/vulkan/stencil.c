// DEPTHWISE steps, and CONV steps with so few filters and terms that a tile of a product would be mostly padding.
#include "vulkan/steps.h"

enum {
    LONGEST_SPAN = 16,     // the pixels under more taps of a row would not fit the registers
    PIXELS_IN_FLIGHT = 24, // that an invocation loads before it waits for any
    MOST_TERMS = 256,      // of one sum, for its accuracy
    MOST_SHARES = 8,
    FEW_FILTERS = 4,
    FEW_ROWS = 12,
    FEW_TURNS = 12,
    NO_QUADS = 4,
};

// By their constant_id in shaders/stencil.comp.
struct stencil_constants {
    uint32_t group_size, channels_last, width, height, run, stride, channels, filters, shares, row_sums, span, together;
    uint32_t first_quad;
};

struct stencil {
    struct stencil_constants constants;
    int64_t runs, positions; // along x, and in all
    int64_t turns;           // of an invocation: batches of loads, times the filters that use each
};

// Each row of a filter waits for its pixels, so invocations share them until the device is busy.
static uint32_t choose_shares(const struct lathe_vulkan_info *info, int64_t positions, int64_t rows) {
    uint32_t shares = 1;
    while (2L * shares <= lt_min(lt_min(MOST_SHARES, info->subgroup_min_size), rows / 2) &&
           positions * shares < 4L * LT_VK_GROUP * info->cores) {
        shares *= 2;
    }
    return shares;
}

static struct stencil describe(const struct lathe_vulkan_info *info, const struct lt_step *step) {
    const struct lt_view *image = &step->src[1];
    const int64_t *size = step->src[0].ne;
    const int64_t *ne = step->dst.ne;
    const bool conv = step->kind == LT_STEP_CONV;
    const bool shares_pixels = step->window.dilation[0] == 1 && step->window.stride[0] <= 2 && ne[0] >= 4;
    struct stencil_constants c = {.channels_last = !conv && image->nb[2] < image->nb[0],
                                  .width = (uint32_t)size[0],
                                  .height = (uint32_t)size[1],
                                  .run = shares_pixels ? 4 : 1,
                                  .stride = shares_pixels ? (uint32_t)step->window.stride[0] : 1,
                                  .channels = conv ? (uint32_t)size[2] : 0,
                                  .filters = conv ? (uint32_t)ne[2] : 1,
                                  .row_sums = size[0] * size[1] * size[2] > MOST_TERMS,
                                  .span = shares_pixels ? (uint32_t)lt_even_block(size[0], LONGEST_SPAN, 1) : 1};
    const int64_t runs = lt_div_up(ne[0], c.run);
    const int64_t positions = runs * ne[1] * ne[2] / c.filters * ne[3];
    c.shares = conv ? choose_shares(info, positions, size[1] * size[2]) : 1;
    const int64_t own_rows = lt_div_up(size[1] * size[2], c.shares);
    c.together = c.span < c.width ? 1 : (uint32_t)lt_even_block(own_rows, PIXELS_IN_FLIGHT / (c.span + 3), 1);
    const bool quads = c.span == c.width && lt_vk_has_whole_quads(image);
    c.first_quad = quads ? (uint32_t)step->window.pad[0] % 4 : NO_QUADS;
    const int64_t loads = lt_div_up(own_rows, c.together) * lt_div_up(c.width, lt_max(c.span, 4));
    return (struct stencil){c, runs, positions, loads * c.filters};
}

static void dispatch_stencil(struct lt_vk_recorder *recorder, const struct lt_step *step, const struct stencil *stencil,
                             struct lt_kernel *kernel) {
    const struct stencil_constants *c = &stencil->constants;
    const int64_t *ne = step->dst.ne;
    const int64_t terms = lt_view_count(&step->src[0]) / step->src[0].ne[3];
    struct lt_vk_dispatch dispatch = {.shader = "stencil",
                                      .kernel = kernel,
                                      .groups = {lt_div_up(stencil->positions * c->shares, LT_VK_GROUP)},
                                      .grid = {stencil->runs, ne[1], ne[2] / c->filters, ne[3]},
                                      .flops = 32.0 * (double)lt_view_count(&step->dst) * (double)terms};
    if (c->channels_last) {
        memcpy(dispatch.grid, (int64_t[]){ne[2], stencil->runs, ne[1], ne[3]}, sizeof dispatch.grid);
    }
    memcpy(dispatch.constants, c, sizeof *c);
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

void lt_vk_depthwise(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.depthwise"};
    const struct stencil stencil = describe(lt_vk_info(recorder), step);
    dispatch_stencil(recorder, step, &stencil, &kernel);
}

static bool has_few_weights(const struct lt_view *filters) {
    const int64_t rows = filters->ne[1] * filters->ne[2];
    // Matrix units take 16-bit weights at twice the speed, unless padding is most of their work.
    const bool has_terms = rows * filters->ne[0] > FEW_ROWS;
    const int64_t count = filters->ne[3] * (filters->type != GGML_TYPE_F32 && has_terms ? 2 : 1);
    return filters->ne[0] <= MOST_TERMS &&
           (count <= FEW_FILTERS ? rows <= MOST_TERMS : count <= 2L * FEW_FILTERS && rows <= FEW_ROWS);
}

bool lt_vk_small_conv(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.conv.stencil"};
    if (!has_few_weights(&step->src[0])) {
        return false;
    }
    // Long sums for few results, as in a gradient of weights, need the splits of the tiled kernels.
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const struct stencil stencil = describe(info, step);
    const bool suits = stencil.turns <= FEW_TURNS || stencil.positions >= (int64_t)LT_VK_GROUP * info->cores;
    if (suits) {
        dispatch_stencil(recorder, step, &stencil, &kernel);
    }
    return suits;
}
