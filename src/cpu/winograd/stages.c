#include "cpu/winograd/stages.h"

#include "cpu/program.h"
#include "cpu/window.h"

#define TILE ((int64_t)LT_WINOGRAD_TILE)
#define GROUP ((int64_t)LT_WINOGRAD_GROUP)

void lt_winograd_init(struct lt_winograd *conv, const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    conv->step = step;
    conv->flat = *step;
    conv->is_flat = lt_reshape_results(&conv->flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    conv->transform = LT_KERNELS(lt_winograd_kernels)->transform_image;
    conv->tiles_x = lt_div_up(ne[0], TILE);
    conv->tiles_y = lt_div_up(ne[1], TILE);
}

// Takes the largest rectangle of at most `limit` tiles off the front of a span, and gives its pixels.
static struct lt_box take_patch(const struct lt_winograd *conv, struct lt_span *tiles, int64_t limit) {
    const int64_t x = tiles->first % conv->tiles_x;
    const int64_t y = tiles->first / conv->tiles_x % conv->tiles_y;
    const int64_t item = tiles->first / conv->tiles_x / conv->tiles_y;
    limit = lt_min(limit, tiles->count);
    const int64_t across = lt_min(limit, conv->tiles_x - x);
    const int64_t down = across == conv->tiles_x ? lt_min(limit / across, conv->tiles_y - y) : 1;
    tiles->first += across * down;
    tiles->count -= across * down;
    return (struct lt_box){{x * TILE, y * TILE, 0, item}, {across * TILE, down * TILE, 1, 1}};
}

static struct lt_view taps_of(const struct lt_winograd *conv, struct lt_span channels, struct lt_span filters) {
    const struct lt_view part = lt_view_slice(conv->step->src[0], 2, channels.first, channels.count, 1);
    return lt_view_slice(part, 3, filters.first, filters.count, 1);
}

void lt_winograd_gather_taps(const struct lt_winograd *conv, struct lt_span channels, struct lt_span filters,
                             int64_t width, float *taps) {
    const struct lt_block_kernels *kernels = LT_KERNELS(lt_block_kernels);
    struct lt_view part = taps_of(conv, channels, filters);
    if (filters.count < width) {
        memset(taps, 0, (size_t)(channels.count * 9 * width) * sizeof *taps);
    }
    if (lt_view_reshape(&part, (int64_t[]){9 * channels.count, 1, 1, filters.count})) {
        kernels->load(taps, width, lt_block_of_view(&part, (int64_t[]){0, 0, 0, 0}, 0, 3), 9 * channels.count,
                      filters.count);
        return;
    }
    for (int64_t tap = 0; tap < 9; tap++) {
        kernels->load(taps + tap * width, 9 * width, lt_block_of_view(&part, (int64_t[]){tap % 3, tap / 3, 0, 0}, 2, 3),
                      channels.count, filters.count);
    }
}

void lt_winograd_load_tiles(const struct lt_winograd *conv, struct lt_span tiles, struct lt_span channels,
                            float *staging, struct lt_winograd_tiles out) {
    for (int64_t channel = 0; channel < channels.count; channel += GROUP) {
        const struct lt_box taps = {{0, 0, channels.first + channel}, {3, 3, lt_min(GROUP, channels.count - channel)}};
        for (struct lt_span left = tiles; left.count > 0;) {
            const struct lt_winograd_tiles to = {out.data + (left.first - tiles.first) * out.tile_stride + channel,
                                                 out.tile_stride, out.position_stride};
            const struct lt_box patch = take_patch(conv, &left, LT_WINOGRAD_PATCH_TILES);
            const int64_t pitch = (patch.count[0] + 2) * GROUP;
            const struct lt_window_layout layout = {.result_step[3] = pitch * (patch.count[1] + 2),
                                                    .channel_step = 1,
                                                    .axes = {{1, 0, 1, GROUP, 1}, {1, 0, 1, pitch, 1}},
                                                    .channels_last = true};
            lt_window_pad(conv->step, &layout, &patch, &taps, staging);
            lt_window_copy(conv->step, &layout, &patch, &taps, staging);
            conv->transform(staging, patch.count[0] / TILE, patch.count[1] / TILE, to);
        }
    }
}

static void store_pixels(const struct lt_winograd *conv, const struct lt_box *patch, const float *pixels) {
    const int64_t full_width = conv->step->dst.ne[0];
    const int64_t width = patch->count[0];
    const int64_t lines = conv->is_flat && width == full_width ? patch->count[1] : 1;
    for (int64_t y = 0; y < patch->count[1]; y += lines) {
        struct lt_region region = {{patch->first[0], patch->first[1] + y, patch->first[2], patch->first[3]},
                                   0,
                                   2,
                                   width * lines,
                                   patch->count[2]};
        if (conv->is_flat) {
            region.first[0] += region.first[1] * full_width;
            region.first[1] = 0;
        }
        lt_cpu_store_results(&conv->flat, &region, lt_block_of_floats(pixels + y * width * GROUP, GROUP));
    }
}

bool lt_winograd_store_tiles(const struct lt_winograd *conv, struct lt_span tiles, struct lt_span filters,
                             float *staging, struct lt_winograd_tiles sums) {
    bool finite = true;
    for (int64_t filter = 0; filter < filters.count; filter += GROUP) {
        for (struct lt_span left = tiles; left.count > 0;) {
            const struct lt_winograd_tiles from = {sums.data + (left.first - tiles.first) * sums.tile_stride + filter,
                                                   sums.tile_stride, sums.position_stride};
            struct lt_box patch = take_patch(conv, &left, LT_WINOGRAD_PATCH_TILES);
            for (int axis = 0; axis < 2; axis++) {
                patch.count[axis] = lt_min(patch.count[axis], conv->step->dst.ne[axis] - patch.first[axis]);
            }
            patch.first[2] = filters.first + filter;
            patch.count[2] = lt_min(GROUP, filters.count - filter);
            finite =
                LT_KERNELS(lt_winograd_kernels)->transform_results(from, patch.count[0], patch.count[1], staging) &&
                finite;
            store_pixels(conv, &patch, staging);
        }
    }
    return finite;
}

static void prefetch_under(const struct lt_winograd *conv, struct lt_span tiles, struct lt_span channels,
                           const struct lt_view *view, bool is_image, struct lt_prefetch *queue) {
    while (tiles.count > 0 && lt_worth_prefetching(view)) {
        const struct lt_box patch = take_patch(conv, &tiles, tiles.count);
        struct lt_view part =
            lt_view_slice(lt_view_slice(*view, 2, channels.first, channels.count, 1), 3, patch.first[3], 1, 1);
        for (int axis = 0; axis < 2; axis++) {
            const int64_t start = patch.first[axis] - (is_image ? conv->step->window.pad[axis] : 0);
            const int64_t first = lt_clamp(start, 0, part.ne[axis]);
            part = lt_view_slice(part, axis, first,
                                 lt_clamp(start + patch.count[axis] + (is_image ? 2 : 0), first, part.ne[axis]) - first,
                                 1);
        }
        lt_prefetch_add(queue, part);
    }
}

void lt_winograd_prefetch_taps(const struct lt_winograd *conv, struct lt_span channels, struct lt_span filters,
                               struct lt_prefetch *queue) {
    if (lt_worth_prefetching(&conv->step->src[0])) {
        lt_prefetch_add(queue, taps_of(conv, channels, filters));
    }
}

void lt_winograd_prefetch_load(const struct lt_winograd *conv, struct lt_span tiles, struct lt_span channels,
                               struct lt_prefetch *queue) {
    prefetch_under(conv, tiles, channels, &conv->step->src[1], true, queue);
}

void lt_winograd_prefetch_store(const struct lt_winograd *conv, struct lt_span tiles, struct lt_span filters,
                                struct lt_prefetch *queue) {
    const struct lt_step *step = conv->step;
    if (!lt_cpu_streams_results(step) || step->dst.nb[0] != step->dst.unit) {
        prefetch_under(conv, tiles, filters, &step->dst, false, queue);
    }
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        prefetch_under(conv, tiles, filters, &step->program.stages[i].operand, false, queue);
    }
}
