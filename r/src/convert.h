// Values between R's vectors and tensors of any type, layout and device.
#pragma once

#include "numbers.h"

// Writes a numeric or logical vector over the elements from `first` on, which count in axis order. Returns
// whether all are finite in single precision.
bool write_elements(struct ggml_tensor *tensor, SEXP values, int64_t first);
// Gives integers for I8, I16 and I32, and doubles for the other types.
SEXP read_elements(const struct ggml_tensor *tensor, int64_t first, int64_t count);
// The element that starts at a byte offset.
int64_t element_at(const struct ggml_tensor *tensor, int64_t offset);
