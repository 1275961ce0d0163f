// Parses a file. Every count and length is checked against the bytes that are left before memory is taken for it.
#include "gguf/reader.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

#define SMALLEST_STRING 8
#define SMALLEST_ENTRY (SMALLEST_STRING + 1 + 4 + 1)
#define SMALLEST_TENSOR (SMALLEST_STRING + 4 + 4 + 8)

struct parser {
    struct lt_gguf_source *source;
    struct gguf_context *ctx;
    const char *part; // with `name`, what is being read
    char name[LT_GGUF_MAX_KEY_BYTES + 1];
};

GGML_ATTRIBUTE_FORMAT(2, 3) static void report(const struct parser *parser, const char *format, ...) {
    char fault[LT_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    if (parser->name[0]) {
        lt_error("cannot read %s: %s '%.200s': %s", parser->source->name, parser->part, parser->name, fault);
    } else {
        lt_error("cannot read %s: %s", parser->source->name, fault);
    }
}
#define refuse(...) (report(__VA_ARGS__), false)

static uint64_t bytes_left(const struct parser *parser) {
    return parser->source->end - parser->source->position;
}

static bool read_bytes(struct parser *parser, void *output, size_t size) {
    struct lt_gguf_source *source = parser->source;
    if (size > bytes_left(parser)) {
        return refuse(parser, "the file is truncated at byte %llu", (unsigned long long)source->end);
    }
    for (size_t done = 0; done < size;) {
        const size_t chunk = size - done < source->max_chunk ? size - done : source->max_chunk;
        const size_t got = source->read(source->data, (char *)output + done, source->position, chunk);
        if (got == 0 || got > chunk) {
            return refuse(parser, "the file is truncated or unreadable at byte %llu",
                          (unsigned long long)source->position);
        }
        done += got;
        source->position += got;
    }
    return true;
}

// A count of things that take at least `smallest` bytes each.
static bool read_count(struct parser *parser, const char *things, size_t smallest, uint64_t limit, size_t *count) {
    uint64_t value = 0;
    if (!read_bytes(parser, &value, sizeof value)) {
        return false;
    }
    if (value > bytes_left(parser) / smallest) {
        return refuse(parser, "the file is truncated or corrupt: its last %llu bytes cannot hold %llu %s",
                      (unsigned long long)bytes_left(parser), (unsigned long long)value, things);
    }
    *count = (size_t)value;
    return value <= limit || refuse(parser, "%llu %s are over the limit of %llu", (unsigned long long)value, things,
                                    (unsigned long long)limit);
}

static bool read_name(struct parser *parser, const char *part) {
    size_t length = 0;
    parser->part = part;
    parser->name[0] = '\0';
    if (!read_count(parser, "bytes of a name", 1, LT_GGUF_MAX_KEY_BYTES, &length)) {
        return false;
    }
    parser->name[length] = '\0';
    return read_bytes(parser, parser->name, length) &&
           (strlen(parser->name) == length || refuse(parser, "the name holds a zero byte"));
}

static bool read_strings(struct parser *parser, struct lt_gguf_value *value) {
    size_t capacity = 1;
    value->bytes = lt_alloc(capacity, 1);
    value->ends = lt_alloc(value->count, sizeof *value->ends);
    if (!value->bytes || !value->ends) {
        return false;
    }
    for (size_t i = 0, end = 0; i < value->count; end = value->ends[i++]) {
        size_t length = 0;
        const uint64_t limit = end < LT_GGUF_MAX_VALUE_BYTES ? LT_GGUF_MAX_VALUE_BYTES - end - 1 : 0;
        if (!read_count(parser, "bytes of text", 1, limit, &length) ||
            !lt_reserve(&value->bytes, &capacity, end + length + 1, 1) ||
            !read_bytes(parser, value->bytes + end, length)) {
            return false;
        }
        value->bytes[end + length] = '\0';
        value->ends[i] = end + length + 1;
    }
    return true;
}

static bool read_value(struct parser *parser, struct lt_gguf_value *value) {
    uint32_t type = 0;
    if (!read_bytes(parser, &type, sizeof type)) {
        return false;
    }
    value->is_array = type == GGUF_TYPE_ARRAY;
    if (value->is_array && !read_bytes(parser, &type, sizeof type)) {
        return false;
    }
    if (type == GGUF_TYPE_ARRAY || type >= GGUF_TYPE_COUNT) {
        return type == GGUF_TYPE_ARRAY ? refuse(parser, "arrays of arrays are not supported")
                                       : refuse(parser, "the value has the unknown type %u", type);
    }
    value->type = (enum gguf_type)type;
    value->count = 1;
    const size_t size = type == GGUF_TYPE_STRING ? SMALLEST_STRING : lt_gguf_type_size(value->type);
    if (value->is_array && !read_count(parser, "elements", size, LT_GGUF_MAX_VALUE_BYTES / size, &value->count)) {
        return false;
    }
    if (type == GGUF_TYPE_STRING) {
        return read_strings(parser, value);
    }
    value->bytes = lt_alloc(value->count, size);
    return value->bytes && read_bytes(parser, value->bytes, value->count * size);
}

static bool read_entry(struct parser *parser) {
    struct lt_gguf_value value = {0};
    if (read_name(parser, "key") && read_value(parser, &value)) {
        const bool repeated = gguf_find_key(parser->ctx, parser->name) >= 0;
        const char *fault = repeated ? "it comes twice" : lt_gguf_check_entry(parser->name, &value);
        if (!fault) {
            return lt_gguf_put(parser->ctx, parser->name, value);
        }
        report(parser, "%s", fault);
    }
    lt_gguf_free_value(&value);
    return false;
}

// The names of the type codes that ggml has given up.
static const char *retired_type(uint32_t type) {
    static const char *const names[] = {
        [4] = "q4_2",      [5] = "q4_3",        [31] = "q4_0_4x4",   [32] = "q4_0_4x8",
        [33] = "q4_0_8x8", [36] = "iq4_nl_4x4", [37] = "iq4_nl_4x8", [38] = "iq4_nl_8x8"};
    return type < LT_COUNT(names) ? names[type] : NULL;
}

static bool read_shape(struct parser *parser, struct lt_gguf_tensor *tensor) {
    uint32_t n_dims = 0;
    uint32_t type = 0;
    tensor->shape = (struct lt_shape){.ne = {1, 1, 1, 1}};
    if (!read_bytes(parser, &n_dims, sizeof n_dims)) {
        return false;
    }
    if (n_dims > GGML_MAX_DIMS) {
        return refuse(parser, "it has %u axes, over the limit of %d", n_dims, GGML_MAX_DIMS);
    }
    if (!read_bytes(parser, tensor->shape.ne, n_dims * sizeof(int64_t)) || !read_bytes(parser, &type, sizeof type)) {
        return false;
    }
    if (retired_type(type)) {
        return refuse(parser, "its type %s (%u) is no longer in use; convert the model again", retired_type(type),
                      type);
    }
    if (type >= GGML_TYPE_COUNT) {
        return refuse(parser, "it has the unknown type %u", type);
    }
    tensor->shape.type = (enum ggml_type)type;
    const char *fault = lt_check_shape(&tensor->shape, &tensor->size);
    return !fault || refuse(parser, "%s (type %s)", fault, ggml_type_name(tensor->shape.type));
}

static bool read_tensor(struct parser *parser) {
    if (!read_name(parser, "tensor")) {
        return false;
    }
    if (strlen(parser->name) >= GGML_MAX_NAME) {
        return refuse(parser, "its name is over the limit of %d bytes", GGML_MAX_NAME - 1);
    }
    if (gguf_find_tensor(parser->ctx, parser->name) >= 0) {
        return refuse(parser, "it comes twice");
    }
    struct lt_gguf_tensor *tensor = lt_named_append(&parser->ctx->tensors, parser->name);
    uint64_t offset = 0;
    if (!tensor || !read_shape(parser, tensor) || !read_bytes(parser, &offset, sizeof offset)) {
        return false;
    }
    tensor->offset = (size_t)offset;
    if (offset > SIZE_MAX / 4 || offset % parser->ctx->alignment != 0) {
        return refuse(parser, "its offset %llu is too large or no multiple of the alignment, %zu",
                      (unsigned long long)offset, parser->ctx->alignment);
    }
    return true;
}

static bool read_header(struct parser *parser, size_t *n_tensors, size_t *n_entries) {
    char magic[4] = "";
    if (bytes_left(parser) == 0) {
        return refuse(parser, "it is empty");
    }
    if (!read_bytes(parser, magic, sizeof magic)) {
        return false;
    }
    if (memcmp(magic, GGUF_MAGIC, sizeof magic) != 0) {
        return refuse(parser, "it is not a GGUF file: it does not start with \"" GGUF_MAGIC "\"");
    }
    uint32_t *version = &parser->ctx->version;
    if (!read_bytes(parser, version, sizeof *version)) {
        return false;
    }
    if (*version != 2 && *version != 3) {
        return *version != 0 && (*version & 0xffff) == 0
                   ? refuse(parser, "it is big-endian, and only little-endian files are supported")
                   : refuse(parser, "it has version %u, and only 2 and 3 are supported", *version);
    }
    return read_count(parser, "tensors", SMALLEST_TENSOR, LT_GGUF_MAX_RECORDS, n_tensors) &&
           read_count(parser, "keys", SMALLEST_ENTRY, LT_GGUF_MAX_RECORDS, n_entries);
}

static void blame(struct parser *parser, const struct lt_gguf_tensor *tensor) {
    snprintf(parser->name, sizeof parser->name, "%s", tensor->name);
}

static int by_offset(const void *left, const void *right) {
    const struct lt_gguf_tensor *a = *(const struct lt_gguf_tensor *const *)left;
    const struct lt_gguf_tensor *b = *(const struct lt_gguf_tensor *const *)right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

// Checks that the tensors lie apart, within `room` bytes, and adds up their sizes.
static bool check_layout(struct parser *parser, uint64_t room, size_t *total) {
    const size_t count = parser->ctx->tensors.count;
    const struct lt_gguf_tensor **order = lt_alloc(count, sizeof *order);
    if (!order) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        order[i] = lt_named_at(&parser->ctx->tensors, i);
    }
    qsort(order, count, sizeof *order, by_offset);
    bool sound = true;
    for (size_t i = 0, end = 0; sound && i < count; i++) {
        if (order[i]->size == 0) {
            continue;
        }
        blame(parser, order[i]);
        sound = order[i]->offset >= end || refuse(parser, "its data overlaps another tensor's");
        end = order[i]->offset + order[i]->size;
        sound =
            sound && (end <= room || refuse(parser, "the file is truncated: it ends %llu bytes before the data does",
                                            (unsigned long long)(end - room)));
        *total += GGML_PAD(order[i]->size, GGML_MEM_ALIGN);
    }
    lt_free(order);
    return sound;
}

static bool make_tensors(struct parser *parser, struct gguf_init_params params, size_t data_size) {
    struct gguf_context *ctx = parser->ctx;
    const size_t size = ctx->tensors.count * ggml_tensor_overhead() + (params.no_alloc ? 0 : data_size);
    *params.ctx = ggml_init((struct ggml_init_params){size, NULL, params.no_alloc});
    for (size_t i = 0; *params.ctx && i < ctx->tensors.count; i++) {
        struct lt_gguf_tensor *entry = lt_named_at(&ctx->tensors, i);
        struct ggml_tensor *tensor = lt_new_tensor(*params.ctx, &entry->shape, NULL, 0);
        if (lt_is_stand_in(tensor)) {
            return false;
        }
        ggml_set_name(tensor, entry->name);
        entry->data = tensor->data;
        if (!params.no_alloc && entry->size > 0) {
            blame(parser, entry);
            parser->source->position = ctx->data_offset + entry->offset;
            if (!read_bytes(parser, tensor->data, entry->size)) {
                return false;
            }
        }
    }
    return *params.ctx != NULL;
}

static bool read_all(struct parser *parser, struct gguf_init_params params) {
    struct gguf_context *ctx = parser->ctx;
    struct lt_gguf_source *source = parser->source;
    size_t n_tensors = 0;
    size_t n_entries = 0;
    bool sound = read_header(parser, &n_tensors, &n_entries);
    for (size_t i = 0; sound && i < n_entries; i++) {
        sound = read_entry(parser);
    }
    for (size_t i = 0; sound && i < n_tensors; i++) {
        sound = read_tensor(parser);
    }
    if (!sound) {
        return false;
    }
    ctx->packed = false;
    ctx->data_offset = (size_t)(n_tensors ? lt_gguf_align(ctx, source->position) : source->position);
    source->position = ctx->data_offset < source->end ? ctx->data_offset : source->end;
    // What `only_meta` writes is whole, as long as nobody asks for its data.
    const bool only_meta = source->end == ctx->data_offset && (!params.ctx || params.no_alloc);
    size_t data_size = 0;
    return check_layout(parser, only_meta ? UINT64_MAX : bytes_left(parser), &data_size) &&
           (!params.ctx || make_tensors(parser, params, data_size));
}

struct gguf_context *lt_gguf_read(struct lt_gguf_source *source, struct gguf_init_params params) {
    if (params.ctx) {
        *params.ctx = NULL;
    }
    struct gguf_context *ctx = gguf_init_empty();
    struct parser *parser = ctx ? lt_alloc(1, sizeof *parser) : NULL;
    if (parser) {
        parser->source = source;
        parser->ctx = ctx;
    }
    if (!parser || !read_all(parser, params)) {
        gguf_free(ctx);
        ctx = NULL;
        if (params.ctx) {
            ggml_free(*params.ctx);
            *params.ctx = NULL;
        }
    }
    lt_free(parser);
    return ctx;
}
