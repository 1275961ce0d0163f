// Shorthands for ROWS and COLUMN_SUM steps, which take views of any float type and strides.
#pragma once

#include "plan/plan.h"

// The elements of a long row that one task takes.
#define LT_ROW_PIECE 8192
// Row functions count positions in f32, which is exact up to here.
#define LT_MAX_ROW_INDEX (1 << 24)

struct lt_rows {
    enum lt_row_function function;
    struct lt_view dst;
    struct lt_view src[LT_ROW_SOURCES]; // tiled to dst's shape, apart from axis 0
    float constants[LT_ROW_CONSTANTS];
    int32_t piece; // 0 for whole rows
};

void lt_plan_row_function(struct lt_plan *plan, const struct lt_rows *rows);
// Whether rows are so long and so few that a device needs them in pieces to be busy.
bool lt_rows_need_pieces(const struct lt_view *rows);
// Runs `of_piece`, which gives `values` numbers, on pieces of the rows, and then `merge` with those as its sources.
void lt_plan_row_pieces(struct lt_plan *plan, struct lt_rows of_piece, int values, struct lt_rows merge);
// dst = scale * the sum of the tiles of dst's shape that make up src.
void lt_plan_sum(struct lt_plan *plan, struct lt_view dst, struct lt_view src, float scale);
// The same elements in the same order as F32 under another shape, copied only if they have to be.
struct lt_view lt_plan_reshaped(struct lt_plan *plan, struct lt_view view, const int64_t ne[GGML_MAX_DIMS]);
// Where to compute a result as F32 without gaps under the shape `ne`: in dst, or else in a temporary, which
// lt_plan_deliver then copies to dst.
struct lt_view lt_plan_dense_result(struct lt_plan *plan, struct lt_view dst, const int64_t ne[GGML_MAX_DIMS]);
void lt_plan_deliver(struct lt_plan *plan, struct lt_view dst, struct lt_view result);
