// For C++: owning pointers that free the library's objects.
#pragma once

#ifndef __cplusplus
#error "ggml-cpp.h needs C++"
#endif

#include <memory>

#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml.h"
#include "gguf.h"

// Defines object_deleter and object_ptr.
// NOLINTBEGIN(bugprone-macro-parentheses): `object` is a type
#define LATHE_OWNING_POINTER(object, free_function) \
    struct object##_deleter {                       \
        void operator()(object *pointer) const {    \
            free_function(pointer);                 \
        }                                           \
    };                                              \
    using object##_ptr = std::unique_ptr<object, object##_deleter>
// NOLINTEND(bugprone-macro-parentheses)

LATHE_OWNING_POINTER(ggml_context, ggml_free);
LATHE_OWNING_POINTER(gguf_context, gguf_free);
LATHE_OWNING_POINTER(ggml_gallocr, ggml_gallocr_free);
LATHE_OWNING_POINTER(ggml_backend, ggml_backend_free);
LATHE_OWNING_POINTER(ggml_backend_buffer, ggml_backend_buffer_free);
LATHE_OWNING_POINTER(ggml_backend_sched, ggml_backend_sched_free);

#undef LATHE_OWNING_POINTER
