// Device memory for values. R's collector cannot see it, so it is counted here, and collections are asked for.
#pragma once

#include "session.h"

struct storage {
    ggml_backend_buffer_t buffer;
    enum place place;
    int size_class;
    struct storage *next;
};

// Raises an error when memory runs out.
struct storage *take_storage(enum place place, size_t bytes);
// Accepts NULL.
void return_storage(struct storage *storage);
// Runs R's collector if much has been taken since it last did. That runs finalizers.
void collect_if_due(void);
