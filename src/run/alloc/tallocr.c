// Allocators that lay tensors end to end.
#include "base/error.h"
#include "core/buffer.h"
#include "core/tensor.h"
#include "ggml-alloc.h"

struct ggml_tallocr ggml_tallocr_new(ggml_backend_buffer_t buffer) {
    if (!buffer) {
        lt_error("ggml_tallocr_new: the buffer is NULL");
        return (struct ggml_tallocr){.alignment = 1};
    }
    const size_t alignment = buffer->type->alignment;
    return (struct ggml_tallocr){buffer, buffer->base, alignment, (0 - (uintptr_t)buffer->base) % alignment};
}

static size_t padded_size(ggml_backend_buffer_type_t type, const struct ggml_tensor *tensor) {
    return GGML_PAD(ggml_backend_buft_get_alloc_size(type, tensor), type->alignment);
}

enum ggml_status ggml_tallocr_alloc(struct ggml_tallocr *talloc, struct ggml_tensor *tensor) {
    if (!talloc || !talloc->buffer || !tensor || lt_is_stand_in(tensor)) {
        lt_error("ggml_tallocr_alloc: the buffer or the tensor is missing");
        return GGML_STATUS_FAILED;
    }
    ggml_backend_buffer_t buffer = talloc->buffer;
    const size_t size = ggml_backend_buft_get_alloc_size(buffer->type, tensor);
    const size_t left = buffer->size > talloc->offset ? buffer->size - talloc->offset : 0;
    if (size > left) {
        char text[LT_DESCRIPTION_SIZE];
        lt_error("ggml_tallocr_alloc: %s needs %zu bytes, and the buffer has %zu left", lt_describe(tensor, text), size,
                 left);
        return GGML_STATUS_ALLOC_FAILED;
    }
    const enum ggml_status status = ggml_backend_tensor_alloc(buffer, tensor, buffer->base + buffer->size - left);
    if (status == GGML_STATUS_SUCCESS) {
        talloc->offset += padded_size(buffer->type, tensor);
    }
    return status;
}

static bool lacks_storage(const struct ggml_tensor *tensor) {
    return !tensor->data && !tensor->view_src;
}

// The first tensor from this one on that lacks storage.
static struct ggml_tensor *next_lacking(struct ggml_context *ctx, struct ggml_tensor *tensor) {
    while (tensor && !lacks_storage(tensor)) {
        tensor = ggml_get_next_tensor(ctx, tensor);
    }
    return tensor;
}

// The bytes of the tensors from *cursor on that one allocation can hold, and of at least one. Moves past them.
static size_t measure_part(struct ggml_context *ctx, ggml_backend_buffer_type_t type, struct ggml_tensor **cursor) {
    size_t total = 0;
    for (; *cursor; *cursor = next_lacking(ctx, ggml_get_next_tensor(ctx, *cursor))) {
        const size_t size = padded_size(type, *cursor);
        if (total > 0 && (total > type->max_size || size > type->max_size - total)) {
            break;
        }
        total += size;
    }
    return total;
}

static bool check_arguments(const struct ggml_context *ctx, const struct ggml_backend_buffer_type *type) {
    return (ctx && type) || lt_fail("cannot allocate a context's tensors: the context or the buffer type is NULL");
}

size_t ggml_backend_alloc_ctx_tensors_from_buft_size(struct ggml_context *ctx, ggml_backend_buffer_type_t buft) {
    if (!check_arguments(ctx, buft)) {
        return 0;
    }
    size_t total = 0;
    for (struct ggml_tensor *cursor = next_lacking(ctx, ggml_get_first_tensor(ctx)); cursor;) {
        if (__builtin_add_overflow(total, measure_part(ctx, buft, &cursor), &total)) {
            return SIZE_MAX;
        }
    }
    return total;
}

static ggml_backend_buffer_t allocate_parts(struct ggml_context *ctx, ggml_backend_buffer_type_t type) {
    ggml_backend_buffer_t first = NULL;
    ggml_backend_buffer_t *link = &first;
    for (struct ggml_tensor *cursor = next_lacking(ctx, ggml_get_first_tensor(ctx)); cursor; link = &(*link)->next) {
        *link = ggml_backend_buft_alloc_buffer(type, measure_part(ctx, type, &cursor));
        if (!*link) {
            ggml_backend_buffer_free(first);
            return NULL;
        }
    }
    return first;
}

static void place_in_parts(struct ggml_context *ctx, ggml_backend_buffer_t part) {
    size_t offset = 0;
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(ctx); tensor; tensor = ggml_get_next_tensor(ctx, tensor)) {
        if (part && lacks_storage(tensor)) {
            const size_t size = padded_size(part->type, tensor);
            while (size > part->size - offset) {
                part = part->next;
                offset = 0;
            }
            tensor->buffer = part;
            tensor->data = part->base + offset;
            offset += size;
        } else if (tensor->view_src && tensor->view_src->buffer && !tensor->buffer) {
            ggml_backend_view_init(tensor);
        }
    }
}

ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors_from_buft(struct ggml_context *ctx,
                                                               ggml_backend_buffer_type_t buft) {
    if (!check_arguments(ctx, buft)) {
        return NULL;
    }
    ggml_backend_buffer_t buffer = allocate_parts(ctx, buft);
    if (buffer || !next_lacking(ctx, ggml_get_first_tensor(ctx))) {
        place_in_parts(ctx, buffer);
    }
    return buffer;
}

ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors(struct ggml_context *ctx, ggml_backend_t backend) {
    return ggml_backend_alloc_ctx_tensors_from_buft(ctx,
                                                    backend ? ggml_backend_get_default_buffer_type(backend) : NULL);
}
