#include "vulkan/product/pack.h"

#include <stdlib.h>

#include "vulkan/product/divisor.h"
#include "vulkan/steps.h"

// Rows with more steps than this are too few, or too long, for a workgroup to find each one's peak. Few rows
// of windows, which are slow to gather, may have a quarter as many.
#define LONG_ROW 512

int64_t lt_vk_packed_rows(const struct lt_vk_operand *operand) {
    return lt_round_up(operand->extent[0] * operand->extent[1] * operand->view.ne[3], LT_VK_ROW_UNIT);
}

int64_t lt_vk_packed_steps(const struct lt_vk_operand *operand, enum lt_vk_format format) {
    const int64_t channels = operand->view.ne[0] * operand->window.size[0] * operand->window.size[1];
    return lt_div_up(channels, lt_vk_slab_channels(format)) * operand->taps[0] * operand->taps[1];
}

enum scaling {
    UNSCALED,
    BY_ROW, // a workgroup reads whole rows, and scales each by its peak
    // An item is too large for a workgroup. A first pass packs with a scale that suits most data, and finds the items'
    // peaks as it goes; a second packs again only the items that this scale does not suit.
    GUESSED,
    CORRECTED,
};

// Of the quarters of slabs, each of which has 8 bytes of the slab's first half and 8 of its second.
enum order {
    BY_QUARTER,
    BY_HALF,     // as matrices of 16 rows, one for each half
    BY_FRAGMENT, // as the lanes of shaders/fragments.glsl hold 32 rows
};

static enum order order_of(const struct lt_vk_recorder *recorder, const struct lt_vk_operand *operand,
                           enum lt_vk_format format) {
    if (!operand->is_filter || format == LT_VK_FORMAT_F32) {
        return BY_QUARTER;
    }
    return lt_vk_has_direct_fragments(recorder) ? BY_FRAGMENT : BY_HALF;
}

struct pack_params {
    char *packed, *roots, *peaks;
    struct lt_vk_divisor extent[2], taps[2], folded[2];
    int32_t rows, steps, steps_per_group, row_groups;
};

// A workgroup has 4 invocations for each of `pairs` of rows and `lanes` of steps.
struct pack_group {
    uint32_t pairs, lanes;
};

static struct pack_group choose_group(const struct lt_vk_operand *operand, int64_t batches, uint32_t largest) {
    // Where a row's channels lie apart, its neighbours fill the memory sectors, so a workgroup needs several rows.
    const bool rows_lie_together = llabs(operand->view.nb[0]) == operand->view.unit || operand->taps[0] > 1;
    const uint32_t fewest_pairs = rows_lie_together ? 1 : 8;
    uint32_t lanes = 1;
    while (lanes < batches && 2 * lanes * 4 * fewest_pairs <= largest) {
        lanes *= 2;
    }
    return (struct pack_group){(uint32_t)lt_max(fewest_pairs, LT_VK_GROUP / 4 / lanes), lanes};
}

