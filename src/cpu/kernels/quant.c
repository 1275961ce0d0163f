#include "cpu/kernels/quant.h"

#include "cpu/kernels/quant_block.h"
#include "cpu/simd/tree.h"

// A tile's integer sums fill the registers; its float sums stay in the first-level cache.
#if defined(LT_COMPILE_AVX512)
#define VECTORS 4
#define COLUMNS 6
#elif defined(LT_COMPILE_NEON)
#define VECTORS 4
#define COLUMNS 4
#else
#define VECTORS 2
#define COLUMNS 4
#endif
#define PANEL_ROWS ((int64_t)VECTORS * LT_LANES)

struct panel {
    vi codes[LT_QUANT_CHUNK / 4][VECTORS];
    vf scales[LT_MAX_GROUPS][VECTORS];
    vf offsets[LT_MAX_GROUPS][VECTORS];
};

LT_INLINE enum vi_range range_of(const struct lt_layout *layout) {
    if (!VI_USES_RANGE) {
        return VI_FULL;
    }
    const int top = lt_top_code(layout);
    return top * 127 * layout->group / 2 <= INT16_MAX ? VI_TINY : top < 128 ? VI_SMALL : VI_FULL;
}

enum { HALF = LT_RUN / 2, HALVES = LT_QUANT_CHUNK / HALF };

// The greatest magnitude or the sum of each half of a run. Those past the last repeat it.
LT_INLINE void fold_halves(bool maximum, const float *values, int64_t n_halves, float folded[HALVES]) {
    LT_UNROLL
    for (int64_t first = 0; first < HALVES; first += LT_LANES) {
        vf rows[LT_LANES] = {0};
        LT_UNROLL
        for (int64_t i = 0; i < (int64_t)LT_LANES * (HALF / LT_LANES); i++) {
            const int64_t row = i / (HALF / LT_LANES);
            const vf value =
                v_load(values + lt_min(first + row, n_halves - 1) * HALF + i % (HALF / LT_LANES) * LT_LANES);
            const vf term = maximum ? v_nan_first(v_abs(value)) : value;
            rows[row] = i % (HALF / LT_LANES) == 0 ? term : v_combine(maximum, rows[row], term);
        }
        v_store(folded + first, v_combine_tree(maximum, rows, LT_LANES));
    }
}

// A run with a NaN or an infinity gets NaN as its scale.
LT_INLINE void round_runs(const struct lt_layout *layout, const float *restrict values, int64_t n_runs,
                          struct lt_byte_run *restrict runs) {
    const float rounder = 0x1.8p23F; // adding it leaves the nearest integer in the low bits
    _Alignas(LT_CACHE_LINE) float folded[HALVES], whole[LT_QUANT_CHUNK];
    fold_halves(true, values, 2 * n_runs, folded);
    for (int64_t r = 0; r < n_runs; r++, values += LT_RUN) {
        const float limit = folded[2 * r] > folded[2 * r + 1] ? folded[2 * r] : folded[2 * r + 1];
        const float boost = limit < 0x1p-100F ? 0x1p64F : 1; // or the reciprocal would overflow
        const float inverse = limit > 0 ? 127 / (limit * boost) : 0;
        runs[r].scale = limit * (1.0F / 127) + (limit - limit);
        LT_UNROLL
        for (int64_t k = 0; k < LT_RUN; k += LT_LANES) {
            const vf shifted = v_load(values + k) * boost * inverse + rounder;
            v_store_low_bytes(runs[r].bytes + k, v_bits(shifted));
            v_store(whole + r * LT_RUN + k, shifted - rounder);
        }
    }
    fold_halves(false, whole, 2 * n_runs, folded);
    for (int64_t r = 0; r < n_runs; r++) {
        const float sums[] = {folded[2 * r] + (layout->group == LT_RUN ? folded[2 * r + 1] : 0), folded[2 * r + 1]};
        for (int g = 0; g < 2; g++) {
            if (layout->offset_at != LT_NO_OFFSET) {
                runs[r].groups[g].sum = sums[g] * runs[r].scale;
            } else {
                const int32_t sum = (lt_float_bits(sums[g] + rounder) & 0x7fffff) - (1 << 22);
                runs[r].groups[g].bias = VI_CENTRES_FULL && layout->zero == 128 ? 0 : -layout->zero * sum;
            }
        }
    }
}

