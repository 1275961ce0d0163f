// Running a step's program over a block of values on their way to dst: all of a MAP, and the end of a product.
#pragma once

#include "cpu/kernels/block.h"
#include "plan/step.h"

// A rectangle of a step's result, spanning two axes of dst from the element `first`.
struct lt_region {
    int64_t first[GGML_MAX_DIMS];
    int row_axis, column_axis;
    int64_t rows, columns;
};

// Stores program(values) in the region. `values` may be the region itself, or absent, and then reads as 0.
void lt_cpu_store_results(const struct lt_step *step, const struct lt_region *region, struct lt_block values);
// Where a kernel may write contiguous rows of the region's values: in dst if it has such rows, or else in `spare`.
static inline struct lt_block lt_cpu_place_for_results(const struct lt_step *step, const struct lt_region *region,
                                                       float *spare) {
    const struct lt_block place = lt_block_of_view(&step->dst, region->first, region->row_axis, region->column_axis);
    return place.type == GGML_TYPE_F32 && place.step == sizeof(float) ? place
                                                                      : lt_block_of_floats(spare, region->columns);
}

// Gives dst and the program's operands another shape, if all their strides allow it.
bool lt_reshape_results(struct lt_step *step, const int64_t ne[GGML_MAX_DIMS]);
