// Contexts as arenas.
#pragma once

#include "base/common.h"
#include "ggml.h"

// What a context spends on each object, apart from the object.
#define LT_OBJECT_OVERHEAD 32

// An object of `size` bytes and, when `data` is given, `data_size` more for it. Reports a failure and gives NULL.
void *lt_context_alloc(struct ggml_context *ctx, enum ggml_object_type type, size_t size, size_t data_size,
                       void **data);
// Whether the context chains more blocks when it is full.
bool lt_context_grows(const struct ggml_context *ctx);
