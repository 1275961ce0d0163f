// A device for tests of allocators and transfers: it computes as the CPU does, but its memory counts as foreign.
#pragma once

#include "run/backend.h"

struct test_remote {
    struct ggml_backend_device device;
    struct ggml_backend_buffer_type memory;
    struct lt_device_methods methods;
    enum lt_step_kind lacks; // LT_STEP_KIND_COUNT for nothing
    int uploads, downloads, runs;
};

// Fills in the device, whose buffers hold at most `max_size` bytes, and opens it.
ggml_backend_t test_open_remote(struct test_remote *remote, size_t max_size);
