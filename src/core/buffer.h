// Buffers, and what a kind of memory must provide.
#pragma once

#include "base/common.h"
#include "ggml-backend.h"

// Addresses lie in [base, base + size), sizes are above 0, and both were checked. Each call is complete on return,
// comes after all work queued on the device before it, and reports its own failure. Safe from any thread.
struct lt_buffer_methods {
    // Sets `base` (a device address when the memory is not the host's) and `state`, for a `size` that may be 0.
    bool (*allocate)(struct ggml_backend_buffer *buffer);
    void (*release)(struct ggml_backend_buffer *buffer);
    // The rest are not called for host memory.
    bool (*write)(struct ggml_backend_buffer *buffer, char *address, const void *data, size_t size);
    bool (*read)(struct ggml_backend_buffer *buffer, const char *address, void *data, size_t size);
    bool (*fill)(struct ggml_backend_buffer *buffer, char *address, uint8_t value, size_t size);
    // Between two buffers of one type.
    bool (*copy)(struct ggml_backend_buffer *to_buffer, char *to, struct ggml_backend_buffer *from_buffer,
                 const char *from, size_t size);
};

struct ggml_backend_buffer_type {
    const char *name;
    size_t alignment;
    size_t max_size; // of one buffer
    bool is_host;
    ggml_backend_dev_t device; // NULL for plain host memory
    const struct lt_buffer_methods *methods;
};

struct ggml_backend_buffer {
    ggml_backend_buffer_type_t type;
    char *base;
    size_t size;
    enum ggml_backend_buffer_usage usage;
    bool borrowed; // the client owns the memory
    void *state;
    // Further parts, where one allocation could not hold everything. Freeing, clearing, setting the usage of and
    // measuring a buffer include the parts after it.
    struct ggml_backend_buffer *next;
};

// The buffer that holds a tensor's data; NULL for memory of a context or the client.
static inline ggml_backend_buffer_t lt_buffer_of(const struct ggml_tensor *tensor) {
    return tensor->view_src && tensor->view_src->buffer ? tensor->view_src->buffer : tensor->buffer;
}

static inline bool lt_is_host_buffer(const struct ggml_backend_buffer *buffer) {
    return !buffer || buffer->type->is_host;
}

static inline bool lt_buffer_holds(const struct ggml_backend_buffer *buffer, const void *address, size_t size) {
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)buffer->base;
    return offset <= buffer->size && size <= buffer->size - offset;
}

bool lt_buffer_fill(ggml_backend_buffer_t buffer, char *address, uint8_t value, size_t size);

// The ggml_backend_tensor_ functions of the same names, with a result.
bool lt_tensor_set(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size);
bool lt_tensor_get(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size);
bool lt_tensor_memset(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size);
bool lt_tensor_copy(const struct ggml_tensor *from, struct ggml_tensor *to);
// Writes to the elements of a float tensor, and not to the gaps between them.
bool lt_tensor_fill_nan(struct ggml_tensor *tensor);
// Reports, in the name of `action`, a range that the tensor's storage lacks.
bool lt_check_range(const char *action, const struct ggml_tensor *tensor, size_t offset, size_t size);
