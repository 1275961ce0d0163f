// The host's inner loops for graphs and eigenvectors.
#pragma once

#include "cpu/dispatch.h"
#include "umap/device.h"

struct lt_graph_kernels {
    // Of the largest absolute value. Those of NaN are above those of infinity.
    int32_t (*largest_bits)(const float *values, int64_t count);
    void (*widen)(double *to, const float *from, int64_t count, double factor);
    // For keys that are not negative.
    void (*sort)(lt_key *keys, int32_t count);
    // strengths = exp(-max(0, distances - radius) / width), with the width, at least `least_width`, at which those
    // after the first add up to `total`. The distances rise.
    void (*smooth)(const float *distances, int32_t count, float radius, float least_width, float total,
                   float *strengths);
    // product = transposed a * b, for blocks as in lt_filter_args.
    void (*gram)(const float *a, const float *b, int64_t rows, int64_t width, double *product);
    // block = block * matrix
    void (*rotate)(float *block, int64_t rows, int64_t width, const double *matrix);
    void (*filter)(const struct lt_filter_args *args, int64_t begin, int64_t end);
};

LT_DECLARE_KERNELS(lt_graph_kernels);