static void round_chunk(const struct lt_layout *layout, const float *values, int64_t depth, struct lt_byte_chunk *to) {
    if (depth == LT_QUANT_CHUNK) {
        round_runs(layout, values, LT_QUANT_CHUNK / LT_RUN, to->runs);
    } else {
        round_runs(layout, values, depth / LT_RUN, to->runs);
    }
}

// One group's share of a block's prefetches. All at once, they would wait for each other and hold up the arithmetic.
LT_INLINE void prefetch_share(const struct lt_layout layout, const struct lt_quant_rows *rows, int64_t index, int g) {
    const int64_t bytes = (int64_t)layout.bytes * LT_LANES;
    const int64_t lines = lt_div_up(bytes, LT_CACHE_LINE);
    const int n_groups = layout.elements / layout.group;
    LT_UNROLL
    for (int64_t line = g * lines / n_groups; line < (g + 1) * lines / n_groups; line++) {
        __builtin_prefetch(rows->upcoming + index * bytes + line * LT_CACHE_LINE);
    }
}

LT_INLINE vi dot_of_group(const struct lt_layout layout, const struct block_words *block,
                          const struct lt_byte_run *runs, int g) {
    const enum vi_range range = range_of(&layout);
    vi dot = {0};
    LT_UNROLL
    for (int k = g * layout.group; k < (g + 1) * layout.group; k += 4) {
        const vi codes = lt_code_quad(layout, block, k);
        const int8_t *bytes = &runs[k / LT_RUN].bytes[k % LT_RUN];
        // Large blocks are short of instruction slots, and small ones of time to wait for the load.
        dot = layout.elements > LT_RUN ? vi_dot_with(dot, codes, bytes, range)
                                       : vi_dot(dot, codes, vi_broadcast(bytes), range);
    }
    return vi_dot_total(dot, range);
}

LT_INLINE void stream_as(const struct lt_layout layout, const struct lt_quant_rows rows,
                         const struct lt_byte_chunk *column, float *sums) {
    const bool has_offset = layout.offset_at != LT_NO_OFFSET;
    const int groups_per_run = LT_RUN / layout.group;
    const struct lt_byte_run *runs = (const struct lt_byte_run *)column;
    vf sum = v_set(0);
    for (int64_t index = 0; index < rows.depth / layout.elements; index++, runs += layout.elements / LT_RUN) {
        struct block_words block;
        load_block(layout, rows.data + index * layout.bytes, rows.stride, &block);
        const vf factor = lt_block_factor(layout, &block, layout.scale_at);
        LT_UNROLL
        for (int r = 0; r < layout.elements / LT_RUN; r++) {
            vi weighted = {0}; // a run's groups are summed as integers
            LT_UNROLL
            for (int part = 0; part < groups_per_run; part++) {
                const int g = r * groups_per_run + part;
                prefetch_share(layout, &rows, index, g);
                vi dot = dot_of_group(layout, &block, runs, g);
                if (has_offset) {
                    sum = v_fma(lt_group_offset(layout, &block, g), v_set(runs[r].groups[part].sum), sum);
                } else {
                    dot += vi_broadcast(&runs[r].groups[part].bias);
                }
                weighted += layout.group_coding == LT_GROUPS_NONE ? dot : dot * lt_group_multiple(layout, &block, g);
            }
            sum = v_fma(vi_real(weighted), factor * runs[r].scale, sum);
        }
    }
    v_store(sums, sum);
}

LT_INLINE void unpack_as(const struct lt_layout layout, const struct lt_quant_rows rows, struct panel *panel, int v) {
    const int n_groups = layout.elements / layout.group;
    for (int64_t index = 0; index < rows.depth / layout.elements; index++) {
        struct block_words block;
        load_block(layout, rows.data + index * layout.bytes, rows.stride, &block);
        LT_UNROLL
        for (int g = 0; g < n_groups; g++) {
            prefetch_share(layout, &rows, index, g);
            LT_UNROLL
            for (int k = g * layout.group; k < (g + 1) * layout.group; k += 4) {
                panel->codes[index * (layout.elements / 4) + k / 4][v] = lt_code_quad(layout, &block, k);
            }
            panel->scales[index * n_groups + g][v] = lt_group_scale(layout, &block, g);
            if (layout.offset_at != LT_NO_OFFSET) {
                panel->offsets[index * n_groups + g][v] = lt_group_offset(layout, &block, g);
            }
        }
    }
}

#define STREAM_CASE(TYPE, code, ...)                                     \
    case code:                                                           \
        stream_as((struct lt_layout){__VA_ARGS__}, *rows, column, sums); \
        break;
