// Device memory for values and buffers. R's collector cannot see it, so it is counted here, and collections are asked
// for.
#pragma once

#include "call.h"

struct storage {
    ggml_backend_buffer_t buffer;
    int size_class;
    struct storage *next;
};

// Raises an error when memory runs out.
struct storage *take_storage(ggml_backend_buffer_type_t memory, size_t bytes);
// Accepts NULL.
void return_storage(struct storage *storage);
void free_spares(void);
// Runs R's collector if much has been taken since it last did. That runs finalizers.
void collect_if_due(void);
