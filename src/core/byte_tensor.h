#pragma once

#include "ggml-backend.h"

// A stretch of a buffer as a tensor, for the functions that transfer tensors.
static inline struct ggml_tensor lt_byte_tensor(ggml_backend_buffer_t buffer, void *address, size_t size) {
    return (struct ggml_tensor){.type = GGML_TYPE_I8,
                                .buffer = buffer,
                                .ne = {(int64_t)size, 1, 1, 1},
                                .nb = {1, size, size, size},
                                .data = address};
}
