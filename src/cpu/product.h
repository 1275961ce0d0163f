// The one loop nest of wide products and direct convolutions.
//
// The result is cut into blocks of rows and of lanes, and the depth into chunks. A task takes one block through its
// chunks, with the sums in its own cache. The order of additions follows from the shape alone, so the bits do not
// depend on the blocks or the threads.
#pragma once

#include "cpu/cpu.h"
#include "cpu/kernels/gemm.h"

// Chunks are about this deep at most, which also bounds the rounding error of a sum.
#define LT_CHUNK_DEPTH 256
// The last chunk goes in strips of about this many rows, which are finished while they are in the first-level cache.
#define LT_STRIP_ROWS 48

struct lt_product_shape {
    int64_t batches, rows, lanes, depth; // a block of rows lies within one batch item
};

struct lt_product_blocks {
    int n_threads;
    int64_t rows;        // the most in one block
    int64_t lane_blocks; // of whole panels, as evenly as they go
    int64_t slices;      // parts of the depth that are summed apart, where the result alone is too small to share
};

struct lt_product_blocks lt_product_blocks(const struct lt_cpu *cpu, const struct lt_product_shape *shape,
                                           int64_t max_rows);

// Callers put this first in a struct of their own, which the callbacks then reach.
struct lt_product {
    struct lt_product_blocks blocks;
    int64_t lanes;
    int64_t row_blocks;
    int64_t chunks, chunk_depth;
    int64_t strip_rows;
    size_t staging_bytes; // for `find_scalars`
    bool streams;         // whether the kernels may store what `find_results` gives past the cache
    bool same_panels;     // for every block of rows
    void (*multiply)(const struct lt_tiles *tiles);
    // If not NULL, takes the place of `multiply`.
    void (*multiply_in_parts)(const struct lt_product *product, const struct lt_tiles *tiles);

    // NULL where `find_scalars` also sets the panels and the lanes.
    void (*pack)(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                 float *panels, int64_t panel_stride);
    // Points `tiles` at panels that need no packing, and says whether it could. May be NULL.
    bool (*find_panels)(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane,
                        struct lt_tiles *tiles);
    // Sets the rows, the depth and where the scalars are. `tiles` is as the call for the chunk before left it, or
    // zeroed.
    void (*find_scalars)(const struct lt_product *product, int64_t row_block, int64_t chunk, void *staging,
                         struct lt_tiles *tiles);
    // Queues what to fetch while a chunk is multiplied. May be NULL.
    void (*prefetch)(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                     struct lt_prefetch *queue);
    // Where the kernels may write a block's sums themselves, and the stride of its rows; or NULL.
    float *(*find_results)(const struct lt_product *product, int64_t row_block, int64_t *stride);
    int64_t (*count_rows)(const struct lt_product *product, int64_t row_block);
    // Takes finished sums to dst.
    void (*finish)(const struct lt_product *product, int64_t row_block, int64_t row, int64_t rows, int64_t lane,
                   int64_t lanes, struct lt_block sums);
};

// False when memory runs out.
bool lt_product_run(struct lt_cpu *cpu, const struct lt_product *product);
