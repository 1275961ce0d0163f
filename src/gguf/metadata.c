// A context's keys and values.
#include "base/error.h"
#include "base/memory.h"
#include "gguf/context.h"

static const struct {
    const char *name;
    size_t size;
} types[GGUF_TYPE_COUNT] = {
    [GGUF_TYPE_UINT8] = {"u8", 1},    [GGUF_TYPE_INT8] = {"i8", 1},    [GGUF_TYPE_UINT16] = {"u16", 2},
    [GGUF_TYPE_INT16] = {"i16", 2},   [GGUF_TYPE_UINT32] = {"u32", 4}, [GGUF_TYPE_INT32] = {"i32", 4},
    [GGUF_TYPE_UINT64] = {"u64", 8},  [GGUF_TYPE_INT64] = {"i64", 8},  [GGUF_TYPE_FLOAT32] = {"f32", 4},
    [GGUF_TYPE_FLOAT64] = {"f64", 8}, [GGUF_TYPE_BOOL] = {"bool", 1},  [GGUF_TYPE_STRING] = {"str", 0},
    [GGUF_TYPE_ARRAY] = {"arr", 0},
};

const char *gguf_type_name(enum gguf_type type) {
    return (unsigned)type < GGUF_TYPE_COUNT ? types[type].name : NULL;
}

size_t lt_gguf_type_size(enum gguf_type type) {
    return (unsigned)type < GGUF_TYPE_COUNT ? types[type].size : 0;
}

void lt_gguf_free_value(struct lt_gguf_value *value) {
    lt_free(value->bytes);
    lt_free(value->ends);
}

int64_t gguf_get_n_kv(const struct gguf_context *ctx) {
    return ctx ? (int64_t)ctx->entries.count : 0;
}

int64_t gguf_find_key(const struct gguf_context *ctx, const char *key) {
    return ctx ? lt_named_find(&ctx->entries, key) : -1;
}

static const struct lt_gguf_entry *entry_at(const struct gguf_context *ctx, int64_t id) {
    if (id < 0 || id >= gguf_get_n_kv(ctx)) {
        lt_error("GGUF: no key has the id %lld", (long long)id);
        return NULL;
    }
    return lt_named_at(&ctx->entries, (size_t)id);
}

const char *gguf_get_key(const struct gguf_context *ctx, int64_t key_id) {
    const struct lt_gguf_entry *entry = entry_at(ctx, key_id);
    return entry ? entry->key : "";
}

enum gguf_type gguf_get_kv_type(const struct gguf_context *ctx, int64_t key_id) {
    const struct lt_gguf_entry *entry = entry_at(ctx, key_id);
    if (!entry) {
        return GGUF_TYPE_COUNT;
    }
    return entry->value.is_array ? GGUF_TYPE_ARRAY : entry->value.type;
}

enum gguf_type gguf_get_arr_type(const struct gguf_context *ctx, int64_t key_id) {
    const struct lt_gguf_entry *entry = entry_at(ctx, key_id);
    return entry ? entry->value.type : GGUF_TYPE_COUNT;
}

size_t gguf_get_arr_n(const struct gguf_context *ctx, int64_t key_id) {
    const struct lt_gguf_entry *entry = entry_at(ctx, key_id);
    return entry ? entry->value.count : 0;
}

static const void *mismatch(const struct lt_gguf_entry *entry, const char *wanted) {
    lt_error("GGUF: '%s' holds %s%s, not %s", entry->key, entry->value.is_array ? "an array of " : "",
             gguf_type_name(entry->value.type), wanted);
    return NULL;
}

// The bytes of a value that is one element of that type, or NULL.
static const void *single(const struct gguf_context *ctx, int64_t id, enum gguf_type type) {
    const struct lt_gguf_entry *entry = entry_at(ctx, id);
    if (!entry) {
        return NULL;
    }
    return entry->value.type == type && entry->value.count == 1 ? entry->value.bytes
                                                                : mismatch(entry, gguf_type_name(type));
}

const char *gguf_get_val_str(const struct gguf_context *ctx, int64_t key_id) {
    const char *text = single(ctx, key_id, GGUF_TYPE_STRING);
    return text ? text : "";
}

const void *gguf_get_arr_data(const struct gguf_context *ctx, int64_t key_id) {
    const struct lt_gguf_entry *entry = entry_at(ctx, key_id);
    if (!entry) {
        return NULL;
    }
    return entry->value.type == GGUF_TYPE_STRING ? mismatch(entry, "numbers") : entry->value.bytes;
}

