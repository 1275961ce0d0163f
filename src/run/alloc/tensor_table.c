#include "run/alloc/tensor_table.h"

#include "base/memory.h"

#define FIRST_CAPACITY 64

static struct ggml_tensor **row_at(const struct lt_tensor_table *table, int row) {
    return (struct ggml_tensor **)((char *)table->rows + (size_t)row * table->row_size);
}

// One allocation holds the rows, the set and the map from slots to rows.
static void *set_memory(const struct lt_tensor_table *table) {
    return row_at(table, table->capacity);
}

static bool grow(struct lt_tensor_table *table) {
    struct lt_tensor_table grown = *table;
    grown.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    const size_t capacity = (size_t)grown.capacity;
    const size_t set_bytes = lt_tensor_set_bytes(capacity);
    grown.rows = lt_alloc(1, capacity * table->row_size + set_bytes + lt_tensor_set_slots(capacity) * sizeof(int));
    if (!grown.rows) {
        return false;
    }
    grown.set = lt_tensor_set_make(set_memory(&grown), capacity);
    grown.row_of_slot = (int *)((char *)set_memory(&grown) + set_bytes);
    for (int row = 0; row < table->count; row++) {
        memcpy(row_at(&grown, row), row_at(table, row), table->row_size);
        grown.row_of_slot[lt_tensor_set_insert(&grown.set, *row_at(table, row))] = row;
    }
    lt_free(table->rows);
    *table = grown;
    return true;
}

void lt_tensor_table_free(struct lt_tensor_table *table) {
    lt_free(table->rows);
}

void lt_tensor_table_clear(struct lt_tensor_table *table) {
    if (table->count > 0) {
        table->set = lt_tensor_set_make(set_memory(table), (size_t)table->capacity);
        table->count = 0;
    }
}

int lt_tensor_table_find(const struct lt_tensor_table *table, const struct ggml_tensor *tensor) {
    const size_t slot = table->count > 0 ? lt_tensor_set_find(&table->set, tensor) : LT_NO_SLOT;
    return slot == LT_NO_SLOT ? -1 : table->row_of_slot[slot];
}

int lt_tensor_table_add(struct lt_tensor_table *table, struct ggml_tensor *tensor) {
    if (table->count == table->capacity && !grow(table)) {
        return -1;
    }
    const size_t slot = lt_tensor_set_insert(&table->set, tensor);
    if (table->set.count > (size_t)table->count) {
        struct ggml_tensor **row = row_at(table, table->count);
        memset(row, 0, table->row_size);
        *row = tensor;
        table->row_of_slot[slot] = table->count++;
    }
    return table->row_of_slot[slot];
}
