// R's numbers to and from packed elements in host memory, on the session's threads.
#pragma once

#include "call.h"

bool is_integer_type(enum ggml_type type);
// Converts `count` values from `first` on. Returns whether all of them are finite in single precision.
bool encode(enum ggml_type type, SEXP values, int64_t first, int64_t count, void *packed);
void decode(enum ggml_type type, const void *packed, double *numbers, int64_t count);
// A vector that is about to be filled.
SEXP new_reals(int64_t count);

// Raises an error unless the value is an integer, double or logical vector.
void require_numbers(SEXP value, const char *name);

enum finiteness { ALLOW_MISSING = 1, ALLOW_INFINITE = 2 };
// Raises an error that gives the place of the first value that is not allowed, or that overflows single precision.
void refuse_unfit(SEXP values, const char *name, enum finiteness allowed);
