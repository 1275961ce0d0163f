// A growing table with one row for each tensor, found by the tensor's address. Rows keep the order they came in.
#pragma once

#include "core/tensor_set.h"

// Starts zeroed but for `row_size`. Every row begins with its `struct ggml_tensor *`.
struct lt_tensor_table {
    size_t row_size;
    void *rows; // moves when the table grows
    int count;
    int capacity;
    struct lt_tensor_set set;
    int *row_of_slot;
};

void lt_tensor_table_free(struct lt_tensor_table *table);
// Empties the table and keeps its memory.
void lt_tensor_table_clear(struct lt_tensor_table *table);
// The number of the tensor's row, or -1.
int lt_tensor_table_find(const struct lt_tensor_table *table, const struct ggml_tensor *tensor);
// The number of the tensor's row, which is zeroed if new, or -1 when memory runs out.
int lt_tensor_table_add(struct lt_tensor_table *table, struct ggml_tensor *tensor);
