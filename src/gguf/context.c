// A context, and its tensors.
#include "gguf/context.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/buffer.h"

struct gguf_context *gguf_init_empty(void) {
    struct gguf_context *ctx = lt_alloc(1, sizeof *ctx);
    if (ctx) {
        *ctx = (struct gguf_context){.version = GGUF_VERSION,
                                     .alignment = GGUF_DEFAULT_ALIGNMENT,
                                     .entries.record_size = sizeof(struct lt_gguf_entry),
                                     .tensors.record_size = sizeof(struct lt_gguf_tensor)};
    }
    return ctx;
}

void gguf_free(struct gguf_context *ctx) {
    if (!ctx) {
        return;
    }
    for (size_t i = 0; i < ctx->entries.count; i++) {
        struct lt_gguf_entry *entry = lt_named_at(&ctx->entries, i);
        lt_gguf_free_value(&entry->value);
    }
    lt_named_free(&ctx->entries);
    lt_named_free(&ctx->tensors);
    lt_free(ctx);
}

uint32_t gguf_get_version(const struct gguf_context *ctx) {
    return ctx ? ctx->version : 0;
}

size_t gguf_get_alignment(const struct gguf_context *ctx) {
    return ctx ? ctx->alignment : GGUF_DEFAULT_ALIGNMENT;
}

size_t gguf_get_data_offset(const struct gguf_context *ctx) {
    return ctx ? ctx->data_offset : 0;
}

int64_t gguf_get_n_tensors(const struct gguf_context *ctx) {
    return ctx ? (int64_t)ctx->tensors.count : 0;
}

int64_t gguf_find_tensor(const struct gguf_context *ctx, const char *name) {
    return ctx ? lt_named_find(&ctx->tensors, name) : -1;
}

static const struct lt_gguf_tensor *tensor_at(const struct gguf_context *ctx, int64_t id) {
    static const struct lt_gguf_tensor absent = {.name = "", .shape.type = GGML_TYPE_COUNT};
    if (id < 0 || id >= gguf_get_n_tensors(ctx)) {
        lt_error("GGUF: no tensor has the id %lld", (long long)id);
        return &absent;
    }
    return lt_named_at(&ctx->tensors, (size_t)id);
}

const char *gguf_get_tensor_name(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_at(ctx, tensor_id)->name;
}

enum ggml_type gguf_get_tensor_type(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_at(ctx, tensor_id)->shape.type;
}

const int64_t *gguf_get_tensor_ne(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_at(ctx, tensor_id)->shape.ne;
}

size_t gguf_get_tensor_size(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_at(ctx, tensor_id)->size;
}

size_t gguf_get_tensor_offset(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_at(ctx, tensor_id)->offset;
}

static void pack_from(struct gguf_context *ctx, size_t first) {
    struct lt_gguf_tensor *tensors = ctx->tensors.records;
    for (size_t i = ctx->packed ? first : 0; i < ctx->tensors.count; i++) {
        tensors[i].offset = i ? lt_gguf_align(ctx, tensors[i - 1].offset + tensors[i - 1].size) : 0;
    }
    ctx->packed = true;
}

void lt_gguf_pack(struct gguf_context *ctx) {
    pack_from(ctx, 0);
}

static void refuse(struct gguf_context *ctx, const char *action, const char *name, const char *fault) {
    lt_error("GGUF: cannot %s tensor '%s': %s", action, name ? name : "", fault);
    if (ctx) {
        ctx->incomplete = true;
    }
}

static const char *check_addition(const struct gguf_context *ctx, const struct ggml_tensor *tensor, size_t *size) {
    if (!ctx || !tensor) {
        return "it or the context is NULL";
    }
    if (lt_has_mark(tensor, LT_MARK_FAILED)) {
        return "its builder failed";
    }
    if (gguf_find_tensor(ctx, tensor->name) >= 0) {
        return "another has that name";
    }
    const struct lt_shape shape = lt_shape_of(tensor);
    return ctx->tensors.count < LT_GGUF_MAX_RECORDS ? lt_check_shape(&shape, size) : "there are too many";
}

void gguf_add_tensor(struct gguf_context *ctx, const struct ggml_tensor *tensor) {
    size_t size = 0;
    const char *fault = check_addition(ctx, tensor, &size);
    struct lt_gguf_tensor *added = fault ? NULL : lt_named_append(&ctx->tensors, tensor->name);
    if (!added) {
        refuse(ctx, "add", tensor ? tensor->name : NULL, fault ? fault : "out of memory");
        return;
    }
    added->shape = lt_shape_of(tensor);
    added->size = size;
    added->buffer = lt_buffer_of(tensor);
    added->data = tensor->data;
    added->data_fault = ggml_is_contiguous(tensor) ? NULL : "is not contiguous";
    pack_from(ctx, ctx->tensors.count - 1);
}

static struct lt_gguf_tensor *tensor_to_change(struct gguf_context *ctx, const char *name) {
    const int64_t id = gguf_find_tensor(ctx, name);
    if (id < 0) {
        refuse(ctx, "change", name, "none has that name");
        return NULL;
    }
    return lt_named_at(&ctx->tensors, (size_t)id);
}

void gguf_set_tensor_type(struct gguf_context *ctx, const char *name, enum ggml_type type) {
    struct lt_gguf_tensor *tensor = tensor_to_change(ctx, name);
    if (!tensor) {
        return;
    }
    struct lt_shape shape = tensor->shape;
    shape.type = type;
    size_t size = 0;
    const char *fault = lt_check_shape(&shape, &size);
    if (fault) {
        refuse(ctx, "change the type of", name, fault);
        return;
    }
    // Only the data of gguf_add_tensor has a known size.
    if (size != tensor->size && !tensor->data_given) {
        tensor->data_fault = "was given a new type but no new data";
    }
    tensor->shape = shape;
    tensor->size = size;
    pack_from(ctx, (size_t)gguf_find_tensor(ctx, name));
}

void gguf_set_tensor_data(struct gguf_context *ctx, const char *name, const void *data) {
    struct lt_gguf_tensor *tensor = tensor_to_change(ctx, name);
    if (tensor) {
        tensor->buffer = NULL;
        tensor->data = data;
        tensor->data_fault = NULL;
        tensor->data_given = true;
    }
}
