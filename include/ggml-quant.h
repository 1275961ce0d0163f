// Quantizing weights. Include ggml.h.
#pragma once

#include "ggml.h"

#ifdef __cplusplus
extern "C" {
#endif

// Converts `nrows` rows of `n_per_row` floats to F32, F16, BF16, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0 or Q2_K to Q6_K. Both
// arrays are entered `start` elements in, at the beginning of a row. `imatrix` is NULL, or weighs the squared error of
// each of a row's elements. Returns the bytes written, or 0 on failure. Threads may convert separate rows at once.
GGML_API size_t ggml_quantize_chunk(enum ggml_type type, const float *src, void *dst, int64_t start, int64_t nrows,
                                    int64_t n_per_row, const float *imatrix);
// No type above needs an importance matrix, or tables to be set up and freed.
GGML_API bool ggml_quantize_requires_imatrix(enum ggml_type type);
GGML_API void ggml_quantize_init(enum ggml_type type);
GGML_API void ggml_quantize_free(void);

#ifdef __cplusplus
}
#endif
