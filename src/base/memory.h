// Every host allocation of the library. A failure is reported with lt_error and gives NULL or false.
#pragma once

#include "base/common.h"

// Zeroed, and never NULL for a size of 0.
void *lt_alloc(size_t count, size_t size);
void lt_free(void *memory);
// Makes *array, of *capacity elements, hold at least `needed`. New elements are not initialised.
bool lt_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t element_size);

// Bulk memory: aligned to a cache line, on huge pages when large, and untouched until used.
void *lt_alloc_bulk(size_t bytes);
void lt_free_bulk(void *memory);

// Bulk memory kept between uses. Starts zero-initialised.
struct lt_scratch {
    void *data;
    size_t capacity;
};

// The contents are lost when it grows.
void *lt_scratch_reserve(struct lt_scratch *scratch, size_t bytes);
void lt_scratch_free(struct lt_scratch *scratch);

// For fault tests: `count` more allocations succeed and the next one fails, once. Negative turns it off.
// Returns what was left of the count before, which is negative once the failure has happened.
long lt_fail_allocation_after(long count);
