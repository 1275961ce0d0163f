// Messages. Safe from any thread.
#pragma once

#include "ggml.h"

#define LT_MESSAGE_SIZE 1024

// Logs one line; the newline is added.
GGML_ATTRIBUTE_FORMAT(2, 3) void lt_log(enum ggml_log_level level, const char *format, ...);
// Logs an error and keeps it as this thread's lathe_last_error(), which may be among the arguments.
GGML_ATTRIBUTE_FORMAT(1, 2) void lt_error(const char *format, ...);
// The same as an expression that is false: `return lt_fail(...)`.
#define lt_fail(...) (lt_error(__VA_ARGS__), false)
