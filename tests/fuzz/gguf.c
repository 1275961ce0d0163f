// Whatever the GGUF reader accepts must be written and read back as the same metadata.
#include <stdlib.h>
#include <string.h>

#include "gguf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore(enum ggml_log_level level, const char *text, void *user_data) {
    (void)level;
    (void)text;
    (void)user_data;
}

static char *metadata_of(const struct gguf_context *file) {
    char *bytes = malloc(gguf_get_meta_size(file));
    gguf_get_meta_data(file, bytes);
    return bytes;
}

static void check_round_trip(const struct gguf_context *file) {
    const size_t size = gguf_get_meta_size(file);
    char *written = metadata_of(file);
    struct gguf_context *again = gguf_init_from_buffer(written, size, (struct gguf_init_params){0});
    GGML_ASSERT(again && gguf_get_meta_size(again) == size);
    char *rewritten = metadata_of(again);
    GGML_ASSERT(memcmp(written, rewritten, size) == 0);
    free(written);
    free(rewritten);
    gguf_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ggml_log_set(ignore, NULL);
    struct ggml_context *tensors = NULL;
    struct gguf_context *file = gguf_init_from_buffer(data, size, (struct gguf_init_params){size % 2, &tensors});
    GGML_ASSERT(!file == !tensors);
    if (file && gguf_get_alignment(file) <= 4096) {
        check_round_trip(file);
    }
    gguf_free(file);
    ggml_free(tensors);
    return 0;
}
