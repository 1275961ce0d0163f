// Writes a context to a stream or to memory, or only counts the bytes.
#include <errno.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "core/buffer.h"
#include "core/byte_tensor.h"
#include "gguf/context.h"

// The most that is brought from a device at once.
#define CHUNK_BYTES ((size_t)16 << 20)

struct sink {
    FILE *file;
    char *memory;
    uint64_t position;
    int cause; // the errno of the first write that failed
};

static void put(struct sink *sink, const void *bytes, size_t size) {
    if (sink->file && !sink->cause && size > 0 && fwrite(bytes, 1, size, sink->file) != size) {
        sink->cause = errno ? errno : EIO;
    }
    if (sink->memory && size > 0) {
        memcpy(sink->memory + sink->position, bytes, size);
    }
    sink->position += size;
}

static void put_u32(struct sink *sink, uint32_t value) {
    put(sink, &value, sizeof value);
}

static void put_u64(struct sink *sink, uint64_t value) {
    put(sink, &value, sizeof value);
}

static void put_string(struct sink *sink, const char *text, size_t length) {
    put_u64(sink, length);
    put(sink, text, length);
}

static void put_padding(struct sink *sink, const struct gguf_context *ctx) {
    static const char zeros[256];
    for (const uint64_t end = lt_gguf_align(ctx, sink->position); sink->position < end;) {
        put(sink, zeros, end - sink->position < sizeof zeros ? (size_t)(end - sink->position) : sizeof zeros);
    }
}

static void put_entry(struct sink *sink, const struct lt_gguf_entry *entry) {
    const struct lt_gguf_value *value = &entry->value;
    put_string(sink, entry->key, strlen(entry->key));
    if (value->is_array) {
        put_u32(sink, GGUF_TYPE_ARRAY);
    }
    put_u32(sink, value->type);
    if (value->is_array) {
        put_u64(sink, value->count);
    }
    put(sink, value->bytes, value->count * lt_gguf_type_size(value->type));
    for (size_t i = 0; value->type == GGUF_TYPE_STRING && i < value->count; i++) {
        size_t length = 0;
        const char *text = lt_gguf_string(value, i, &length);
        put_string(sink, text, length);
    }
}

static void put_metadata(struct sink *sink, const struct gguf_context *ctx) {
    put(sink, GGUF_MAGIC, strlen(GGUF_MAGIC));
    put_u32(sink, GGUF_VERSION);
    put_u64(sink, ctx->tensors.count);
    put_u64(sink, ctx->entries.count);
    for (size_t i = 0; i < ctx->entries.count; i++) {
        put_entry(sink, lt_named_at(&ctx->entries, i));
    }
    uint64_t offset = 0;
    for (size_t i = 0; i < ctx->tensors.count; i++) {
        const struct lt_gguf_tensor *tensor = lt_named_at(&ctx->tensors, i);
        uint32_t n_dims = GGML_MAX_DIMS;
        while (n_dims > 1 && tensor->shape.ne[n_dims - 1] == 1) {
            n_dims--;
        }
        put_string(sink, tensor->name, strlen(tensor->name));
        put_u32(sink, n_dims);
        put(sink, tensor->shape.ne, n_dims * sizeof(int64_t));
        put_u32(sink, tensor->shape.type);
        put_u64(sink, offset);
        offset = lt_gguf_align(ctx, offset + tensor->size);
    }
    put_padding(sink, ctx);
}

static bool put_device_data(struct sink *sink, const struct lt_gguf_tensor *tensor) {
    const struct ggml_tensor bytes = lt_byte_tensor(tensor->buffer, (void *)tensor->data, tensor->size);
    const size_t chunk_size = tensor->size < CHUNK_BYTES ? tensor->size : CHUNK_BYTES;
    void *chunk = lt_alloc_bulk(chunk_size);
    bool read = chunk != NULL;
    for (size_t done = 0; read && !sink->cause && done < tensor->size; done += chunk_size) {
        const size_t size = tensor->size - done < chunk_size ? tensor->size - done : chunk_size;
        read = lt_tensor_get(&bytes, chunk, done, size);
        put(sink, chunk, size);
    }
    lt_free_bulk(chunk);
    return read;
}

static bool check_writable(const struct gguf_context *ctx, const char *name, bool only_meta) {
    if (!ctx || ctx->incomplete) {
        return lt_fail("cannot write %s: %s", name,
                       ctx ? "an earlier change to its contents failed" : "the context is NULL");
    }
    for (size_t i = 0; !only_meta && i < ctx->tensors.count; i++) {
        const struct lt_gguf_tensor *tensor = lt_named_at(&ctx->tensors, i);
        const char *fault = tensor->data ? tensor->data_fault : "has no data";
        if (fault && tensor->size > 0) {
            return lt_fail("cannot write %s: tensor '%s' %s", name, tensor->name, fault);
        }
    }
    return true;
}

static bool write_stream(const struct gguf_context *ctx, FILE *file, const char *name, bool only_meta) {
    struct sink sink = {.file = file};
    put_metadata(&sink, ctx);
    for (size_t i = 0; !only_meta && i < ctx->tensors.count; i++) {
        const struct lt_gguf_tensor *tensor = lt_named_at(&ctx->tensors, i);
        if (lt_is_host_buffer(tensor->buffer)) {
            put(&sink, tensor->data, tensor->size);
        } else if (!put_device_data(&sink, tensor)) {
            return false;
        }
        put_padding(&sink, ctx);
    }
    if (!sink.cause && fflush(file) != 0) {
        sink.cause = errno;
    }
    return !sink.cause || lt_fail("cannot write %s: %s", name, strerror(sink.cause));
}

bool gguf_write_to_file_ptr(const struct gguf_context *ctx, FILE *file, bool only_meta) {
    static const char name[] = "the GGUF stream";
    if (!file) {
        return lt_fail("cannot write %s: it is NULL", name);
    }
    return check_writable(ctx, name, only_meta) && write_stream(ctx, file, name, only_meta);
}

bool gguf_write_to_file(const struct gguf_context *ctx, const char *fname, bool only_meta) {
    if (!fname) {
        return lt_fail("cannot write a GGUF file: its name is NULL");
    }
    if (!check_writable(ctx, fname, only_meta)) {
        return false;
    }
    struct lt_replacement output;
    if (lt_replacement_open(&output, fname)) {
        const bool written = write_stream(ctx, output.file, fname, only_meta);
        if (lt_replacement_close(&output, written) || !written) {
            return written;
        }
    }
    return lt_fail("cannot write %s: %s", fname, strerror(errno));
}

size_t gguf_get_meta_size(const struct gguf_context *ctx) {
    struct sink counter = {0};
    if (check_writable(ctx, "GGUF metadata", true)) {
        put_metadata(&counter, ctx);
    }
    return (size_t)counter.position;
}

void gguf_get_meta_data(const struct gguf_context *ctx, void *data) {
    if (check_writable(ctx, "GGUF metadata", true)) {
        put_metadata(&(struct sink){.memory = data}, ctx);
    }
}
