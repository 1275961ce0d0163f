// An ordered list of records that can be found by name.
#pragma once

#include "base/common.h"

// Starts zeroed but for `record_size`. Every record begins with its `char *` name, which the list owns.
struct lt_named_list {
    size_t record_size;
    void *records;
    size_t count;
    size_t capacity;
    uint32_t *slots; // a hash table of indices plus 1
    size_t n_slots;
};

static inline void *lt_named_at(const struct lt_named_list *list, size_t index) {
    return (char *)list->records + index * list->record_size;
}

void lt_named_free(struct lt_named_list *list);
// The index of the first record with that name, or -1.
int64_t lt_named_find(const struct lt_named_list *list, const char *name);
// A new last record, zeroed but for a copy of the name. NULL when memory runs out.
void *lt_named_append(struct lt_named_list *list, const char *name);
void lt_named_remove(struct lt_named_list *list, size_t index);
