// The ways to run a MATMUL step. Each returns false when memory runs out.
#pragma once

#include "cpu/cpu.h"
#include "cpu/kernels/block.h"

// `side` is the source, 0 or 1, whose rows are packed into panels. They run along that axis of dst.
bool lt_matmul_tiled(struct lt_cpu *cpu, const struct lt_step *step, int side);
// `side` is the source that is streamed. Its rows are contiguous, and the other has few.
bool lt_matmul_thin(struct lt_cpu *cpu, const struct lt_step *step, int side);

// For small items, or short sums.
struct lt_short_plan {
    int side; // the source whose rows lie side by side in dst
    enum { LT_SHORT_DOTS, LT_SHORT_PAIRS, LT_SHORT_TILES } method;
    int tile_shift;
    double cost; // in cycles for an item; infinite where no method applies
};

struct lt_short_plan lt_matmul_plan_short(const struct lt_step *step);
bool lt_matmul_short(struct lt_cpu *cpu, const struct lt_step *step, const struct lt_short_plan *plan);
// The cycles to pack an item's panels, and to multiply them with that many rows.
double lt_matmul_tile_cost(const struct lt_view *panels, int64_t rows);

// For a quantized src[0]; rounds src[1] to bytes. Returns the kernel, or NULL.
struct lt_kernel *lt_matmul_quantized(struct lt_cpu *cpu, const struct lt_step *step);

static inline int64_t lt_matmul_batches(const struct lt_step *step) {
    return step->dst.ne[2] * step->dst.ne[3];
}

// The matrix of a source that one batch item uses, as rows that run along the depth.
static inline struct lt_block lt_matmul_factor(const struct lt_step *step, int side, int64_t batch) {
    const struct lt_view *view = &step->src[side];
    const int64_t *ne = step->dst.ne;
    const int64_t index[] = {0, 0, batch % ne[2] * view->ne[2] / ne[2], batch / ne[2] * view->ne[3] / ne[3]};
    return lt_block_of_view(view, index, 1, 0);
}
// Many matrices of at most LT_SMALL_SIDE each way, with as many first factors as second ones along axis 2.
#define LT_SMALL_SIDE 32
bool lt_matmul_small(struct lt_cpu *cpu, const struct lt_step *step);

// Whether a factor's terms would each cost a line, and often of the same few sets of the cache.
static inline bool lt_lies_far_apart(const struct lt_view *factor) {
    return factor->nb[0] > 4 * (int64_t)LT_CACHE_LINE && factor->ne[0] > 16;
}
