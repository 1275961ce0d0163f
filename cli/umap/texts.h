// Growing arrays for the command, which ends with a message when memory runs out.
#pragma once

#include <stddef.h>

void *allocate_zeros(size_t count, size_t size);
// Returns the array with room for `needed` elements.
void *grow_array(void *array, size_t *capacity, size_t needed, size_t element_size);

// A list of strings. Starts zero-initialised.
struct texts {
    size_t count;
    size_t *starts;
    char *bytes;
    size_t used, start_capacity, byte_capacity;
};

void texts_add(struct texts *texts, const char *text);
void texts_free(struct texts *texts);

static inline const char *texts_at(const struct texts *texts, size_t index) {
    return texts->bytes + texts->starts[index];
}
