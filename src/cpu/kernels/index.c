#include "cpu/kernels/index.h"

#include <math.h>

#include "cpu/simd/loops.h"

#define SCATTER_BATCH 256
#define MAX_ROWS_AHEAD 16

LT_INLINE int64_t index_at(const struct lt_indexed_rows *rows, int64_t i) {
    return *(const int32_t *)lt_block_at(rows->indices, i, 0).data;
}

LT_INLINE int64_t rows_ahead(int64_t row_bytes) {
    return lt_min(lt_div_up(LT_FETCH_DISTANCE, row_bytes), MAX_ROWS_AHEAD);
}

// `type` is GGML_TYPE_COUNT for any other table than contiguous rows of F32 or F16.
LT_INLINE void gather_as(const struct lt_indexed_rows rows, enum ggml_type type, bool streams) {
    static const float missing = NAN;
    const int64_t unit = type == GGML_TYPE_F32 ? 4 : 2;
    const int64_t ahead = rows_ahead(rows.length * unit);
    for (int64_t n = 0; n < rows.count; n++) {
        const int64_t index = index_at(&rows, n);
        const bool exists = index >= 0 && index < rows.table_rows;
        float *to = (float *)lt_block_at(rows.rows, n, 0).data;
        const struct lt_block from =
            exists ? lt_block_at(rows.table, index, 0) : (struct lt_block){(char *)&missing, 0, 0, GGML_TYPE_F32};
        if (!exists || type == GGML_TYPE_COUNT) {
            LT_FOR_ISA(lt_block_kernels).load(to, rows.length, from, 1, rows.length);
            continue;
        }
        const int64_t later = index_at(&rows, lt_min(n + ahead, rows.count - 1)) * rows.table.stride;
        FOR_VECTORS(0, rows.length, {
            const vf values = v_load_as(type, from.data + i * unit, lanes);
            lt_fetch(rows.table.data, later + i * unit);
            lanes == LT_LANES ? v_store_or_stream(streams, to + i, values) : v_store_n(to + i, values, lanes);
        });
    }
}

static void gather(const struct lt_indexed_rows *arguments, bool streams) {
    struct lt_indexed_rows rows = *arguments;
    // Integers pass as the floats that have their bits.
    rows.table.type = rows.table.type == GGML_TYPE_I32 ? GGML_TYPE_F32 : rows.table.type;
    if (rows.table.type == GGML_TYPE_F32 && rows.table.step == sizeof(float)) {
        gather_as(rows, GGML_TYPE_F32, streams);
    } else if (rows.table.type == GGML_TYPE_F16 && rows.table.step == sizeof(ggml_fp16_t)) {
        gather_as(rows, GGML_TYPE_F16, streams);
    } else {
        gather_as(rows, GGML_TYPE_COUNT, false);
    }
}

static void scatter(const struct lt_indexed_rows *arguments, int64_t first, int64_t end) {
    const struct lt_indexed_rows rows = *arguments;
    const int64_t ahead = rows_ahead(rows.length * (int64_t)sizeof(float));
    for (int64_t batch = 0; batch < rows.count; batch += SCATTER_BATCH) {
        // Chosen without a branch, which no predictor could follow.
        int64_t chosen[SCATTER_BATCH];
        int64_t n_chosen = 0;
        for (int64_t i = batch; i < lt_min(batch + SCATTER_BATCH, rows.count); i++) {
            chosen[n_chosen] = i;
            n_chosen += (uint64_t)(index_at(&rows, i) - first) < (uint64_t)(end - first);
        }
        for (int64_t j = 0; j < n_chosen; j++) {
            float *to = (float *)lt_block_at(rows.table, index_at(&rows, chosen[j]), 0).data;
            const float *from = (const float *)lt_block_at(rows.rows, chosen[j], 0).data;
            const int64_t later = chosen[lt_min(j + ahead, n_chosen - 1)];
            const char *later_to = lt_block_at(rows.table, index_at(&rows, later), 0).data,
                       *later_from = lt_block_at(rows.rows, later, 0).data;
            FOR_VECTORS(0, rows.length, {
                lt_fetch(later_to, i * (int64_t)sizeof(float));
                lt_fetch(later_from, i * (int64_t)sizeof(float));
                v_store_lanes(to + i, v_load_lanes(to + i, lanes) + v_load_lanes(from + i, lanes), lanes);
            });
        }
    }
}

const struct lt_index_kernels LT_FOR_ISA(lt_index_kernels) = {gather, scatter};