const void *gguf_get_val_data(const struct gguf_context *ctx, int64_t key_id) {
    return gguf_get_arr_data(ctx, key_id);
}

const char *gguf_get_arr_str(const struct gguf_context *ctx, int64_t key_id, size_t i) {
    const struct lt_gguf_entry *entry = entry_at(ctx, key_id);
    size_t length = 0;
    if (entry && entry->value.type != GGUF_TYPE_STRING) {
        mismatch(entry, "strings");
    } else if (entry && i >= entry->value.count) {
        lt_error("GGUF: '%s' has %zu strings, so none at %zu", entry->key, entry->value.count, i);
    } else if (entry) {
        return lt_gguf_string(&entry->value, i, &length);
    }
    return "";
}

static bool is_alignment(const char *key) {
    return strcmp(key, GGUF_KEY_GENERAL_ALIGNMENT) == 0;
}

static uint32_t alignment_in(const struct lt_gguf_value *value) {
    uint32_t alignment = 0;
    if (value->type == GGUF_TYPE_UINT32 && !value->is_array) {
        memcpy(&alignment, value->bytes, sizeof alignment);
    }
    return alignment;
}

const char *lt_gguf_check_entry(const char *key, const struct lt_gguf_value *value) {
    if (!key || !key[0] || strlen(key) > LT_GGUF_MAX_KEY_BYTES) {
        return "a key must have 1 to 65535 bytes";
    }
    return is_alignment(key) && alignment_in(value) == 0 ? "the alignment must be a u32 above 0" : NULL;
}

static void remove_entry(struct gguf_context *ctx, int64_t id) {
    struct lt_gguf_entry *entry = lt_named_at(&ctx->entries, (size_t)id);
    lt_gguf_free_value(&entry->value);
    lt_named_remove(&ctx->entries, (size_t)id);
}

static void set_alignment(struct gguf_context *ctx, size_t alignment) {
    if (alignment != ctx->alignment) {
        ctx->alignment = alignment;
        lt_gguf_pack(ctx);
    }
}

int64_t gguf_remove_key(struct gguf_context *ctx, const char *key) {
    const int64_t id = gguf_find_key(ctx, key);
    if (id >= 0) {
        set_alignment(ctx, is_alignment(key) ? GGUF_DEFAULT_ALIGNMENT : ctx->alignment);
        remove_entry(ctx, id);
    }
    return id;
}

bool lt_gguf_put(struct gguf_context *ctx, const char *key, struct lt_gguf_value value) {
    // The old entry goes last, because `key` may be its own.
    const int64_t old = gguf_find_key(ctx, key);
    struct lt_gguf_entry *entry = lt_named_append(&ctx->entries, key);
    if (!entry) {
        lt_gguf_free_value(&value);
        return false;
    }
    entry->value = value;
    set_alignment(ctx, is_alignment(key) ? alignment_in(&value) : ctx->alignment);
    if (old >= 0) {
        remove_entry(ctx, old);
    }
    return true;
}

static void refuse(struct gguf_context *ctx, const char *key, const char *fault) {
    lt_error("GGUF: cannot set '%s': %s", key ? key : "", fault);
    if (ctx) {
        ctx->incomplete = true;
    }
}

// A value with room for that many bytes, and for the ends of its strings. False when it cannot be made.
static bool make_value(struct gguf_context *ctx, const char *key, struct lt_gguf_value *value, uint64_t size) {
    const char *fault = "out of memory";
    if (!ctx) {
        fault = "the context is NULL";
    } else if (size > LT_GGUF_MAX_VALUE_BYTES || ctx->entries.count >= LT_GGUF_MAX_RECORDS) {
        fault = "the value is over 1 GiB, or there are too many keys";
    } else {
        const bool is_text = value->type == GGUF_TYPE_STRING;
        value->bytes = lt_alloc((size_t)size, 1);
        value->ends = is_text && value->bytes ? lt_alloc(value->count, sizeof *value->ends) : NULL;
        if (is_text ? value->ends != NULL : value->bytes != NULL) {
            return true;
        }
        lt_free(value->bytes);
    }
    refuse(ctx, key, fault);
    return false;
}

static void store(struct gguf_context *ctx, const char *key, struct lt_gguf_value value) {
    const char *fault = lt_gguf_check_entry(key, &value);
    if (fault) {
        lt_gguf_free_value(&value);
    }
    if (fault || !lt_gguf_put(ctx, key, value)) {
        refuse(ctx, key, fault ? fault : "out of memory");
    }
}

