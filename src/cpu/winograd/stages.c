#include "cpu/winograd/stages.h"

#include "cpu/program.h"
#include "cpu/streaming.h"
#include "cpu/window.h"

#define TILE ((int64_t)LT_WINOGRAD_TILE)
#define GROUP ((int64_t)LT_WINOGRAD_GROUP)

void lt_winograd_init(struct lt_winograd *conv, const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    conv->step = step;
    conv->flat = *step;
    conv->is_flat = lt_reshape_results(&conv->flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    conv->transform = LT_KERNELS(lt_winograd_kernels)->transform_image;
    const int32_t *dilation = step->window.dilation;
    conv->tiles_x = lt_div_up(ne[0], TILE * dilation[0]);
    conv->tiles_y = lt_div_up(ne[1], TILE * dilation[1]);
    conv->tiles = conv->tiles_x * conv->tiles_y * dilation[0] * dilation[1] * ne[3];
    for (int axis = 0; axis < 2; axis++) {
        const int64_t stride = step->window.stride[axis];
        const int64_t size = step->src[0].ne[axis];
        conv->parts[axis] = size / (3 * stride) * stride + lt_min(size % (3 * stride), stride);
    }
    const int64_t parts = conv->parts[0] * conv->parts[1];
    conv->part_channels = lt_round_up(step->src[0].ne[2], parts > 1 ? GROUP : 1);
    conv->channels = parts * conv->part_channels;
}

static bool is_dilated(const struct lt_winograd *conv) {
    return conv->step->window.dilation[0] > 1 || conv->step->window.dilation[1] > 1;
}

// Turns a patch's image into an item of the batch, and gives its phases.
static void split_item(const struct lt_winograd *conv, struct lt_box *patch, int64_t phases[2]) {
    for (int axis = 0; axis < 2; axis++) {
        phases[axis] = patch->first[3] % conv->step->window.dilation[axis];
        patch->first[3] /= conv->step->window.dilation[axis];
    }
}

// Takes the largest rectangle of at most `limit` tiles off the front of a span, and gives its pixels.
static struct lt_box take_patch(const struct lt_winograd *conv, struct lt_interval *tiles, int64_t limit) {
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

// A group of channels as [y][x][channel], 2 pixels wider and taller than the patch.
static void load_pixels(const struct lt_winograd *conv, struct lt_box patch, int64_t channel, float *pixels) {
    const struct lt_step *step = conv->step;
    const int64_t first = channel % conv->part_channels;
    const struct lt_box taps = {{0, 0, first}, {3, 3, lt_min(GROUP, step->src[1].ne[2] - first)}};
    const int64_t pitch = (patch.count[0] + 2) * GROUP;
    struct lt_window_layout layout = {
        .result_step[3] = pitch * (patch.count[1] + 2), .channel_step = 1, .channels_last = true};
    struct lt_step sampled;
    int64_t phases[2];
    split_item(conv, &patch, phases);
    sampled.src[1] = step->src[1];
    for (int axis = 0; axis < 2; axis++) {
        const int32_t sample = step->window.stride[axis] * step->window.dilation[axis];
        const int64_t tap = lt_winograd_first_tap(conv, channel / conv->part_channels, axis);
        sampled.window.stride[axis] = sampled.window.dilation[axis] = sample;
        sampled.window.pad[axis] = (int32_t)(step->window.pad[axis] - phases[axis] - tap * step->window.dilation[axis]);
        layout.axes[axis] =
            (struct lt_window_axis){.pieces = 1, .sample = sample, .pitch = axis ? pitch : GROUP, .shift = 1};
    }
    if (first + taps.count[2] < lt_min(first + GROUP, conv->part_channels)) {
        memset(pixels, 0, (size_t)layout.result_step[3] * sizeof *pixels);
    } else {
        lt_window_pad(&sampled, &layout, &patch, &taps, pixels);
    }
    lt_window_copy(&sampled, &layout, &patch, &taps, pixels);
}

void lt_winograd_load_tiles(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval channels,
                            float *staging, struct lt_winograd_tiles out) {
    for (int64_t channel = 0; channel < channels.count; channel += GROUP) {
        for (struct lt_interval left = tiles; left.count > 0;) {
            const struct lt_winograd_tiles to = {out.data + (left.first - tiles.first) * out.tile_stride + channel,
                                                 out.tile_stride, out.position_stride};
            const struct lt_box patch = take_patch(conv, &left, LT_WINOGRAD_PATCH_TILES);
            load_pixels(conv, patch, channels.first + channel, staging);
            conv->transform(staging, patch.count[0] / TILE, patch.count[1] / TILE, to);
        }
    }
}

// The step that writes one phase of the results.
static void select_phase(const struct lt_step *step, const int64_t phases[2], struct lt_step *phase) {
    *phase = *step;
    for (int64_t i = -1; i < step->program.n_stages; i++) {
        struct lt_view *view = i < 0 ? &phase->dst : &phase->program.stages[i].operand;
        for (int axis = 0; axis < 2 && view->data; axis++) {
            const int64_t dilation = step->window.dilation[axis];
            *view =
                lt_view_slice(*view, axis, phases[axis], lt_div_up(view->ne[axis] - phases[axis], dilation), dilation);
        }
    }
}

static void store_pixels(const struct lt_step *step, const struct lt_step *flat, const struct lt_box *patch,
                         const float *pixels) {
    const int64_t full_width = step->dst.ne[0];
    const int64_t width = patch->count[0];
    const int64_t lines = flat && width == full_width ? patch->count[1] : 1;
    for (int64_t y = 0; y < patch->count[1]; y += lines) {
        struct lt_region region = {{patch->first[0], patch->first[1] + y, patch->first[2], patch->first[3]},
                                   0,
                                   2,
                                   width * lines,
                                   patch->count[2]};
        if (flat) {
            region.first[0] += region.first[1] * full_width;
            region.first[1] = 0;
        }
        lt_cpu_store_results(flat ? flat : step, &region, lt_block_of_floats(pixels + y * width * GROUP, GROUP));
    }
}

static bool store_patch(const struct lt_winograd *conv, struct lt_box patch, struct lt_winograd_tiles sums,
                        float *staging) {
    const struct lt_step *step = conv->step;
    struct lt_step phase;
    if (is_dilated(conv)) {
        int64_t phases[2];
        split_item(conv, &patch, phases);
        select_phase(step, phases, &phase);
        step = &phase;
    }
    const int64_t tiles_across = patch.count[0] / TILE;
    for (int axis = 0; axis < 2; axis++) {
        patch.count[axis] = lt_min(patch.count[axis], step->dst.ne[axis] - patch.first[axis]);
    }
    if (patch.count[0] <= 0 || patch.count[1] <= 0) {
        return true;
    }
    const bool finite =
        LT_KERNELS(lt_winograd_kernels)->transform_results(sums, tiles_across, patch.count[0], patch.count[1], staging);
    store_pixels(step, conv->is_flat && !is_dilated(conv) ? &conv->flat : NULL, &patch, staging);
    return finite;
}

bool lt_winograd_store_tiles(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval filters,
                             float *staging, struct lt_winograd_tiles sums) {
    bool finite = true;
    for (int64_t filter = 0; filter < filters.count; filter += GROUP) {
        for (struct lt_interval left = tiles; left.count > 0;) {
            const struct lt_winograd_tiles from = {sums.data + (left.first - tiles.first) * sums.tile_stride + filter,
                                                   sums.tile_stride, sums.position_stride};
            struct lt_box patch = take_patch(conv, &left, LT_WINOGRAD_PATCH_TILES);
            patch.first[2] = filters.first + filter;
            patch.count[2] = lt_min(GROUP, filters.count - filter);
            finite = store_patch(conv, patch, from, staging) && finite;
        }
    }
    return finite;
}

static void prefetch_under(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval channels,
                           const struct lt_view *view, bool is_image, struct lt_prefetch *queue) {
    while (tiles.count > 0 && !is_dilated(conv) && lt_worth_prefetching(view)) {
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

void lt_winograd_prefetch_load(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval channels,
                               struct lt_prefetch *queue) {
    if (conv->parts[0] * conv->parts[1] == 1) {
        prefetch_under(conv, tiles, channels, &conv->step->src[1], true, queue);
    }
}

void lt_winograd_prefetch_store(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval filters,
                                struct lt_prefetch *queue) {
    const struct lt_step *step = conv->step;
    if (!lt_cpu_streams_results(step) || step->dst.nb[0] != step->dst.unit) {
        prefetch_under(conv, tiles, filters, &step->dst, false, queue);
    }
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        prefetch_under(conv, tiles, filters, &step->program.stages[i].operand, false, queue);
    }
}
