// Reading a file, from wherever its bytes come.
#pragma once

#include "gguf/context.h"

struct lt_gguf_source {
    const char *name; // for messages
    gguf_reader_callback_t read;
    void *data;
    size_t max_chunk;
    uint64_t position;
    uint64_t end;
};

// Leaves `position` after the last byte that it read, or at the tensor data when it read none of that.
struct gguf_context *lt_gguf_read(struct lt_gguf_source *source, struct gguf_init_params params);
