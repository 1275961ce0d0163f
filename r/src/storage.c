// Buffers are reused: fresh pages cost more than most ops that fill them.
#include "storage.h"

// Sizes step by a quarter of a power of two.
#define SMALLEST ((size_t)1024)
#define N_CLASSES 200
// What a small buffer counts for, so that their number is bounded too.
#define LEAST_WEIGHT ((size_t)32 << 10)
#define GARBAGE_ALLOWED ((size_t)64 << 20)
#define MOST_SPARE ((size_t)512 << 20)

static struct storage *spare[N_CLASSES];
static size_t spare_bytes, taken_bytes;
static size_t taken_after_collection, taken_after_full_collection;

static size_t class_size(int size_class) {
    return (SMALLEST / 4 * (4 + size_class % 4)) << (size_class / 4);
}

static size_t weight(int size_class) {
    return class_size(size_class) > LEAST_WEIGHT ? class_size(size_class) : LEAST_WEIGHT;
}

static void destroy(struct storage *storage) {
    ggml_backend_buffer_free(storage->buffer);
    R_Free(storage);
}

void free_spares(void) {
    for (struct storage **list = spare; list < spare + N_CLASSES; list++) {
        while (*list) {
            struct storage *first = *list;
            *list = first->next;
            destroy(first);
        }
    }
    spare_bytes = 0;
}

static void collect(bool full) {
    SEXP no = PROTECT(Rf_ScalarLogical(FALSE));
    Rf_eval(PROTECT(Rf_lang4(Rf_install("gc"), no, no, Rf_ScalarLogical(full))), R_BaseEnv);
    UNPROTECT(2);
    taken_after_collection = taken_bytes;
    if (full || taken_bytes < taken_after_full_collection) {
        taken_after_full_collection = taken_bytes;
    }
}

void collect_if_due(void) {
    if (taken_bytes < taken_after_collection) {
        taken_after_collection = taken_bytes;
    }
    if (taken_bytes - taken_after_collection > GARBAGE_ALLOWED) {
        // Values that outlived one collection wait for a full one, which takes far longer.
        collect(taken_after_collection > 2 * taken_after_full_collection + 4 * GARBAGE_ALLOWED);
    }
}

static struct storage *new_storage(ggml_backend_buffer_type_t memory, int size_class) {
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(memory, class_size(size_class));
    if (!buffer) {
        collect(true);
        free_spares();
        buffer = ggml_backend_buft_alloc_buffer(memory, class_size(size_class));
        require_success(buffer ? GGML_STATUS_SUCCESS : GGML_STATUS_ALLOC_FAILED);
    }
    struct storage *storage = R_Calloc(1, struct storage);
    *storage = (struct storage){buffer, size_class, NULL};
    return storage;
}

struct storage *take_storage(ggml_backend_buffer_type_t memory, size_t bytes) {
    int size_class = 0;
    while (size_class < N_CLASSES - 1 && class_size(size_class) < bytes) {
        size_class++;
    }
    struct storage **link = &spare[size_class];
    while (*link && ggml_backend_buffer_get_type((*link)->buffer) != memory) {
        link = &(*link)->next;
    }
    struct storage *storage = *link;
    if (storage) {
        *link = storage->next;
        spare_bytes -= weight(size_class);
    } else {
        storage = new_storage(memory, size_class);
    }
    taken_bytes += weight(size_class);
    return storage;
}

void return_storage(struct storage *storage) {
    if (!storage) {
        return;
    }
    const size_t bytes = weight(storage->size_class);
    taken_bytes -= bytes;
    if (bytes > MOST_SPARE) {
        destroy(storage);
        return;
    }
    if (spare_bytes + bytes > MOST_SPARE) {
        free_spares();
    }
    struct storage **list = &spare[storage->size_class];
    storage->next = *list;
    *list = storage;
    spare_bytes += bytes;
}
