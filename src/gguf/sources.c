// Where a file's bytes can come from.
#include <errno.h>

#include "base/error.h"
#include "base/file.h"
#include "gguf/reader.h"

// No offset computed from one below this overflows.
#define LARGEST_FILE ((uint64_t)1 << 62)

static struct gguf_context *unreadable(const char *name, const char *cause, struct gguf_init_params params) {
    lt_error("cannot read %s: %s", name, cause);
    if (params.ctx) {
        *params.ctx = NULL;
    }
    return NULL;
}

struct stream {
    FILE *file;
    uint64_t position;
};

static size_t read_stream(void *userdata, void *output, uint64_t offset, size_t size) {
    struct stream *stream = userdata;
    if (offset != stream->position && !lt_file_seek(stream->file, offset)) {
        return 0;
    }
    const size_t got = fread(output, 1, size, stream->file);
    stream->position = offset + got;
    return got;
}

static struct gguf_context *read_file(FILE *file, const char *name, struct gguf_init_params params) {
    struct stream stream = {.file = file};
    struct lt_gguf_source source = {.name = name, .read = read_stream, .data = &stream, .max_chunk = SIZE_MAX};
    if (!file || !lt_file_extent(file, &source.position, &source.end) || (ungetc(getc(file), file), ferror(file))) {
        return unreadable(name, strerror(errno), params);
    }
    stream.position = source.position;
    struct gguf_context *ctx = lt_gguf_read(&source, params);
    lt_file_seek(file, source.position);
    return ctx;
}

struct gguf_context *gguf_init_from_file_ptr(FILE *file, struct gguf_init_params params) {
    return file ? read_file(file, "the GGUF stream", params) : unreadable("the GGUF stream", "it is NULL", params);
}

struct gguf_context *gguf_init_from_file(const char *fname, struct gguf_init_params params) {
    if (!fname) {
        return unreadable("a GGUF file", "its name is NULL", params);
    }
    FILE *file = ggml_fopen(fname, "rb");
    struct gguf_context *ctx = read_file(file, fname, params);
    if (file) {
        fclose(file);
    }
    return ctx;
}

struct gguf_context *gguf_init_from_callback(gguf_reader_callback_t callback, void *userdata, size_t max_chunk_read,
                                             uint64_t max_expected_size, struct gguf_init_params params) {
    struct lt_gguf_source source = {.name = "the GGUF data",
                                    .read = callback,
                                    .data = userdata,
                                    .max_chunk = max_chunk_read ? max_chunk_read : SIZE_MAX,
                                    .end = max_expected_size < LARGEST_FILE ? max_expected_size : LARGEST_FILE};
    return callback ? lt_gguf_read(&source, params) : unreadable(source.name, "it is NULL", params);
}

static size_t read_memory(void *userdata, void *output, uint64_t offset, size_t size) {
    memcpy(output, *(const char **)userdata + offset, size);
    return size;
}

struct gguf_context *gguf_init_from_buffer(const void *data, size_t size, struct gguf_init_params params) {
    return gguf_init_from_callback(data ? read_memory : NULL, (void *)&data, 0, size, params);
}
