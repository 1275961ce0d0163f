// GGUF files: typed metadata under string keys, and named tensors. Versions 2 and 3 are read, and 3 is written.
//
// A call that cannot be served logs why and gives 0, "" or NULL, or -1 for an id. After a change has failed, the
// context refuses to be written, so that no file silently lacks part of what it was given. Any number of threads may
// read a context that none is changing.
#pragma once

#include "ggml.h"

#define GGUF_MAGIC "GGUF"
#define GGUF_VERSION 3
// A u32: tensor data starts at multiples of it.
#define GGUF_KEY_GENERAL_ALIGNMENT "general.alignment"
#define GGUF_DEFAULT_ALIGNMENT 32

#ifdef __cplusplus
extern "C" {
#endif

enum gguf_type {
    GGUF_TYPE_UINT8 = 0,
    GGUF_TYPE_INT8 = 1,
    GGUF_TYPE_UINT16 = 2,
    GGUF_TYPE_INT16 = 3,
    GGUF_TYPE_UINT32 = 4,
    GGUF_TYPE_INT32 = 5,
    GGUF_TYPE_FLOAT32 = 6,
    GGUF_TYPE_BOOL = 7,
    GGUF_TYPE_STRING = 8,
    GGUF_TYPE_ARRAY = 9,
    GGUF_TYPE_UINT64 = 10,
    GGUF_TYPE_INT64 = 11,
    GGUF_TYPE_FLOAT64 = 12,
    GGUF_TYPE_COUNT,
};

struct gguf_context;

// Reading. A file that is truncated or inconsistent gives NULL.

struct gguf_init_params {
    bool no_alloc;             // make the tensors without reading their data
    struct ggml_context **ctx; // receives a new context with the file's tensors; NULL for none
};

// Reads up to `len` bytes from `offset` on, and returns how many it got.
typedef size_t (*gguf_reader_callback_t)(void *userdata, void *output, uint64_t offset, size_t len);

GGML_API struct gguf_context *gguf_init_empty(void);
GGML_API struct gguf_context *gguf_init_from_file(const char *fname, struct gguf_init_params params);
// From the stream's current position. The stream must be seekable.
GGML_API struct gguf_context *gguf_init_from_file_ptr(FILE *file, struct gguf_init_params params);
GGML_API struct gguf_context *gguf_init_from_buffer(const void *data, size_t size, struct gguf_init_params params);
// Asks for at most `max_chunk_read` bytes at a time (0 for any number), and for none past `max_expected_size`.
GGML_API struct gguf_context *gguf_init_from_callback(gguf_reader_callback_t callback, void *userdata,
                                                      size_t max_chunk_read, uint64_t max_expected_size,
                                                      struct gguf_init_params params);
GGML_API void gguf_free(struct gguf_context *ctx);

// "u8", "f32", "str" and so on; NULL for a code that names no type.
GGML_API const char *gguf_type_name(enum gguf_type type);
GGML_API uint32_t gguf_get_version(const struct gguf_context *ctx);
GGML_API size_t gguf_get_alignment(const struct gguf_context *ctx);
// Where the tensor data starts in the file that was read.
GGML_API size_t gguf_get_data_offset(const struct gguf_context *ctx);

// Metadata, by ids from 0 to gguf_get_n_kv() - 1. Pointers last until their key is set or removed.

GGML_API int64_t gguf_get_n_kv(const struct gguf_context *ctx);
// -1 for a key that is absent.
GGML_API int64_t gguf_find_key(const struct gguf_context *ctx, const char *key);
GGML_API const char *gguf_get_key(const struct gguf_context *ctx, int64_t key_id);
GGML_API enum gguf_type gguf_get_kv_type(const struct gguf_context *ctx, int64_t key_id);

// Each takes only a value of its own type.
GGML_API uint8_t gguf_get_val_u8(const struct gguf_context *ctx, int64_t key_id);
GGML_API int8_t gguf_get_val_i8(const struct gguf_context *ctx, int64_t key_id);
GGML_API uint16_t gguf_get_val_u16(const struct gguf_context *ctx, int64_t key_id);
GGML_API int16_t gguf_get_val_i16(const struct gguf_context *ctx, int64_t key_id);
GGML_API uint32_t gguf_get_val_u32(const struct gguf_context *ctx, int64_t key_id);
GGML_API int32_t gguf_get_val_i32(const struct gguf_context *ctx, int64_t key_id);
GGML_API uint64_t gguf_get_val_u64(const struct gguf_context *ctx, int64_t key_id);
GGML_API int64_t gguf_get_val_i64(const struct gguf_context *ctx, int64_t key_id);
GGML_API float gguf_get_val_f32(const struct gguf_context *ctx, int64_t key_id);
GGML_API double gguf_get_val_f64(const struct gguf_context *ctx, int64_t key_id);
GGML_API bool gguf_get_val_bool(const struct gguf_context *ctx, int64_t key_id);
GGML_API const char *gguf_get_val_str(const struct gguf_context *ctx, int64_t key_id);
// The bytes of a number or a bool.
GGML_API const void *gguf_get_val_data(const struct gguf_context *ctx, int64_t key_id);

// The type of the elements.
GGML_API enum gguf_type gguf_get_arr_type(const struct gguf_context *ctx, int64_t key_id);
GGML_API size_t gguf_get_arr_n(const struct gguf_context *ctx, int64_t key_id);
// The elements of an array of numbers, or of bools at one byte each.
GGML_API const void *gguf_get_arr_data(const struct gguf_context *ctx, int64_t key_id);
GGML_API const char *gguf_get_arr_str(const struct gguf_context *ctx, int64_t key_id, size_t i);

// Each copies its value, drops any that the key had, and gives the key the last id.
GGML_API void gguf_set_val_u8(struct gguf_context *ctx, const char *key, uint8_t val);
GGML_API void gguf_set_val_i8(struct gguf_context *ctx, const char *key, int8_t val);
GGML_API void gguf_set_val_u16(struct gguf_context *ctx, const char *key, uint16_t val);
GGML_API void gguf_set_val_i16(struct gguf_context *ctx, const char *key, int16_t val);
GGML_API void gguf_set_val_u32(struct gguf_context *ctx, const char *key, uint32_t val);
GGML_API void gguf_set_val_i32(struct gguf_context *ctx, const char *key, int32_t val);
GGML_API void gguf_set_val_u64(struct gguf_context *ctx, const char *key, uint64_t val);
GGML_API void gguf_set_val_i64(struct gguf_context *ctx, const char *key, int64_t val);
GGML_API void gguf_set_val_f32(struct gguf_context *ctx, const char *key, float val);
GGML_API void gguf_set_val_f64(struct gguf_context *ctx, const char *key, double val);
GGML_API void gguf_set_val_bool(struct gguf_context *ctx, const char *key, bool val);
GGML_API void gguf_set_val_str(struct gguf_context *ctx, const char *key, const char *val);
GGML_API void gguf_set_arr_data(struct gguf_context *ctx, const char *key, enum gguf_type type, const void *data,
                                size_t n);
GGML_API void gguf_set_arr_str(struct gguf_context *ctx, const char *key, const char **data, size_t n);
// Sets every key that `src` has.
GGML_API void gguf_set_kv(struct gguf_context *ctx, const struct gguf_context *src);
// Returns the id that the key had, or -1. Later ids move down.
GGML_API int64_t gguf_remove_key(struct gguf_context *ctx, const char *key);

// Tensors, by ids from 0 to gguf_get_n_tensors() - 1

GGML_API int64_t gguf_get_n_tensors(const struct gguf_context *ctx);
// -1 for a name that is absent.
GGML_API int64_t gguf_find_tensor(const struct gguf_context *ctx, const char *name);
GGML_API const char *gguf_get_tensor_name(const struct gguf_context *ctx, int64_t tensor_id);
GGML_API enum ggml_type gguf_get_tensor_type(const struct gguf_context *ctx, int64_t tensor_id);
// All four lengths.
GGML_API const int64_t *gguf_get_tensor_ne(const struct gguf_context *ctx, int64_t tensor_id);
// In bytes; the offset counts from the start of the tensor data.
GGML_API size_t gguf_get_tensor_size(const struct gguf_context *ctx, int64_t tensor_id);
GGML_API size_t gguf_get_tensor_offset(const struct gguf_context *ctx, int64_t tensor_id);

// Takes a tensor with a name of its own, on any device. Its data is read when the file is written, and must be
// contiguous.
GGML_API void gguf_add_tensor(struct gguf_context *ctx, const struct ggml_tensor *tensor);
// Converts nothing: give data of the new type with gguf_set_tensor_data. The tensors after it move.
GGML_API void gguf_set_tensor_type(struct gguf_context *ctx, const char *name, enum ggml_type type);
// Host memory, which is read when the file is written.
GGML_API void gguf_set_tensor_data(struct gguf_context *ctx, const char *name, const void *data);

// Writing. With `only_meta` the output ends where the tensor data would start, for the caller to append.

// Replaces the file in one step: after a failure, an existing one is as it was.
GGML_API bool gguf_write_to_file(const struct gguf_context *ctx, const char *fname, bool only_meta);
GGML_API bool gguf_write_to_file_ptr(const struct gguf_context *ctx, FILE *file, bool only_meta);
// All that comes before the tensor data, padding included.
GGML_API size_t gguf_get_meta_size(const struct gguf_context *ctx);
GGML_API void gguf_get_meta_data(const struct gguf_context *ctx, void *data);

#ifdef __cplusplus
}
#endif
