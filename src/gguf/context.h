// What a gguf_context holds. Numbers are kept as the file has them: Lathe runs on little-endian machines.
#pragma once

#include "core/tensor.h"
#include "ggml-backend.h"
#include "gguf.h"
#include "gguf/named_list.h"

// What a file may have. Within these, memory and time go with the size of the file.
#define LT_GGUF_MAX_RECORDS ((uint64_t)1 << 22) // keys, and tensors
#define LT_GGUF_MAX_KEY_BYTES 65535
#define LT_GGUF_MAX_VALUE_BYTES ((uint64_t)1 << 30)

struct lt_gguf_value {
    enum gguf_type type; // of the elements
    bool is_array;
    size_t count;
    char *bytes;  // numbers, or strings that each end in a 0 and may hold others
    size_t *ends; // of each string in `bytes`, after its final 0
};

struct lt_gguf_entry {
    char *key;
    struct lt_gguf_value value;
};

struct lt_gguf_tensor {
    char *name;
    struct lt_shape shape;
    size_t size;
    size_t offset;
    // Where to find the data when writing, and why it cannot be used, if so.
    ggml_backend_buffer_t buffer;
    const void *data;
    const char *data_fault;
    bool data_given; // by gguf_set_tensor_data
};

struct gguf_context {
    uint32_t version;
    size_t alignment;
    size_t data_offset;
    bool packed;     // the tensors lie in order without gaps, as they will be written
    bool incomplete; // a change failed
    struct lt_named_list entries;
    struct lt_named_list tensors;
};

// 0 for a string, an array, and a code that names no type.
size_t lt_gguf_type_size(enum gguf_type type);
void lt_gguf_free_value(struct lt_gguf_value *value);
// Why the key cannot have this value, or NULL.
const char *lt_gguf_check_entry(const char *key, const struct lt_gguf_value *value);
// Takes over the value, also when it fails.
bool lt_gguf_put(struct gguf_context *ctx, const char *key, struct lt_gguf_value value);
// Gives the tensors the offsets that they will be written with.
void lt_gguf_pack(struct gguf_context *ctx);

// The start and the length of one of a value's strings.
static inline const char *lt_gguf_string(const struct lt_gguf_value *value, size_t index, size_t *length) {
    const size_t start = index ? value->ends[index - 1] : 0;
    *length = value->ends[index] - start - 1;
    return value->bytes + start;
}

// Alignments need not be powers of two.
static inline uint64_t lt_gguf_align(const struct gguf_context *ctx, uint64_t offset) {
    return (offset + ctx->alignment - 1) / ctx->alignment * ctx->alignment;
}
