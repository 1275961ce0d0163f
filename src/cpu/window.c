#include "cpu/window.h"

#include "cpu/kernels/block.h"
#include "cpu/kernels/planes.h"
#include "cpu/prefetch.h"

#define MAX_PLANE_PIECES 64

static int64_t piece_length(const struct lt_step *step, int axis, const struct lt_window_axis *along, int64_t results,
                            int64_t taps) {
    return (results - 1) * (step->window.stride[axis] / along->sample) + (taps - 1) / along->pieces * along->shift + 1;
}

static struct lt_window_axis choose_pieces(const struct lt_step *step, int axis, int64_t results, int64_t taps,
                                           enum lt_window_order order) {
    const int64_t stride = step->window.stride[axis];
    const int64_t dilation = step->window.dilation[axis];
    const struct lt_window_axis by_tap = {.pieces = taps, .sample = stride};
    struct lt_window_axis shared = {.pieces = 1, .sample = order <= LT_WINDOW_UNBROKEN ? 1 : stride};
    while (shared.pieces < taps && shared.pieces * dilation % shared.sample != 0) {
        shared.pieces++;
    }
    shared.shift = shared.pieces * dilation / shared.sample;
    const bool wastes = shared.pieces * piece_length(step, axis, &shared, results, taps) > results * taps;
    if (axis == 0 && (order == LT_WINDOW_UNBROKEN || order == LT_WINDOW_FLAT)) {
        return order == LT_WINDOW_FLAT ? by_tap : shared;
    }
    return wastes ? by_tap : shared;
}

struct lt_window_layout lt_window_layout(const struct lt_step *step, const int64_t results[GGML_MAX_DIMS],
                                         const int64_t taps[3], enum lt_window_order order) {
    const struct lt_view *image = &step->src[1];
    struct lt_window_layout layout = {.channels_last =
                                          order <= LT_WINDOW_UNBROKEN && image->nb[2] == image->unit && taps[2] >= 8};
    int64_t size = layout.channels_last ? taps[2] : 1;
    for (int axis = 0; axis < 2; axis++) {
        struct lt_window_axis *along = &layout.axes[axis];
        *along = choose_pieces(step, axis, results[axis], taps[axis], order);
        along->pitch = size;
        layout.result_step[axis] = size * (step->window.stride[axis] / along->sample);
        size *= piece_length(step, axis, along, results[axis], taps[axis]);
    }
    size = size >= 64 ? lt_odd_lines(size) : size;
    for (int axis = 0; axis < 2; axis++) {
        layout.axes[axis].piece_step = size;
        size *= layout.axes[axis].pieces;
    }
    size = size >= 64 ? lt_odd_lines(size) : size;
    layout.channel_step = layout.channels_last ? 1 : size;
    layout.result_step[3] = size * (layout.channels_last ? 1 : taps[2]);
    layout.floats = layout.result_step[3] * results[3];
    return layout;
}

bool lt_window_in_place(const struct lt_step *step, struct lt_window_layout *layout) {
    const struct lt_view *image = &step->src[1];
    const struct lt_window *window = &step->window;
    const struct lt_range range = lt_view_range(image);
    bool fits = image->type == GGML_TYPE_F32 && (range.end - range.begin) / sizeof(float) <= INT32_MAX;
    *layout = (struct lt_window_layout){.result_step[3] = image->nb[3] / image->unit,
                                        .channel_step = image->nb[2] / image->unit};
    for (int axis = 0; axis < 2; axis++) {
        const int64_t pitch = image->nb[axis] / image->unit;
        const int64_t last = (step->dst.ne[axis] - 1) * window->stride[axis] +
                             (step->src[0].ne[axis] - 1) * window->dilation[axis] - window->pad[axis];
        fits = fits && window->pad[axis] <= 0 && last < image->ne[axis];
        layout->result_step[axis] = pitch * window->stride[axis];
        layout->axes[axis] =
            (struct lt_window_axis){.pieces = 1, .sample = 1, .pitch = pitch, .shift = window->dilation[axis]};
    }
    return fits;
}

static int64_t tap_along(const struct lt_window_axis *along, int64_t tap) {
    return tap % along->pieces * along->piece_step + tap / along->pieces * along->shift * along->pitch;
}

int64_t lt_window_tap(const struct lt_window_layout *layout, int64_t u, int64_t v) {
    return tap_along(&layout->axes[0], u) + tap_along(&layout->axes[1], v);
}

void lt_window_list_taps(const struct lt_window_layout *layout, const struct lt_box *taps, bool channels_first,
                         int32_t *offsets) {
    const int64_t area = taps->count[0] * taps->count[1];
    for (int64_t v = 0, tap = 0; v < taps->count[1]; v++) {
        for (int64_t u = 0; u < taps->count[0]; u++, tap++) {
            const int64_t offset = lt_window_tap(layout, u, v);
            for (int64_t c = 0; c < taps->count[2]; c++) {
                offsets[channels_first ? tap * taps->count[2] + c : c * area + tap] =
                    (int32_t)(offset + c * layout->channel_step);
            }
        }
    }
}

// One piece along an axis: `count` positions of the image, of which some lie inside it.
struct run {
    int64_t origin, step, count;
    struct lt_inside inside;
};