static void set_numbers(struct gguf_context *ctx, const char *key, struct lt_gguf_value value, const void *data) {
    const size_t element = lt_gguf_type_size(value.type);
    const uint64_t size = value.count > LT_GGUF_MAX_VALUE_BYTES ? UINT64_MAX : (uint64_t)value.count * element;
    if (element == 0 || (!data && size > 0)) {
        refuse(ctx, key, element ? "the data is NULL" : "the type is no number or bool");
    } else if (make_value(ctx, key, &value, size)) {
        memcpy(value.bytes, data ? data : "", (size_t)size);
        store(ctx, key, value);
    }
}

static void set_strings(struct gguf_context *ctx, const char *key, bool is_array, const char **strings, size_t count) {
    struct lt_gguf_value value = {.type = GGUF_TYPE_STRING, .is_array = is_array, .count = count};
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!strings || !strings[i]) {
            refuse(ctx, key, "a string is NULL");
            return;
        }
        size += strlen(strings[i]) + 1;
    }
    if (make_value(ctx, key, &value, size)) {
        for (size_t i = 0, end = 0; i < count; end = value.ends[i++]) {
            value.ends[i] = end + strlen(strings[i]) + 1;
            memcpy(value.bytes + end, strings[i], value.ends[i] - end);
        }
        store(ctx, key, value);
    }
}

void gguf_set_val_str(struct gguf_context *ctx, const char *key, const char *val) {
    set_strings(ctx, key, false, &val, 1);
}

void gguf_set_arr_str(struct gguf_context *ctx, const char *key, const char **data, size_t n) {
    set_strings(ctx, key, true, data, n);
}

void gguf_set_arr_data(struct gguf_context *ctx, const char *key, enum gguf_type type, const void *data, size_t n) {
    set_numbers(ctx, key, (struct lt_gguf_value){.type = type, .is_array = true, .count = n}, data);
}

void gguf_set_kv(struct gguf_context *ctx, const struct gguf_context *src) {
    if (!src || src->incomplete) {
        refuse(ctx, "", "the context to copy is NULL or incomplete");
        return;
    }
    for (size_t id = 0; ctx != src && id < src->entries.count; id++) {
        const struct lt_gguf_entry *entry = lt_named_at(&src->entries, id);
        struct lt_gguf_value value = {entry->value.type, entry->value.is_array, entry->value.count, NULL, NULL};
        const size_t size = value.type == GGUF_TYPE_STRING && value.count ? entry->value.ends[value.count - 1] : 0;
        if (value.type != GGUF_TYPE_STRING) {
            set_numbers(ctx, entry->key, value, entry->value.bytes);
        } else if (make_value(ctx, entry->key, &value, size)) {
            memcpy(value.bytes, entry->value.bytes, size);
            memcpy(value.ends, entry->value.ends, value.count * sizeof *value.ends);
            store(ctx, entry->key, value);
        }
    }
}

#define ACCESSORS(suffix, c_type, stored_type, TYPE)                                                  \
    c_type gguf_get_val_##suffix(const struct gguf_context *ctx, int64_t key_id) {                    \
        const stored_type *stored = single(ctx, key_id, GGUF_TYPE_##TYPE);                            \
        return stored ? *stored : 0;                                                                  \
    }                                                                                                 \
    void gguf_set_val_##suffix(struct gguf_context *ctx, const char *key, c_type val) {               \
        const stored_type stored = val;                                                               \
        set_numbers(ctx, key, (struct lt_gguf_value){.type = GGUF_TYPE_##TYPE, .count = 1}, &stored); \
    }

ACCESSORS(u8, uint8_t, uint8_t, UINT8)
ACCESSORS(i8, int8_t, int8_t, INT8)
ACCESSORS(u16, uint16_t, uint16_t, UINT16)
ACCESSORS(i16, int16_t, int16_t, INT16)
ACCESSORS(u32, uint32_t, uint32_t, UINT32)
ACCESSORS(i32, int32_t, int32_t, INT32)
ACCESSORS(u64, uint64_t, uint64_t, UINT64)
ACCESSORS(i64, int64_t, int64_t, INT64)
ACCESSORS(f32, float, float, FLOAT32)
ACCESSORS(f64, double, double, FLOAT64)
ACCESSORS(bool, bool, uint8_t, BOOL)
