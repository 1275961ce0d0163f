#include "core/buffer.h"

#include "base/error.h"
#include "base/memory.h"

static bool allocate_host(struct ggml_backend_buffer *buffer) {
    buffer->base = lt_alloc_bulk(buffer->size);
    return buffer->base != NULL;
}

static void release_host(struct ggml_backend_buffer *buffer) {
    lt_free_bulk(buffer->base);
}

ggml_backend_buffer_type_t ggml_backend_cpu_buffer_type(void) {
    static const struct lt_buffer_methods methods = {.allocate = allocate_host, .release = release_host};
    static struct ggml_backend_buffer_type type = {
        .name = "CPU", .alignment = LT_CACHE_LINE, .max_size = SIZE_MAX, .is_host = true, .methods = &methods};
    return &type;
}

const char *ggml_backend_buft_name(ggml_backend_buffer_type_t buft) {
    return buft ? buft->name : "";
}

ggml_backend_buffer_t ggml_backend_buft_alloc_buffer(ggml_backend_buffer_type_t buft, size_t size) {
    if (!buft) {
        lt_error("cannot allocate a buffer: its type is NULL");
        return NULL;
    }
    ggml_backend_buffer_t buffer = lt_alloc(1, sizeof *buffer);
    if (!buffer) {
        return NULL;
    }
    *buffer = (struct ggml_backend_buffer){.type = buft, .size = size};
    if (!buft->methods->allocate(buffer)) {
        lt_free(buffer);
        return NULL;
    }
    return buffer;
}

size_t ggml_backend_buft_get_alignment(ggml_backend_buffer_type_t buft) {
    return buft ? buft->alignment : 1;
}

size_t ggml_backend_buft_get_max_size(ggml_backend_buffer_type_t buft) {
    return buft ? buft->max_size : 0;
}

size_t ggml_backend_buft_get_alloc_size(ggml_backend_buffer_type_t buft, const struct ggml_tensor *tensor) {
    return buft && tensor ? ggml_nbytes(tensor) : 0;
}

bool ggml_backend_buft_is_host(ggml_backend_buffer_type_t buft) {
    return buft && buft->is_host;
}

ggml_backend_dev_t ggml_backend_buft_get_device(ggml_backend_buffer_type_t buft) {
    return buft ? buft->device : NULL;
}

ggml_backend_buffer_t ggml_backend_cpu_buffer_from_ptr(void *ptr, size_t size) {
    ggml_backend_buffer_t buffer = lt_alloc(1, sizeof *buffer);
    if (buffer) {
        *buffer = (struct ggml_backend_buffer){
            .type = ggml_backend_cpu_buffer_type(), .base = ptr, .size = ptr ? size : 0, .borrowed = true};
    }
    return buffer;
}

void ggml_backend_buffer_free(ggml_backend_buffer_t buffer) {
    while (buffer) {
        ggml_backend_buffer_t next = buffer->next;
        if (!buffer->borrowed) {
            buffer->type->methods->release(buffer);
        }
        lt_free(buffer);
        buffer = next;
    }
}

ggml_backend_buffer_type_t ggml_backend_buffer_get_type(ggml_backend_buffer_t buffer) {
    return buffer ? buffer->type : NULL;
}

const char *ggml_backend_buffer_name(ggml_backend_buffer_t buffer) {
    return ggml_backend_buft_name(ggml_backend_buffer_get_type(buffer));
}

void *ggml_backend_buffer_get_base(ggml_backend_buffer_t buffer) {
    return buffer ? buffer->base : NULL;
}

size_t ggml_backend_buffer_get_size(ggml_backend_buffer_t buffer) {
    size_t size = 0;
    for (; buffer; buffer = buffer->next) {
        size += buffer->size;
    }
    return size;
}

size_t ggml_backend_buffer_get_alignment(ggml_backend_buffer_t buffer) {
    return ggml_backend_buft_get_alignment(ggml_backend_buffer_get_type(buffer));
}

size_t ggml_backend_buffer_get_max_size(ggml_backend_buffer_t buffer) {
    return ggml_backend_buft_get_max_size(ggml_backend_buffer_get_type(buffer));
}

size_t ggml_backend_buffer_get_alloc_size(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor) {
    return ggml_backend_buft_get_alloc_size(ggml_backend_buffer_get_type(buffer), tensor);
}

bool ggml_backend_buffer_is_host(ggml_backend_buffer_t buffer) {
    return lt_is_host_buffer(buffer);
}

bool lt_buffer_fill(ggml_backend_buffer_t buffer, char *address, uint8_t value, size_t size) {
    if (size > 0 && lt_is_host_buffer(buffer)) {
        memset(address, value, size);
    }
    return size == 0 || lt_is_host_buffer(buffer) || buffer->type->methods->fill(buffer, address, value, size);
}

void ggml_backend_buffer_clear(ggml_backend_buffer_t buffer, uint8_t value) {
    for (; buffer; buffer = buffer->next) {
        lt_buffer_fill(buffer, buffer->base, value, buffer->size);
    }
}

void ggml_backend_buffer_set_usage(ggml_backend_buffer_t buffer, enum ggml_backend_buffer_usage usage) {
    for (; buffer; buffer = buffer->next) {
        buffer->usage = usage;
    }
}

enum ggml_backend_buffer_usage ggml_backend_buffer_get_usage(ggml_backend_buffer_t buffer) {
    return buffer ? buffer->usage : GGML_BACKEND_BUFFER_USAGE_ANY;
}
