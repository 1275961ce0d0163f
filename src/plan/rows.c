#include "plan/rows.h"

enum {
    SHORT_ROW = 16,     // below this, a sum is not worth a workgroup
    COLUMN_PIECE = 256, // also bounds how far rounding errors build up
    LONGEST_ROW_ACROSS = 4096,
    FEW_ROWS = 64,
    FEWEST_ROWS_ACROSS = 8,
};

struct lt_view lt_plan_dense_result(struct lt_plan *plan, struct lt_view dst, const int64_t ne[GGML_MAX_DIMS]) {
    return dst.type == GGML_TYPE_F32 && lt_view_is_dense(&dst) && lt_view_reshape(&dst, ne)
               ? dst
               : lt_plan_temporary(plan, GGML_TYPE_F32, ne);
}

void lt_plan_deliver(struct lt_plan *plan, struct lt_view dst, struct lt_view result) {
    if (result.data != dst.data) {
        lt_plan_copy(plan, dst, result);
    }
}

struct lt_view lt_plan_reshaped(struct lt_plan *plan, struct lt_view view, const int64_t ne[GGML_MAX_DIMS]) {
    const struct lt_view dense = lt_plan_dense_result(plan, view, ne);
    lt_plan_deliver(plan, dense, view);
    return dense;
}

static struct lt_view tiled_rows(struct lt_plan *plan, struct lt_view src, const struct lt_view *dst) {
    const int64_t ne[GGML_MAX_DIMS] = {src.ne[0], dst->ne[1], dst->ne[2], dst->ne[3]};
    int64_t stored[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        stored[axis] = src.ne[axis] == 1 ? 1 : ne[axis];
    }
    if (memcmp(stored, src.ne, sizeof stored) != 0) {
        const struct lt_view tiled = lt_plan_temporary(plan, GGML_TYPE_F32, stored);
        lt_plan_repeat(plan, tiled, src);
        src = tiled;
    }
    return lt_view_broadcast(lt_plan_rows(plan, src, GGML_TYPE_F32), ne);
}

// Whether neighbouring rows can be read side by side, in place of a transposing copy.
static bool reads_across(const struct lt_plan *plan, const struct lt_view *src, const struct lt_view *dst) {
    return (plan->abilities & LT_TRANSPOSED_SOURCES) && src->type == GGML_TYPE_F32 && src->nb[1] == src->unit &&
           src->ne[0] <= LONGEST_ROW_ACROSS && src->ne[1] >= FEWEST_ROWS_ACROSS &&
           memcmp(&src->ne[1], &dst->ne[1], 3 * sizeof *src->ne) == 0;
}

void lt_plan_row_function(struct lt_plan *plan, const struct lt_rows *rows) {
    const struct lt_view *dst = &rows->dst;
    if (lt_view_count(dst) == 0) {
        return;
    }
    const bool direct = dst->unit == sizeof(float) && (dst->nb[0] == dst->unit || dst->ne[0] == 1);
    struct lt_step step = {.kind = LT_STEP_ROWS,
                           .ints = {(int32_t)rows->function, rows->piece},
                           .dst = direct ? *dst : lt_plan_temporary(plan, GGML_TYPE_F32, dst->ne)};
    for (int i = 0; i < LT_ROW_SOURCES; i++) {
        const struct lt_view *src = &rows->src[i];
        step.src[i] = !src->data || (i == 0 && reads_across(plan, src, dst)) ? *src : tiled_rows(plan, *src, dst);
    }
    memcpy(step.floats, rows->constants, sizeof rows->constants);
    lt_plan_add(plan, &step);
    lt_plan_deliver(plan, *dst, step.dst);
}

bool lt_rows_need_pieces(const struct lt_view *rows) {
    return rows->ne[0] > 4 * (int64_t)LT_ROW_PIECE && lt_view_count(rows) / rows->ne[0] < FEW_ROWS;
}

void lt_plan_row_pieces(struct lt_plan *plan, struct lt_rows of_piece, int values, struct lt_rows merge) {
    const int64_t *ne = of_piece.src[0].ne;
    const int64_t pieces = lt_div_up(ne[0], LT_ROW_PIECE);
    of_piece.dst = lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){values * pieces, ne[1], ne[2], ne[3]});
    of_piece.piece = LT_ROW_PIECE;
    lt_plan_row_function(plan, &of_piece);
    for (int i = 0; i < values; i++) {
        merge.src[i] = lt_view_slice(of_piece.dst, 0, i * pieces, pieces, 1);
    }
    lt_plan_row_function(plan, &merge);
}

// Sums the middle axis of [inner, length, outer], in pieces first where it is long. Both views are dense.
static void sum_axis(struct lt_plan *plan, struct lt_view dst, struct lt_view src, int64_t inner, int64_t length,
                     float scale) {
    const int64_t outer = lt_view_count(&src) / (inner * length);
    while (length > 1) {
        const bool by_rows = inner == 1 && length >= SHORT_ROW;
        const int64_t piece = by_rows ? LT_ROW_PIECE : COLUMN_PIECE;
        const int64_t pieces = lt_div_up(length, piece);
        const int64_t from[GGML_MAX_DIMS] = {by_rows ? length : inner, by_rows ? 1 : length, outer, 1};
        const int64_t to[GGML_MAX_DIMS] = {by_rows ? pieces : inner, by_rows ? 1 : pieces, outer, 1};
        const struct lt_step step = {
            .kind = by_rows ? LT_STEP_ROWS : LT_STEP_COLUMN_SUM,
            .dst = pieces == 1 ? lt_plan_dense_result(plan, dst, to) : lt_plan_temporary(plan, GGML_TYPE_F32, to),
            .src = {lt_plan_reshaped(plan, src, from)},
            .ints = {LT_ROW_SUM, (int32_t)piece},
            .floats = {pieces == 1 ? scale : 1},
        };
        lt_plan_add(plan, &step);
        src = step.dst;
        length = pieces;
    }
}

void lt_plan_sum(struct lt_plan *plan, struct lt_view dst, struct lt_view src, float scale) {
    const int64_t count = lt_view_count(&dst);
    if (lt_view_count(&src) == 0) {
        lt_plan_fill(plan, dst, 0 * scale);
        return;
    }
    if (lt_view_count(&src) == count) {
        lt_plan_map(plan, dst, src, (struct lt_stage){.formula = LT_FORMULA_SCALE, .p = scale});
        return;
    }
    // With the axes in the order of their strides, a permuted view needs no copy.
    int order[GGML_MAX_DIMS];
    lt_view_order(&src, order);
    src = lt_view_permute(src, order[0], order[1], order[2], order[3]);
    dst = lt_view_permute(dst, order[0], order[1], order[2], order[3]);
    int64_t inner = 1;
    int64_t length = 1;
    int64_t tiles[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        tiles[axis] = src.ne[axis] / dst.ne[axis];
    }
    // Each pass sums one run of repeats that no kept axis interrupts.
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        inner *= dst.ne[axis];
        length *= tiles[axis];
        if (length > 1 && (axis == GGML_MAX_DIMS - 1 || dst.ne[axis + 1] > 1)) {
            const int64_t left[GGML_MAX_DIMS] = {lt_view_count(&src) / length, 1, 1, 1};
            const bool last = left[0] == count;
            const struct lt_view sums =
                last ? lt_plan_dense_result(plan, dst, left) : lt_plan_temporary(plan, GGML_TYPE_F32, left);
            sum_axis(plan, sums, src, inner, length, last ? scale : 1);
            src = sums;
            length = 1;
        }
    }
    lt_plan_deliver(plan, dst, src);
}
