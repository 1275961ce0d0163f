// Strided arrays at known addresses: all that a kernel knows of a tensor.
#pragma once

#include "core/tensor.h"

// Has no padding bytes, so that steps can be compared and hashed as bytes.
struct lt_view {
    char *data;                         // NULL for an absent operand
    struct ggml_backend_buffer *buffer; // NULL for plain host memory
    int64_t ne[GGML_MAX_DIMS];
    int64_t nb[GGML_MAX_DIMS]; // in bytes: 0 broadcasts, and below 0 runs backwards
    enum ggml_type type;
    int32_t unit; // the bytes of an element, or of a quantized block
};

// An absent operand for NULL.
struct lt_view lt_view_of(const struct ggml_tensor *tensor);
// Axis i of the result is axis a_i of the view.
struct lt_view lt_view_permute(struct lt_view view, int a0, int a1, int a2, int a3);
// `count` elements of one axis, from `first` by `step`, which may be negative.
struct lt_view lt_view_slice(struct lt_view view, int axis, int64_t first, int64_t count, int64_t step);
// Stretches each axis of length 1 to the length in `ne`.
struct lt_view lt_view_broadcast(struct lt_view view, const int64_t ne[GGML_MAX_DIMS]);
// The same elements in the same order under another shape. False when the strides do not allow it.
bool lt_view_reshape(struct lt_view *view, const int64_t ne[GGML_MAX_DIMS]);

static inline int64_t lt_view_count(const struct lt_view *view) {
    return view->ne[0] * view->ne[1] * view->ne[2] * view->ne[3];
}

static inline char *lt_view_at(const struct lt_view *view, int64_t i0, int64_t i1, int64_t i2, int64_t i3) {
    return view->data + i0 * view->nb[0] + i1 * view->nb[1] + i2 * view->nb[2] + i3 * view->nb[3];
}

// Of the `count` positions start, start + step ..., the run that lies in an axis of that length. The step is above 0.
struct lt_inside {
    int64_t first, count;
};

static inline struct lt_inside lt_positions_inside(int64_t start, int64_t step, int64_t count, int64_t length) {
    const int64_t first = lt_min(count, lt_div_up(lt_max(0, -start), step));
    return (struct lt_inside){first, lt_clamp(lt_div_up(lt_max(0, length - start), step), first, count) - first};
}

// The addresses from the lowest byte to just past the highest.
struct lt_range {
    uintptr_t begin, end;
};

struct lt_range lt_view_range(const struct lt_view *view);
bool lt_views_overlap(const struct lt_view *a, const struct lt_view *b);
// Whether equal indices reach the same bytes in both.
bool lt_views_coincide(const struct lt_view *a, const struct lt_view *b);

// Whether the elements follow each other in axis order, without gaps.
bool lt_view_is_dense(const struct lt_view *view);
// The axes from the smallest stride to the largest. Those of length 1 come last.
void lt_view_order(const struct lt_view *view, int order[GGML_MAX_DIMS]);
// Rewrites views of one shape with as few axes as all of them allow, ordered by the strides of the first.
void lt_views_simplify(struct lt_view *const *views, int count);
// Where `from` and `to` cover the same bytes, each once, turns a view indexed like `from` into one indexed like
// `to`. False when they do not, or the view's strides do not allow it.
bool lt_view_reindex(struct lt_view *view, const struct lt_view *from, const struct lt_view *to);
