#include "cpu/window.h"

#include "cpu/kernels/block.h"

struct lt_window_layout lt_window_layout(const struct lt_step *step, const int64_t results[GGML_MAX_DIMS],
                                         const int64_t taps[3], bool contiguous_results) {
    const struct lt_view *image = &step->src[1];
    struct lt_window_layout layout = {.channels_last =
                                          !contiguous_results && image->nb[2] == image->unit && taps[2] >= 8};
    int64_t size = layout.channels_last ? taps[2] : 1;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t stride = step->window.stride[axis];
        const int64_t dilation = step->window.dilation[axis];
        const int64_t whole = (results[axis] - 1) * stride + (taps[axis] - 1) * dilation + 1;
        const int64_t pieces = results[axis] * taps[axis];
        layout.by_tap[axis] = pieces < whole || (contiguous_results && axis == 0 && stride > 1);
        layout.pitch[axis] = size;
        layout.result_step[axis] = size * (layout.by_tap[axis] ? 1 : stride);
        layout.tap_step[axis] = size * (layout.by_tap[axis] ? results[axis] : dilation);
        size *= layout.by_tap[axis] ? pieces : whole;
    }
    size = size >= 64 ? lt_odd_lines(size) : size;
    layout.tap_step[2] = layout.channels_last ? 1 : size;
    layout.result_step[3] = size * (layout.channels_last ? 1 : taps[2]);
    layout.floats = layout.result_step[3] * results[3];
    return layout;
}

// One piece along an axis: `count` positions of the image, of which those from `begin` to `end` lie inside it.
struct run {
    int64_t origin, step, count, begin, end;
};

static struct run run_of(const struct lt_step *step, const struct lt_window_layout *layout,
                         const struct lt_box *results, const struct lt_box *taps, int axis, int64_t tap) {
    const int64_t stride = step->window.stride[axis];
    const int64_t dilation = step->window.dilation[axis];
    struct run run = {.origin = results->first[axis] * stride + (taps->first[axis] + tap) * dilation -
                                step->window.pad[axis]};
    run.step = layout->by_tap[axis] ? stride : 1;
    run.count = layout->by_tap[axis] ? results->count[axis]
                                     : (results->count[axis] - 1) * stride + (taps->count[axis] - 1) * dilation + 1;
    run.begin = lt_min(run.count, lt_div_up(lt_max(0, -run.origin), run.step));
    run.end = lt_clamp(lt_div_up(lt_max(0, step->src[1].ne[axis] - run.origin), run.step), run.begin, run.count);
    return run;
}

// The inside of one piece, as a view of the image.
static void copy_inside(const struct lt_window_layout *layout, const struct lt_view *inside, float *to) {
    const struct lt_block_kernels *kernels = LT_KERNELS(lt_block_kernels);
    const int64_t pitches[] = {layout->pitch[0], layout->pitch[1], layout->tap_step[2], layout->result_step[3]};
    // Blocks span the copy's contiguous axis and, to keep them few, the longest of the others.
    const int columns = layout->channels_last ? 2 : 0;
    int others[] = {2 - columns, 1, 3};
    for (int i = 1; i < 3; i++) {
        const bool transposes = inside->nb[others[0]] == inside->unit && inside->nb[columns] != inside->unit;
        if (inside->ne[others[i]] > inside->ne[others[0]] && !transposes) {
            const int longer = others[i];
            others[i] = others[0];
            others[0] = longer;
        }
    }
    int64_t index[GGML_MAX_DIMS] = {0};
    for (int64_t j = 0; j < inside->ne[others[2]]; j++) {
        for (int64_t i = 0; i < inside->ne[others[1]]; i++) {
            index[others[1]] = i;
            index[others[2]] = j;
            kernels->load(to + i * pitches[others[1]] + j * pitches[others[2]], pitches[others[0]],
                          lt_block_of_view(inside, index, others[0], columns), inside->ne[others[0]],
                          inside->ne[columns]);
        }
    }
}

void lt_window_copy(const struct lt_step *step, const struct lt_window_layout *layout, const struct lt_box *results,
                    const struct lt_box *taps, float *to) {
    const int64_t pieces[] = {layout->by_tap[0] ? taps->count[0] : 1, layout->by_tap[1] ? taps->count[1] : 1};
    bool padded = false;
    for (int axis = 0; axis < 2; axis++) {
        const struct run last = run_of(step, layout, results, taps, axis, pieces[axis] - 1);
        padded = padded || run_of(step, layout, results, taps, axis, 0).begin > 0 || last.end < last.count;
    }
    if (padded) {
        memset(to, 0, (size_t)(layout->result_step[3] * results->count[3]) * sizeof *to);
    }

    const struct lt_view channels = lt_view_slice(step->src[1], 2, taps->first[2], taps->count[2], 1);
    const struct lt_view items = lt_view_slice(channels, 3, results->first[3], results->count[3], 1);
    for (int64_t v = 0; v < pieces[1]; v++) {
        const struct run y = run_of(step, layout, results, taps, 1, v);
        for (int64_t u = 0; u < pieces[0] && y.begin < y.end; u++) {
            const struct run x = run_of(step, layout, results, taps, 0, u);
            if (x.begin < x.end) {
                const struct lt_view rows =
                    lt_view_slice(items, 1, y.origin + y.begin * y.step, y.end - y.begin, y.step);
                const struct lt_view inside =
                    lt_view_slice(rows, 0, x.origin + x.begin * x.step, x.end - x.begin, x.step);
                copy_inside(layout, &inside,
                            to + u * layout->tap_step[0] + v * layout->tap_step[1] + x.begin * layout->pitch[0] +
                                y.begin * layout->pitch[1]);
            }
        }
    }
}
