#include "cpu/kernels/index.h"

#include <math.h>

#include "cpu/simd/loops.h"

enum { LONG_ROW = 128, SCATTER_BATCH = 256, ROWS_AHEAD = 16 };

LT_INLINE int64_t index_at(const struct lt_indexed_rows *rows, int64_t i) {
    return *(const int32_t *)lt_block_at(rows->indices, i, 0).data;
}

static void gather(const struct lt_indexed_rows *arguments) {
    static const float missing = NAN;
    struct lt_indexed_rows rows = *arguments;
    // Integers pass as the floats that have their bits.
    rows.table.type = rows.table.type == GGML_TYPE_I32 ? GGML_TYPE_F32 : rows.table.type;
    const bool is_plain =
        rows.table.type == GGML_TYPE_F32 && rows.table.step == sizeof(float) && rows.length < LONG_ROW;
    for (int64_t n = 0; n < rows.count; n++) {
        const int64_t index = index_at(&rows, n);
        const bool exists = index >= 0 && index < rows.table_rows;
        float *to = (float *)lt_block_at(rows.rows, n, 0).data;
        const struct lt_block from =
            exists ? lt_block_at(rows.table, index, 0) : (struct lt_block){(char *)&missing, 0, 0, GGML_TYPE_F32};
        if (!exists || !is_plain) {
            LT_FOR_ISA(lt_block_kernels).load(to, rows.length, from, 1, rows.length);
            continue;
        }
        lt_fetch(rows.table.data, index_at(&rows, lt_min(n + ROWS_AHEAD, rows.count - 1)) * rows.table.stride);
        FOR_VECTORS(0, rows.length, v_store_lanes(to + i, v_load_lanes((const float *)from.data + i, lanes), lanes))
    }
}

static void scatter(const struct lt_indexed_rows *arguments, int64_t first, int64_t end) {
    const struct lt_indexed_rows rows = *arguments;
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
            FOR_VECTORS(0, rows.length,
                        v_store_lanes(to + i, v_load_lanes(to + i, lanes) + v_load_lanes(from + i, lanes), lanes))
        }
    }
}

const struct lt_index_kernels LT_FOR_ISA(lt_index_kernels) = {gather, scatter};
