// The filters' side of stages.h.
#include "cpu/kernels/block.h"
#include "cpu/winograd/stages.h"

// The channels lie in one part. It may have fewer channels and taps than asked for.
static struct lt_view taps_of(const struct lt_winograd *conv, struct lt_interval channels, struct lt_interval filters) {
    struct lt_view taps = conv->step->src[0];
    for (int axis = 0; axis < 2; axis++) {
        const int64_t stride = conv->step->window.stride[axis];
        const int64_t first = lt_winograd_first_tap(conv, channels.first / conv->part_channels, axis);
        taps = lt_view_slice(taps, axis, first, lt_min(3, lt_div_up(taps.ne[axis] - first, stride)), stride);
    }
    const int64_t first = channels.first % conv->part_channels;
    taps = lt_view_slice(taps, 2, first, lt_min(channels.count, taps.ne[2] - first), 1);
    return lt_view_slice(taps, 3, filters.first, filters.count, 1);
}

// `length` taps of each filter lie in a row, forwards or backwards. They go to rows `width` apart.
static void load_run(float *to, int64_t width, struct lt_block run, int64_t length, int64_t filters) {
    if (run.stride < 0) {
        to += (length - 1) * width;
        width = -width;
        run = lt_block_at(run, length - 1, 0);
        run.stride = -run.stride;
    }
    LT_KERNELS(lt_block_kernels)->load(to, width, run, length, filters);
}

static void gather_part(struct lt_view part, int64_t width, float *taps) {
    const int64_t ne[] = {part.ne[0], part.ne[1], part.ne[2], part.ne[3]};
    const bool whole = ne[0] * ne[1] == 9;
    if (whole && lt_view_reshape(&part, (int64_t[]){9 * ne[2], 1, 1, ne[3]})) {
        load_run(taps, width, lt_block_of_view(&part, (int64_t[]){0, 0, 0, 0}, 0, 3), 9 * ne[2], ne[3]);
    } else if (whole && part.nb[2] != part.unit && lt_view_reshape(&part, (int64_t[]){9, 1, ne[2], ne[3]})) {
        for (int64_t channel = 0; channel < ne[2]; channel++) {
            load_run(taps + channel * 9 * width, width, lt_block_of_view(&part, (int64_t[]){0, 0, channel, 0}, 0, 3), 9,
                     ne[3]);
        }
    } else {
        for (int64_t tap = 0; tap < ne[0] * ne[1]; tap++) {
            const int64_t index[] = {tap % ne[0], tap / ne[0], 0, 0};
            LT_KERNELS(lt_block_kernels)
                ->load(taps + (index[1] * 3 + index[0]) * width, 9 * width, lt_block_of_view(&part, index, 2, 3), ne[2],
                       ne[3]);
        }
    }
}

void lt_winograd_gather_taps(const struct lt_winograd *conv, struct lt_interval channels, struct lt_interval filters,
                             int64_t width, float *taps) {
    while (channels.count > 0) {
        const struct lt_interval own = {
            channels.first, lt_min(channels.count, conv->part_channels - channels.first % conv->part_channels)};
        const struct lt_view part = taps_of(conv, own, filters);
        if (lt_view_count(&part) < own.count * 9 * width) {
            memset(taps, 0, (size_t)(own.count * 9 * width) * sizeof *taps);
        }
        gather_part(part, width, taps);
        taps += own.count * 9 * width;
        channels = (struct lt_interval){own.first + own.count, channels.count - own.count};
    }
}

void lt_winograd_prefetch_taps(const struct lt_winograd *conv, struct lt_interval channels, struct lt_interval filters,
                               struct lt_prefetch *queue) {
    if (conv->parts[0] * conv->parts[1] == 1 && lt_worth_prefetching(&conv->step->src[0])) {
        lt_prefetch_add(queue, taps_of(conv, channels, filters));
    }
}
