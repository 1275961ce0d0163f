// The list of steps that ops are lowered into. It fuses each new step with the one before where that is safe.
#pragma once

#include "plan/step.h"

struct lt_plan {
    struct lt_step *steps;
    size_t n_steps;
    size_t capacity;
    // Temporaries last for one node's steps. When their peak ends up beyond the buffer, whoever lowers the nodes
    // must supply a larger one and lower them again.
    struct ggml_backend_buffer *temporaries;
    size_t temporary_used;
    size_t temporary_peak;
    unsigned abilities; // lt_ability flags
    bool dry_run;       // the addresses mean nothing
    bool out_of_memory;
};

void lt_plan_free(struct lt_plan *plan);
// Ends the use of the temporaries so far.
void lt_plan_begin_node(struct lt_plan *plan);
// A contiguous array of unknown contents.
struct lt_view lt_plan_temporary(struct lt_plan *plan, enum ggml_type type, const int64_t ne[GGML_MAX_DIMS]);
// Appends the step, after copies of any operands that overlap its result. An empty result needs no step.
void lt_plan_add(struct lt_plan *plan, const struct lt_step *step);
// The same for a MAP of one stage.
void lt_plan_stage(struct lt_plan *plan, const struct lt_view *dst, const struct lt_view *src,
                   const struct lt_stage *stage);

// Shorthands for MAP steps.

// dst = stage(src). src and the stage's operand are tiled to dst's shape.
void lt_plan_map(struct lt_plan *plan, struct lt_view dst, struct lt_view src, struct lt_stage stage);
void lt_plan_fill(struct lt_plan *plan, struct lt_view dst, float value);
void lt_plan_accumulate(struct lt_plan *plan, struct lt_view sums, struct lt_view terms);
// Element by element in axis order; the shapes and types may differ.
void lt_plan_copy(struct lt_plan *plan, struct lt_view dst, struct lt_view src);
// Tiles src over dst.
void lt_plan_repeat(struct lt_plan *plan, struct lt_view dst, struct lt_view src);
// A copy over more axes than a view has. Only the address and type of dst and src count. Reorders `axes`.
struct lt_copy_axis {
    int64_t count, dst_stride, src_stride;
};
void lt_plan_copy_axes(struct lt_plan *plan, struct lt_view dst, struct lt_view src, struct lt_copy_axis *axes,
                       int n_axes);
// src at `offsets` within dst, and zeros around it.
void lt_plan_pad(struct lt_plan *plan, struct lt_view dst, struct lt_view src, const int32_t offsets[GGML_MAX_DIMS]);
// The view itself when it has that type and contiguous rows, else a contiguous copy that has.
struct lt_view lt_plan_rows(struct lt_plan *plan, struct lt_view view, enum ggml_type type);

// lt_plan_copy for a source that nothing else reads: the step that produces it may write to dst instead.
void lt_plan_move(struct lt_plan *plan, struct lt_view dst, struct lt_view src);