static void stream(const struct lt_quant_rows *rows, const struct lt_byte_chunk *column, float *sums) {
    switch ((int)rows->type) { LT_LAYOUTS(STREAM_CASE) }
}

#define UNPACK_CASE(TYPE, code, ...)                                      \
    case code:                                                            \
        unpack_as((struct lt_layout){__VA_ARGS__}, *rows, panel, vector); \
        break;
static void unpack(const struct lt_quant_rows *rows, void *panel, int vector) {
    switch ((int)rows->type) { LT_LAYOUTS(UNPACK_CASE) }
}

struct tile {
    const struct panel *panel;
    const struct lt_byte_chunk *columns;
    float *sums;
    int group, depth;
    bool has_offset;
};

// Adds one group's share to `sum`, given the dot product of its codes with that part of the run.
LT_INLINE vf add_group(bool has_offset, vf sum, vi dot, vf scale, vf offset, const struct lt_byte_run *run, int part) {
    if (has_offset) {
        sum = v_fma(offset, v_set(run->groups[part].sum), sum);
    } else {
        dot += vi_broadcast(&run->groups[part].bias);
    }
    return v_fma(vi_real(dot), scale * run->scale, sum);
}

LT_INLINE void add_tile_group(const struct tile *tile, bool has_offset, enum vi_range range, int n_columns,
                              vi dots[COLUMNS][VECTORS], int g, int first) {
    LT_UNROLL
    for (int c = 0; c < n_columns; c++) {
        LT_UNROLL
        for (int64_t v = 0; v < VECTORS; v++) {
            float *sum = tile->sums + c * PANEL_ROWS + v * LT_LANES;
            v_store(sum,
                    add_group(has_offset, v_load(sum), vi_dot_total(dots[c][v], range), tile->panel->scales[g][v],
                              tile->panel->offsets[g][v], &tile->columns[c].runs[first / LT_RUN], first % LT_RUN != 0));
        }
    }
}

LT_INLINE void multiply_tile(const struct tile tile, enum vi_range range, int n_columns) {
    for (int first = 0, g = 0; first < tile.depth; first += tile.group, g++) {
        vi dots[COLUMNS][VECTORS] = {0};
        const char *bytes = (const char *)&tile.columns->runs[first / LT_RUN].bytes[first % LT_RUN];
        const vi(*codes)[VECTORS] = &tile.panel->codes[first / 4];
        const char *end = bytes + tile.group;
#pragma GCC unroll 1
        do {
            LT_UNROLL
            for (int c = 0; c < n_columns; c++) {
                const vi quad = vi_broadcast(bytes + c * sizeof(struct lt_byte_chunk));
                LT_UNROLL
                for (int v = 0; v < VECTORS; v++) {
                    dots[c][v] = vi_dot(dots[c][v], (*codes)[v], quad, range);
                }
            }
            codes++;
            bytes += 4;
        } while (bytes < end);
        if (tile.has_offset) {
            add_tile_group(&tile, true, range, n_columns, dots, g, first);
        } else {
            add_tile_group(&tile, false, range, n_columns, dots, g, first);
        }
    }
}

LT_INLINE void multiply_columns(struct tile tile, enum vi_range range, int64_t n_columns) {
    while (n_columns > 0) {
        // The last two tiles share their columns evenly.
        const int64_t count = n_columns >= 2L * COLUMNS ? COLUMNS : n_columns > COLUMNS ? n_columns / 2 : n_columns;
        LT_UNROLL
        for (int constant = 1; constant <= COLUMNS; constant++) {
            if (constant == count) {
                multiply_tile(tile, range, constant);
            }
        }
        tile.columns += count;
        tile.sums += count * PANEL_ROWS;
        n_columns -= count;
    }
}

static void multiply(const struct lt_layout *layout, const void *panel, int64_t depth,
                     const struct lt_byte_chunk *columns, int64_t n_columns, float *sums) {
    const struct tile tile = {panel, columns, sums, layout->group, (int)depth, layout->offset_at != LT_NO_OFFSET};
    if (range_of(layout) == VI_TINY) {
        multiply_columns(tile, VI_TINY, n_columns);
    } else if (range_of(layout) == VI_SMALL) {
        multiply_columns(tile, VI_SMALL, n_columns);
    } else {
        multiply_columns(tile, VI_FULL, n_columns);
    }
}

const struct lt_quant_kernels LT_FOR_ISA(lt_quant_kernels) = {
    LT_LANES, VECTORS, sizeof(struct panel), round_chunk, stream, unpack, multiply,
};
