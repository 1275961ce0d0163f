#include "vulkan/product/pack.h"

#include <stdlib.h>

#include "vulkan/steps.h"

// Rows with more steps than this are too few, or too long, for a workgroup to find each one's peak.
#define LONG_ROW 512

int64_t lt_vk_packed_rows(const struct lt_vk_operand *operand) {
    return lt_round_up(operand->extent[0] * operand->extent[1] * operand->view.ne[3], LT_VK_ROW_UNIT);
}

int64_t lt_vk_packed_steps(const struct lt_vk_operand *operand, enum lt_vk_format format) {
    const int64_t channels = operand->view.ne[0] * operand->window.size[0] * operand->window.size[1];
    return lt_div_up(channels, lt_vk_slab_channels(format)) * operand->taps[0] * operand->taps[1];
}

static bool has_whole_quads(const struct lt_view *view) {
    return lt_vk_has_quads(view) && view->ne[0] % 4 == 0;
}

// An array with the largest magnitude of each item.
static char *find_peaks(struct lt_vk_recorder *recorder, const struct lt_view *view) {
    static struct lt_kernel kernel = {.name = "vulkan.pack.peak"};
    struct lt_step step = {.src = {*view}};
    struct lt_view *item = &step.src[0];
    if (lt_is_float_type(view->type)) {
        item->ne[3] = 1;
        lt_views_simplify(&item, 1);
        item->ne[3] = view->ne[3];
        item->nb[3] = view->nb[3];
    }
    const int64_t quads = lt_div_up(item->ne[0], 4) * item->ne[1] * item->ne[2];
    const int64_t most_groups = lt_div_up(8 * (int64_t)lt_vk_info(recorder)->cores, item->ne[3]);
    const size_t bytes = (size_t)item->ne[3] * sizeof(float);
    const struct {
        char *peaks;
        int64_t quads_per_group;
    } params = {lt_vk_scratch(recorder, bytes), lt_round_up(lt_div_up(quads, most_groups), 4L * LT_VK_GROUP)};
    struct lt_vk_dispatch dispatch = {.shader = "peak",
                                      .kernel = &kernel,
                                      .constants = {0, true},
                                      .groups = {lt_div_up(item->ne[3], LT_VK_GROUP)},
                                      .params = &params,
                                      .params_size = sizeof params,
                                      .writes = {lt_vk_range(params.peaks, bytes)}};
    // Clearing reads nothing, so it moves ahead of the steps before it and costs no barrier.
    lt_vk_dispatch_step(recorder, &(struct lt_step){.ints = {(int32_t)item->ne[3]}}, &dispatch);
    dispatch.constants[1] = false;
    dispatch.constants[2] = has_whole_quads(item);
    dispatch.groups[0] = lt_div_up(quads, params.quads_per_group);
    dispatch.groups[1] = item->ne[3];
    lt_vk_dispatch_step(recorder, &step, &dispatch);
    return params.peaks;
}

struct pack_params {
    char *packed, *scales, *peaks;
    int32_t extent[2], taps[2], folded[2];
    int32_t rows, steps, steps_per_group;
};

static void dispatch_pack(struct lt_vk_recorder *recorder, const struct lt_vk_operand *operand,
                          enum lt_vk_format format, struct pack_params params, struct lt_range written) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.pack.image"}, {.name = "vulkan.pack.filters"}};
    const struct lt_view *view = &operand->view;
    const bool whole_rows = format != LT_VK_FORMAT_F32 && !params.peaks;
    const int32_t batch = format == LT_VK_FORMAT_HALF ? 2 : 4;
    // Where a row's channels lie apart, its neighbours fill the memory sectors, so a workgroup needs several rows.
    const uint32_t fewest_pairs = llabs(view->nb[0]) == view->unit || params.taps[0] > 1 ? 1 : 8;
    const uint32_t largest = whole_rows ? (uint32_t)lt_min(lt_vk_info(recorder)->max_invocations, 512) : LT_VK_GROUP;
    uint32_t lanes = 1;
    while ((int32_t)lanes * batch < params.steps && 2 * lanes * 4 * fewest_pairs <= largest) {
        lanes *= 2;
    }
    const uint32_t pairs = (uint32_t)lt_max(fewest_pairs, LT_VK_GROUP / 4 / lanes);
    params.steps_per_group = whole_rows ? params.steps : (int32_t)lanes * batch;
    const struct lt_vk_dispatch dispatch = {
        .shader = format == LT_VK_FORMAT_F32 ? "pack" : "pack_coopmat",
        .kernel = &kernels[operand->is_filter],
        .constants = {pairs * 4 * lanes, format, operand->is_filter && format != LT_VK_FORMAT_F32, pairs,
                      has_whole_quads(view), params.folded[0] * params.folded[1] > 1,
                      params.taps[0] * params.taps[1] > 1, params.peaks != NULL},
        .groups = {params.rows / (2 * pairs), lt_div_up(params.steps, params.steps_per_group)},
        .params = &params,
        .params_size = sizeof params,
        .reads = {lt_vk_range(params.peaks, params.peaks ? (size_t)view->ne[3] * sizeof(float) : 0)},
        .writes = {written}};
    lt_vk_dispatch_step(recorder, &(struct lt_step){.src = {*view}, .window = operand->window}, &dispatch);
}

struct lt_vk_packed lt_vk_pack(struct lt_vk_recorder *recorder, const struct lt_vk_operand *operand,
                               enum lt_vk_format format) {
    const int64_t rows = lt_vk_packed_rows(operand);
    const int64_t steps = lt_vk_packed_steps(operand, format);
    const size_t data_bytes = (size_t)(rows * steps) * LT_VK_SLAB_BYTES;
    const size_t bytes = data_bytes + (size_t)rows * sizeof(float);
    const int32_t *size = operand->window.size;
    const uint64_t form = (uint64_t)format << 3 | (size[0] > 1) << 2 | (size[1] > 1) << 1 | (operand->extent[0] > 1);
    bool ready = false;
    char *data = operand->is_filter ? lt_vk_prepared(recorder, &operand->view, form, bytes, &ready)
                                    : lt_vk_scratch(recorder, bytes);
    const struct lt_vk_packed packed = {data, data + data_bytes, lt_vk_range(data, bytes)};
    if (!ready) {
        const bool long_items = operand->extent[0] * operand->extent[1] == 1 && steps > LONG_ROW;
        const bool by_item = format != LT_VK_FORMAT_F32 && (operand->scaled_by_item || long_items);
        const struct pack_params params = {.packed = packed.data,
                                           .scales = packed.scales,
                                           .peaks = by_item ? find_peaks(recorder, &operand->view) : NULL,
                                           .extent = {(int32_t)operand->extent[0], (int32_t)operand->extent[1]},
                                           .taps = {(int32_t)operand->taps[0], (int32_t)operand->taps[1]},
                                           .folded = {size[0], size[1]},
                                           .rows = (int32_t)rows,
                                           .steps = (int32_t)steps};
        dispatch_pack(recorder, operand, format, params, packed.range);
    }
    return packed;
}
