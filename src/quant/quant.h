// Rows of the quantized types, to and from floats. Counts are whole blocks, and blocks need no alignment.
#pragma once

#include "base/common.h"
#include "ggml.h"
#include "quant/layouts.h"

#define LT_MAX_BLOCK 256
#define LT_MAX_GROUP 32
#define LT_MAX_GROUPS 16

// NULL for a type that is not quantized, or that Lathe cannot decode.
const struct lt_layout *lt_layout_of(enum ggml_type type);

static inline int lt_top_code(const struct lt_layout *layout) {
    return (1 << (layout->low_bits + layout->high_bits)) - 1;
}

// lt_decode_Q4_0, lt_encode_Q4_0 and so on, for the table of types. They serve copies while a graph runs, so a block
// of one group is only rounded.
#define LT_DECLARE_CODEC(TYPE, ...)                                                      \
    void lt_decode_##TYPE(const void *restrict from, float *restrict to, int64_t count); \
    void lt_encode_##TYPE(const float *restrict from, void *restrict to, int64_t count);
LT_LAYOUTS(LT_DECLARE_CODEC)

// Lowers the squared error, each element's weighted by its `importance`. Where that is NULL, a block of one group gets
// one least-squares step in place of a search, which would take four times as long to gain 4 to 8 per cent.
void lt_encode(enum ggml_type type, const float *from, const float *importance, void *to, int64_t count);
