// Products of quantized weights with activations rounded to bytes.
//
// Each lane of a vector works on one row of weights, so a block's fields are read for many rows at once and no sum
// crosses lanes. The depth is cut into chunks of LT_QUANT_CHUNK elements; the last may be shorter.
#pragma once

#include "cpu/dispatch.h"
#include "quant/quant.h"

#define LT_QUANT_CHUNK LT_MAX_BLOCK
#define LT_RUN 32

// LT_RUN activations of one column, each near byte * scale.
struct lt_byte_run {
    int8_t bytes[LT_RUN];
    float scale;
    // For each group of weights that the run meets: what their offset multiplies, or what takes out their zero.
    union {
        float sum;
        int32_t bias;
    } groups[2];
};

// Arrays of these hold all columns of one chunk before those of the next.
struct lt_byte_chunk {
    struct lt_byte_run runs[LT_QUANT_CHUNK / LT_RUN];
};

// `lanes` rows of weights, from the first block to be used.
struct lt_quant_rows {
    enum ggml_type type;
    const char *data;
    int64_t stride;
    int64_t depth;
    const char *upcoming; // as many bytes as the rows have are prefetched from here
};

struct lt_quant_kernels {
    int lanes;
    int panel_vectors; // a panel is one chunk of this many times `lanes` rows
    size_t panel_bytes;
    void (*round_chunk)(const struct lt_layout *layout, const float *values, int64_t depth, struct lt_byte_chunk *to);
    // Sets `lanes` sums, over any depth, for the only column there is.
    void (*stream)(const struct lt_quant_rows *rows, const struct lt_byte_chunk *column, float *sums);
    // Fills one of the panel's vectors of rows.
    void (*unpack)(const struct lt_quant_rows *rows, void *panel, int vector);
    // Adds the panel's product with each column to that column's run of sums.
    void (*multiply)(const struct lt_layout *layout, const void *panel, int64_t depth,
                     const struct lt_byte_chunk *columns, int64_t n_columns, float *sums);
};

LT_DECLARE_KERNELS(lt_quant_kernels);