static struct run run_of(const struct lt_step *step, const struct lt_window_layout *layout,
                         const struct lt_box *results, const struct lt_box *taps, int axis, int64_t piece) {
    struct run run = {
        .origin = lt_window_start(step, results, taps, axis) + piece * step->window.dilation[axis],
        .step = layout->axes[axis].sample,
        .count = piece_length(step, axis, &layout->axes[axis], results->count[axis], taps->count[axis] - piece),
    };
    run.inside = lt_positions_inside(run.origin, run.step, run.count, step->src[1].ne[axis]);
    return run;
}

// The inside of one piece, as a view of the image.
static void copy_inside(const struct lt_window_layout *layout, const struct lt_view *inside, float *to) {
    const struct lt_block_kernels *kernels = LT_KERNELS(lt_block_kernels);
    const int64_t pitches[] = {layout->axes[0].pitch, layout->axes[1].pitch, layout->channel_step,
                               layout->result_step[3]};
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

void lt_window_pad(const struct lt_step *step, const struct lt_window_layout *layout, const struct lt_box *results,
                   const struct lt_box *taps, float *to) {
    bool padded = false;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t stride = step->window.stride[axis];
        const int64_t dilation = step->window.dilation[axis];
        const int64_t first = lt_window_start(step, results, taps, axis);
        const int64_t last = first + (results->count[axis] - 1) * stride + (taps->count[axis] - 1) * dilation;
        padded = padded || first < 0 || last >= step->src[1].ne[axis];
    }
    if (padded) {
        memset(to, 0, (size_t)(layout->result_step[3] * results->count[3]) * sizeof *to);
    }
}

// The usual case, of floats in planes.
static bool copy_planes(const struct lt_step *step, const struct lt_window_layout *layout, const struct lt_box *results,
                        const struct lt_box *taps, float *to) {
    const struct lt_plane_kernels *kernels = LT_KERNELS(lt_plane_kernels);
    const struct lt_view *image = &step->src[1];
    const struct lt_window_axis *axes = layout->axes;
    if (image->type != GGML_TYPE_F32 || image->nb[0] != image->unit || layout->channels_last ||
        axes[0].sample > kernels->max_step || lt_max(axes[0].pieces, axes[1].pieces) > MAX_PLANE_PIECES) {
        return false;
    }
    struct lt_plane_piece pieces[2][MAX_PLANE_PIECES];
    struct lt_planes planes = {.count = taps->count[2],
                               .from_plane = image->nb[2] / image->unit,
                               .to_plane = layout->channel_step,
                               .to_pitch = axes[1].pitch,
                               .pieces = {pieces[0], pieces[1]}};
    int64_t bytes = image->unit; // that a plane gives, roughly
    for (int axis = 0; axis < 2; axis++) {
        const int64_t pitch = image->nb[axis] / image->unit;
        planes.from_steps[axis] = axes[axis].sample * pitch;
        for (int64_t i = 0; i < lt_min(axes[axis].pieces, taps->count[axis]); i++) {
            const struct run run = run_of(step, layout, results, taps, axis, i);
            pieces[axis][planes.n_pieces[axis]] = (struct lt_plane_piece){
                (run.origin + run.inside.first * run.step) * pitch,
                i * axes[axis].piece_step + run.inside.first * axes[axis].pitch, run.inside.count};
            planes.n_pieces[axis] += run.inside.count > 0;
        }
        bytes *= results->count[axis] * step->window.stride[axis];
    }
    planes.ahead = lt_comes_from_afar(image) ? lt_div_up(LT_FETCH_DISTANCE, bytes) * image->nb[2] : 0;
    for (int64_t item = 0; item < results->count[3]; item++) {
        planes.from = (const float *)lt_view_at(image, 0, 0, taps->first[2], results->first[3] + item);
        planes.to = to + item * layout->result_step[3];
        kernels->copy(&planes);
    }
    return true;
}

void lt_window_copy(const struct lt_step *step, const struct lt_window_layout *layout, const struct lt_box *results,
                    const struct lt_box *taps, float *to) {
    if (copy_planes(step, layout, results, taps, to)) {
        return;
    }
    const struct lt_window_axis *axes = layout->axes;
    const struct lt_view channels = lt_view_slice(step->src[1], 2, taps->first[2], taps->count[2], 1);
    const struct lt_view items = lt_view_slice(channels, 3, results->first[3], results->count[3], 1);
    for (int64_t v = 0; v < lt_min(axes[1].pieces, taps->count[1]); v++) {
        const struct run y = run_of(step, layout, results, taps, 1, v);
        for (int64_t u = 0; u < lt_min(axes[0].pieces, taps->count[0]) && y.inside.count > 0; u++) {
            const struct run x = run_of(step, layout, results, taps, 0, u);
            if (x.inside.count > 0) {
                const struct lt_view rows =
                    lt_view_slice(items, 1, y.origin + y.inside.first * y.step, y.inside.count, y.step);
                const struct lt_view inside =
                    lt_view_slice(rows, 0, x.origin + x.inside.first * x.step, x.inside.count, x.step);
                copy_inside(layout, &inside,
                            to + u * axes[0].piece_step + v * axes[1].piece_step + x.inside.first * axes[0].pitch +
                                y.inside.first * axes[1].pitch);
            }
        }
    }
}
