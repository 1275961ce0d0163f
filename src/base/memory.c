#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/os.h"

#define HUGE_PAGE ((size_t)2 << 20)
// More than any machine has, and far enough from the top that sums of sizes cannot wrap.
#define MAX_BYTES (SIZE_MAX / 4)

static atomic_long allocations_left = -1;

long lt_fail_allocation_after(long count) {
    return atomic_exchange(&allocations_left, count);
}

static bool may_allocate(size_t count, size_t size) {
    if (atomic_load_explicit(&allocations_left, memory_order_relaxed) >= 0 &&
        atomic_fetch_sub(&allocations_left, 1) == 0) {
        return false;
    }
    return size == 0 || count <= MAX_BYTES / size;
}

static void *reported(void *memory, size_t count, size_t size) {
    if (!memory) {
        lt_error("out of memory: cannot allocate %.0f bytes", (double)count * (double)size);
    }
    return memory;
}

void *lt_alloc(size_t count, size_t size) {
    return reported(may_allocate(count, size) ? calloc(count ? count : 1, size ? size : 1) : NULL, count, size);
}

void lt_free(void *memory) {
    free(memory);
}

bool lt_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t element_size) {
    if (needed <= *capacity) {
        return true;
    }
    const size_t count = needed > 2 * *capacity ? needed : 2 * *capacity;
    void *array;
    memcpy(&array, array_pointer, sizeof array);
    array =
        reported(may_allocate(count, element_size) ? realloc(array, count * element_size) : NULL, count, element_size);
    if (!array) {
        return false;
    }
    memcpy(array_pointer, &array, sizeof array);
    *capacity = count;
    return true;
}

void *lt_alloc_bulk(size_t bytes) {
    // A small block stays on small pages: a huge one is zeroed whole on its first touch.
    const bool huge = bytes >= HUGE_PAGE;
    void *memory =
        may_allocate(bytes, 1) ? lt_os_alloc_aligned(huge ? HUGE_PAGE : LT_CACHE_LINE, bytes ? bytes : 1) : NULL;
    if (memory && huge) {
        lt_os_prefer_huge_pages(memory, bytes);
    }
    return reported(memory, bytes, 1);
}

void lt_free_bulk(void *memory) {
    lt_os_free_aligned(memory);
}

void *lt_scratch_reserve(struct lt_scratch *scratch, size_t bytes) {
    if (!scratch->data || bytes > scratch->capacity) {
        // Whole huge pages: kernels block for the cache, and scattered small pages make it conflict.
        const size_t rounded = bytes > HUGE_PAGE / 8 && bytes < MAX_BYTES ? GGML_PAD(bytes, HUGE_PAGE) : bytes;
        lt_scratch_free(scratch);
        scratch->data = lt_alloc_bulk(rounded);
        scratch->capacity = scratch->data ? rounded : 0;
    }
    return scratch->data;
}

void lt_scratch_free(struct lt_scratch *scratch) {
    lt_free_bulk(scratch->data);
    *scratch = (struct lt_scratch){0};
}