static void dispatch_pack(struct lt_vk_recorder *recorder, const struct lt_vk_operand *operand,
                          enum lt_vk_format format, struct pack_params params, struct lt_range written) {
    static struct lt_kernel kernels[] = {
        {.name = "vulkan.pack.image"}, {.name = "vulkan.pack.filters"}, {.name = "vulkan.pack.rescale"}};
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const bool is_folded = operand->window.size[0] * operand->window.size[1] > 1;
    const bool long_items =
        operand->extent[0] * operand->extent[1] == 1 &&
        params.steps > (is_folded && params.rows < 4 * (int64_t)info->cores ? LONG_ROW / 4 : LONG_ROW);
    const enum scaling scaling = format == LT_VK_FORMAT_F32              ? UNSCALED
                                 : operand->scaled_by_item || long_items ? GUESSED
                                                                         : BY_ROW;
    const int32_t batch = format == LT_VK_FORMAT_HALF ? 2 : 4;
    const uint32_t largest = scaling == BY_ROW ? (uint32_t)lt_min(info->max_invocations, 256) : LT_VK_GROUP;
    const struct pack_group group = choose_group(operand, lt_div_up(params.steps, batch), largest);
    params.steps_per_group = scaling == BY_ROW ? params.steps : (int32_t)group.lanes * batch;
    params.row_groups = params.rows / (2 * (int32_t)group.pairs);
    struct lt_step step = {.src = {operand->view}, .window = operand->window};
    struct lt_vk_dispatch dispatch = {.shader = format == LT_VK_FORMAT_F32 ? "pack" : "pack_coopmat",
                                      .kernel = &kernels[operand->is_filter],
                                      .constants = {group.pairs * 4 * group.lanes, format,
                                                    order_of(recorder, operand, format), group.pairs,
                                                    operand->view.ne[0] % lt_vk_slab_channels(format) == 0, is_folded,
                                                    operand->taps[0] * operand->taps[1] > 1, scaling},
                                      .groups = {params.row_groups, lt_div_up(params.steps, params.steps_per_group)},
                                      .params = &params,
                                      .params_size = sizeof params,
                                      .writes = {written}};
    if (scaling == GUESSED) {
        // Clearing reads nothing, so it moves ahead of the steps before it and costs no barrier.
        const struct lt_view peaks =
            lt_vk_scratch_view(recorder, GGML_TYPE_I32, (int64_t[]){operand->view.ne[3], 1, 1, 1});
        lt_vk_clear(recorder, peaks);
        params.peaks = peaks.data;
        dispatch.writes[1] = lt_view_range(&peaks);
        lt_vk_dispatch_step(recorder, &step, &dispatch);
        const int64_t merged = lt_div_up(dispatch.groups[0] * dispatch.groups[1], 6L * info->cores);
        step.ints[1] = (int32_t)lt_min(merged, dispatch.groups[1]);
        step.ints[0] = (int32_t)lt_div_up(merged, step.ints[1]);
        for (int axis = 0; axis < 2; axis++) {
            dispatch.groups[axis] = lt_div_up(dispatch.groups[axis], step.ints[axis]);
        }
        dispatch.constants[7] = CORRECTED;
        dispatch.kernel = &kernels[2];
    }
    lt_vk_dispatch_step(recorder, &step, &dispatch);
}

struct lt_vk_packed lt_vk_pack(struct lt_vk_recorder *recorder, const struct lt_vk_operand *operand,
                               enum lt_vk_format format) {
    const int64_t rows = lt_vk_packed_rows(operand);
    const int64_t steps = lt_vk_packed_steps(operand, format);
    const size_t data_bytes = (size_t)lt_vk_packed_bytes(operand, format);
    const size_t bytes = data_bytes + (size_t)rows * sizeof(float);
    const int32_t *size = operand->window.size;
    const uint64_t form = (uint64_t)format << 3 | (size[0] > 1) << 2 | (size[1] > 1) << 1 | (operand->extent[0] > 1);
    bool ready = false;
    char *data = operand->is_filter ? lt_vk_prepared(recorder, &operand->view, form, bytes, &ready)
                                    : lt_vk_scratch(recorder, bytes);
    const struct lt_vk_packed packed = {data, data + data_bytes, lt_vk_range(data, bytes)};
    if (!ready) {
        struct pack_params params = {
            .packed = packed.data, .roots = packed.roots, .rows = (int32_t)rows, .steps = (int32_t)steps};
        for (int axis = 0; axis < 2; axis++) {
            params.extent[axis] = lt_vk_divisor(operand->extent[axis]);
            params.taps[axis] = lt_vk_divisor(operand->taps[axis]);
            params.folded[axis] = lt_vk_divisor(size[axis]);
        }
        dispatch_pack(recorder, operand, format, params, packed.range);
    }
    return packed;
}
