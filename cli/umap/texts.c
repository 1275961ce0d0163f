#include "texts.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *or_exit(void *memory) {
    if (!memory) {
        fputs("lathe: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *allocate_zeros(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size));
}

void *grow_array(void *array, size_t *capacity, size_t needed, size_t element_size) {
    if (needed <= *capacity) {
        return array;
    }
    *capacity = needed + needed / 2;
    return or_exit(needed <= SIZE_MAX / 2 / element_size ? realloc(array, *capacity * element_size) : NULL);
}

void texts_add(struct texts *texts, const char *text) {
    const size_t size = strlen(text) + 1;
    texts->starts = grow_array(texts->starts, &texts->start_capacity, texts->count + 1, sizeof *texts->starts);
    texts->bytes = grow_array(texts->bytes, &texts->byte_capacity, texts->used + size, 1);
    memcpy(texts->bytes + texts->used, text, size);
    texts->starts[texts->count++] = texts->used;
    texts->used += size;
}

void texts_free(struct texts *texts) {
    free(texts->starts);
    free(texts->bytes);
    *texts = (struct texts){0};
}
