#include "umap/kernels/graph.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "cpu/simd/simd.h"
#include "math/functions.h"

#define RANK_SORT_LIMIT 64
#define RANK_SORT_UNIT 8
#define MAX_SPLITS 40
#define NEWTON_STEPS 64
#define SUM_TOLERANCE 2e-6F

typedef float block_floats __attribute__((vector_size(LT_BLOCK_UNIT * sizeof(float)), aligned(sizeof(float))));
typedef double block_doubles __attribute__((vector_size(LT_BLOCK_UNIT * sizeof(double)), aligned(sizeof(double))));

static int32_t largest_bits(const float *values, int64_t count) {
    int32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        const int32_t bits = lt_float_bits(values[i]) & INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    return largest;
}

static void widen(double *to, const float *from, int64_t count, double factor) {
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i] * factor;
    }
}

static int compare_keys(const void *a, const void *b) {
    return (*(const lt_key *)a > *(const lt_key *)b) - (*(const lt_key *)a < *(const lt_key *)b);
}

// A short list is sorted without branches: each key goes to the count of those below it.
static void rank_sort(lt_key *keys, int32_t count) {
    lt_key copy[RANK_SORT_LIMIT + RANK_SORT_UNIT];
    for (int32_t i = 0; i < count; i++) {
        copy[i] = keys[i];
        keys[i] = -1;
    }
    memset(copy + count, 0, RANK_SORT_UNIT * sizeof *copy);
    for (int32_t first = 0; first < count; first += RANK_SORT_UNIT) {
        int64_t ranks[RANK_SORT_UNIT] = {0};
        for (int32_t other = 0; other < count; other++) {
            LT_AS_VECTOR
            for (int i = 0; i < RANK_SORT_UNIT; i++) {
                ranks[i] += copy[other] < copy[first + i];
            }
        }
        for (int i = 0; i < RANK_SORT_UNIT && first + i < count; i++) {
            keys[ranks[i]] = copy[first + i];
        }
    }
    for (int32_t i = 1; i < count; i++) { // equal keys leave gaps
        if (keys[i] < 0) {
            keys[i] = keys[i - 1];
        }
    }
}

// Quicksort without branches, down to short lists. Keys that will not split, such as equal ones, go to qsort.
static void sort_within(lt_key *keys, int32_t count, int splits) { // NOLINT(misc-no-recursion)
    for (; count > RANK_SORT_LIMIT && splits > 0; splits--) {
        const lt_key ends[2] = {keys[count / 4], keys[count - count / 4]};
        const lt_key pivot = lt_clamp(keys[count / 2], lt_min(ends[0], ends[1]), lt_max(ends[0], ends[1]));
        int32_t below = 0;
        for (int32_t i = 0; i < count; i++) {
            const lt_key key = keys[i];
            keys[i] = keys[below];
            keys[below] = key;
            below += key < pivot;
        }
        sort_within(keys, below, splits - 1);
        keys += below;
        count -= below;
    }
    if (count > RANK_SORT_LIMIT) {
        qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    } else {
        rank_sort(keys, count);
    }
}

static void sort(lt_key *keys, int32_t count) {
    sort_within(keys, count, MAX_SPLITS);
}

LT_INLINE vf load_gaps(const float *distances, int64_t count, float radius, float span) {
    return v_max(v_load_as(GGML_TYPE_F32, distances, count) - radius, v_set(0)) / span;
}

// The logarithm of the sum is convex in 1 / width, so Newton's method climbs from 0 to the root and never past it.
static void smooth(const float *distances, int32_t count, float radius, float least_width, float total,
                   float *strengths) {
    const float span = fmaxf(distances[count - 1] - radius, FLT_MIN);
    const float steepest = fminf(span / fmaxf(least_width, FLT_MIN), FLT_MAX);
    float steepness = 0;
    for (int step = 0; step < NEWTON_STEPS && steepness < steepest; step++) {
        vf sums = v_set(0);
        vf slopes = v_set(0);
        for (int32_t i = 1; i < count; i += LT_LANES) {
            const vf gaps = load_gaps(distances + i, count - i, radius, span);
            const vf terms = v_select(v_less(v_iota(), v_set((float)(count - i))), v_exp(gaps * -steepness), v_set(0));
            sums += terms;
            slopes += terms * gaps;
        }
        const float sum = v_reduce_sum(sums);
        if (sum <= total * (1 + SUM_TOLERANCE)) {
            break;
        }
        steepness = fminf(steepest, steepness + logf(sum / total) * sum / fmaxf(v_reduce_sum(slopes), FLT_MIN));
    }
    for (int32_t i = 0; i < count; i += LT_LANES) {
        const vf gaps = load_gaps(distances + i, count - i, radius, span);
        v_store_as(GGML_TYPE_F32, strengths + i, v_exp(gaps * -steepness), count - i);
    }
}

static void gram(const float *a, const float *b, int64_t rows, int64_t width, double *product) {
    for (int64_t top = 0; top < width; top += LT_BLOCK_UNIT) {
        for (int64_t left = 0; left < width; left += LT_BLOCK_UNIT) {
            block_doubles sums[LT_BLOCK_UNIT] = {{0}};
            for (int64_t at = 0; at < rows * width; at += width) {
                const block_doubles across =
                    __builtin_convertvector(*(const block_floats *)(b + at + left), block_doubles);
                LT_UNROLL
                for (int i = 0; i < LT_BLOCK_UNIT; i++) {
                    sums[i] += across * (double)a[at + top + i];
                }
            }
            for (int i = 0; i < LT_BLOCK_UNIT; i++) {
                *(block_doubles *)(product + (top + i) * width + left) = sums[i];
            }
        }
    }
}

static void rotate(float *block, int64_t rows, int64_t width, const double *matrix) {
    double row[2 * LATHE_MAX_COMPONENTS];
    for (float *at = block; at < block + rows * width; at += width) {
        widen(row, at, width, 1);
        for (int64_t left = 0; left < width; left += LT_BLOCK_UNIT) {
            block_doubles sum = {0};
            for (int64_t i = 0; i < width; i++) {
                sum += *(const block_doubles *)(matrix + i * width + left) * row[i];
            }
            *(block_floats *)(at + left) = __builtin_convertvector(sum, block_floats);
        }
    }
}

LT_INLINE void filter_rows(const struct lt_filter_args args, int64_t width, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row++) {
        for (int64_t left = 0; left < width; left += LT_BLOCK_UNIT) {
            const float *current = args.current + left;
            block_floats sums[LT_EDGE_UNIT] = {{0}};
            for (int64_t at = args.offsets[row]; at < args.offsets[row + 1]; at += LT_EDGE_UNIT) {
                LT_UNROLL
                for (int i = 0; i < LT_EDGE_UNIT; i++) {
                    sums[i] += *(const block_floats *)(current + args.columns[at + i] * width) * args.values[at + i];
                }
            }
            block_floats *previous = (block_floats *)(args.previous + row * width + left);
            const block_floats sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])) * args.scale +
                                     *(const block_floats *)(current + row * width) * args.shift;
            *previous = args.carry != 0 ? sum - *previous * args.carry : sum;
        }
    }
}

static void filter(const struct lt_filter_args *args, int64_t begin, int64_t end) {
    if (args->width == LT_BLOCK_UNIT) {
        filter_rows(*args, LT_BLOCK_UNIT, begin, end);
    } else {
        filter_rows(*args, args->width, begin, end);
    }
}

const struct lt_graph_kernels LT_FOR_ISA(lt_graph_kernels) = {largest_bits, widen, sort, smooth, gram, rotate, filter};
