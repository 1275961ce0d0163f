#include "cpu/conv_chunks.h"

#define MIN_TAP_CHANNELS 128

bool lt_conv_has_channels_first(const struct lt_view *kernel) {
    return (kernel->nb[2] == kernel->unit || (kernel->nb[3] == kernel->unit && kernel->nb[2] < kernel->nb[0])) &&
           kernel->ne[2] > 1;
}

bool lt_conv_lies_by_taps(const struct lt_view *kernel) {
    return kernel->nb[3] == kernel->unit && kernel->ne[2] >= MIN_TAP_CHANNELS && kernel->nb[2] < kernel->nb[0];
}

struct lt_grid lt_conv_chunks(const struct lt_view *kernel) {
    if (lt_conv_lies_by_taps(kernel)) {
        struct lt_grid grid = lt_grid_of(kernel->ne, (int[]){2, 0, 1}, LT_CONV_CHUNK_TAPS);
        lt_grid_cut(&grid, 0, 1);
        lt_grid_cut(&grid, 1, 1);
        return grid;
    }
    return lt_grid_of(kernel->ne, (int[]){0, 1, 2}, LT_CONV_CHUNK_TAPS);
}

struct lt_view lt_conv_chunk_weights(const struct lt_step *step, const struct lt_grid *chunks, int64_t chunk) {
    const struct lt_box taps = lt_grid_box(chunks, chunk);
    struct lt_view part = step->src[0];
    for (int axis = 0; axis < 3; axis++) {
        part = lt_view_slice(part, axis, taps.first[axis], taps.count[axis], 1);
    }
    part = lt_conv_has_channels_first(&step->src[0]) ? lt_view_permute(part, 2, 0, 1, 3) : part;
    if (!lt_view_reshape(&part, (int64_t[]){part.ne[0] * part.ne[1] * part.ne[2], 1, 1, part.ne[3]})) {
        lt_view_reshape(&part, (int64_t[]){part.ne[0] * part.ne[1], 1, part.ne[2], part.ne[3]});
    }
    return part;
}

void lt_conv_load_weights(const struct lt_view *weights, int64_t first, int64_t count, float *to, int64_t pitch) {
    for (int64_t run = 0; run < weights->ne[1] * weights->ne[2]; run++) {
        const int64_t index[] = {0, run % weights->ne[1], run / weights->ne[1], first};
        LT_KERNELS(lt_block_kernels)
            ->load(to + run * weights->ne[0] * pitch, pitch, lt_block_of_view(weights, index, 0, 3), weights->ne[0],
                   count);
    }
}

void lt_conv_stage_chunk(const struct lt_step *step, const struct lt_window_layout *layout,
                         const struct lt_box *results, const struct lt_box *taps, float *window, int32_t *offsets,
                         struct lt_tiles *tiles) {
    const struct lt_view *kernel = &step->src[0];
    if (layout->floats > 0) {
        if (tiles->depth == 0 || taps->count[0] * taps->count[1] < kernel->ne[0] * kernel->ne[1]) {
            lt_window_pad(step, layout, results, taps, window);
        }
        lt_window_copy(step, layout, results, taps, window);
    }
    // Boxes differ in one axis only, so equal depths mean equal tables.
    if (tiles->depth != lt_volume(taps->count)) {
        tiles->depth = lt_volume(taps->count);
        lt_window_list_taps(layout, taps, lt_conv_has_channels_first(kernel), offsets);
    }
    tiles->depth_offsets = offsets;
}
