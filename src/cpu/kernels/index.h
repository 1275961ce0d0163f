// Moving rows to and from the places in a table that indices name.
#pragma once

#include "cpu/kernels/block.h"

// Row i of `rows`, which are contiguous floats, goes with the row of `table` that the I32 in row i of `indices` names.
struct lt_indexed_rows {
    struct lt_block table, rows, indices;
    int64_t table_rows, count, length;
};

struct lt_index_kernels {
    // An index outside the table gives NaN. `streams` stores past the cache, and needs rows of whole lines.
    void (*gather)(const struct lt_indexed_rows *rows, bool streams);
    // Adds, in order, the rows whose index is from `first` to before `end`.
    void (*scatter)(const struct lt_indexed_rows *rows, int64_t first, int64_t end);
};

LT_DECLARE_KERNELS(lt_index_kernels);
