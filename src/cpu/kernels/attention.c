#include "cpu/kernels/attention.h"

#include "cpu/kernels/short_dot.h"
#include "cpu/simd/integer.h"
#include "cpu/simd/loops.h"
#include "math/functions.h"

// A panel has one query in each lane, so that the softmax never crosses lanes.
#define VECTORS 3
#define PANEL ((int64_t)VECTORS * LT_LANES)
#if defined(LT_COMPILE_AVX512) || defined(LT_COMPILE_NEON)
#define ROWS 8
#else
#define ROWS 4
#endif
// A narrow block takes this many queries through the values together.
#define QUERIES 4
#define MOST_VECTORS 8
#define FETCHED_ROWS 16
#define UNIT (LT_LANES > ROWS ? LT_LANES : ROWS)

LT_INLINE vf capped(vf score, float softcap) {
    return v_tanh(score / softcap) * softcap;
}

// Element j of each of LT_LANES rows, for four j.
LT_INLINE void load_columns(const float *rows, int64_t stride, vf columns[4]) {
    vi words[4];
    vi_load_quads((const char *)rows, stride * (int64_t)sizeof(float), words);
    memcpy(columns, words, sizeof words);
}

// products[r] = the sum over i of matrix[r * row_step + i * step] * panel[i]
LT_INLINE void multiply_rows(int vectors, const float *matrix, int64_t row_step, int64_t step, const float *panel,
                             int64_t count, vf products[ROWS][VECTORS]) {
    LT_UNROLL
    for (int i = 0; i < ROWS * VECTORS; i++) {
        products[i / VECTORS][i % VECTORS] = v_set(0);
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i++, matrix += step, panel += PANEL) {
        LT_UNROLL
        for (int r = 0; r < ROWS; r++) {
            const vf factor = v_set(matrix[r * row_step]);
            LT_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                products[r][v] = v_fma(factor, v_load(panel + v * LT_LANES), products[r][v]);
            }
        }
    }
}

// Turns one vector of the panel's scores into weights, and returns the factor for what was summed before.
static vf weigh_lanes(const struct lt_attention_block *block, const struct lt_key_tile *tile, vf (*scores)[VECTORS],
                      int64_t v) {
    const int64_t n_keys = tile->n_keys;
    for (int64_t key = 0; block->softcap != 0 && key < n_keys; key++) {
        scores[key][v] = capped(scores[key][v], block->softcap);
    }
    for (int64_t key = 0; tile->biases && key < n_keys; key += 4) {
        vf biases[4];
        load_columns(tile->biases + v * LT_LANES * LT_KEY_TILE + key, LT_KEY_TILE, biases);
        for (int i = 0; i < 4; i++) {
            scores[key + i][v] += biases[i];
        }
    }
    const vf old_peak = v_load(block->peaks + v * LT_LANES);
    vf peaks[2] = {old_peak, old_peak};
    for (int64_t key = 0; key <= (n_keys - 1) / 2; key++) {
        peaks[0] = v_max(scores[key][v], peaks[0]);
        peaks[1] = v_max(scores[n_keys - 1 - key][v], peaks[1]);
    }
    const vf peak = v_max(peaks[0], peaks[1]);
    vf total = v_set(0);
#pragma GCC unroll 4
    for (int64_t key = 0; key < n_keys; key++) {
        scores[key][v] = v_decay(scores[key][v] - peak);
        total += scores[key][v];
    }
    const vf keep = v_decay(old_peak - peak);
    v_store(block->peaks + v * LT_LANES, peak);
    v_store(block->totals + v * LT_LANES, v_fma(v_load(block->totals + v * LT_LANES), keep, total));
    return keep;
}

LT_INLINE void attend_vectors(int vectors, const struct lt_attention_block *block, const struct lt_key_tile *tile) {
    vf scores[LT_KEY_TILE][VECTORS];
    vf products[ROWS][VECTORS];
    for (int64_t key = 0; key < tile->n_keys; key += ROWS) {
        multiply_rows(vectors, (const float *)tile->keys.data + key * block->depth, block->depth, 1, block->queries,
                      block->depth, products);
        LT_UNROLL
        for (int i = 0; i < ROWS * vectors; i++) {
            scores[key + i / vectors][i % vectors] = products[i / vectors][i % vectors];
        }
    }
    vf keep[VECTORS];
    for (int v = 0; v < vectors; v++) {
        keep[v] = weigh_lanes(block, tile, scores, v);
    }
    for (int64_t row = 0; row < block->width; row += ROWS) {
        multiply_rows(vectors, (const float *)tile->values.data + row, 1, block->width, (const float *)scores,
                      tile->n_keys, products);
        float *sums = block->sums + row * PANEL;
        LT_UNROLL
        for (int64_t i = 0; i < (int64_t)ROWS * vectors; i++) {
            float *sum = sums + i / vectors * PANEL + i % vectors * LT_LANES;
            v_store(sum, v_fma(v_load(sum), keep[i % vectors], products[i / vectors][i % vectors]));
        }
    }
}

static void wide(const struct lt_attention_block *block, const struct lt_key_tile *tile) {
    if (block->n_queries > 2L * LT_LANES) {
        attend_vectors(3, block, tile);
    } else if (block->n_queries > LT_LANES) {
        attend_vectors(2, block, tile);
    } else {
        attend_vectors(1, block, tile);
    }
}

// Turns one query's scores into weights, and returns the factor for what was summed before.
static float weigh_query(const struct lt_attention_block *block, const struct lt_key_tile *tile, int64_t query,
                         float weights[LT_KEY_TILE]) {
    const int64_t n_keys = lt_round_up(tile->n_keys, LT_LANES);
    for (int64_t key = 0; (block->softcap != 0 || tile->biases) && key < n_keys; key += LT_LANES) {
        vf score = v_load_lanes(weights + key, tile->n_keys - key);
        score = block->softcap != 0 ? capped(score, block->softcap) : score;
        if (tile->biases) {
            score += v_load(tile->biases + query * LT_KEY_TILE + key);
        }
        v_store(weights + key, score);
    }
    for (int64_t key = tile->n_keys; key < n_keys; key++) {
        weights[key] = -LT_INFINITY;
    }
    vf peaks = v_set(block->peaks[query]);
    for (int64_t key = 0; key < n_keys; key += LT_LANES) {
        peaks = v_max(v_load(weights + key), peaks);
    }
    const float peak = v_reduce_max(peaks);
    vf total = v_set(0);
    for (int64_t key = 0; key < n_keys; key += LT_LANES) {
        const vf weight = v_decay(v_load(weights + key) - peak);
        v_store(weights + key, weight);
        total += weight;
    }
    const float keep = peak == block->peaks[query] ? 1 : v_reduce_max(v_decay(v_set(block->peaks[query] - peak)));
    block->peaks[query] = peak;
    block->totals[query] = block->totals[query] * keep + v_reduce_sum(total);
    return keep;
}

// Up to QUERIES rows of a narrow block.
struct weighed {
    float weights[QUERIES][LT_KEY_TILE], keep[QUERIES];
    float *sums;
    int64_t pitch;
};

// From column `first`. The last vector has that many lanes.
LT_INLINE void add_values(enum ggml_type type, int queries, int vectors, const struct lt_key_tile *tile,
                          const struct weighed *rows, int64_t first, int64_t lanes) {
    const int64_t unit = type == GGML_TYPE_F32 ? 4 : 2, stride = tile->values.stride, ahead = FETCHED_ROWS * stride;
    const char *values = tile->values.data + first * unit;
    vf sums[QUERIES][MOST_VECTORS] = {0};
    for (int64_t key = 0; key < tile->n_keys; key++, values += stride) {
        LT_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const vf value = v_load_as(type, values + v * LT_LANES * unit, v == vectors - 1 ? lanes : LT_LANES);
            if (v * LT_LANES * unit % LT_CACHE_LINE == 0) {
                lt_fetch(values + v * LT_LANES * unit, ahead);
            }
            LT_UNROLL
            for (int q = 0; q < queries; q++) {
                sums[q][v] = v_fma(v_set(rows->weights[q][key]), value, sums[q][v]);
            }
        }
    }
    LT_UNROLL
    for (int i = 0; i < queries * vectors; i++) {
        float *total = rows->sums + i / vectors * rows->pitch + first + (int64_t)(i % vectors) * LT_LANES;
        v_store(total, v_fma(v_load(total), v_set(rows->keep[i / vectors]), sums[i / vectors][i % vectors]));
    }
}

LT_INLINE void add_rows(enum ggml_type type, int queries, const struct lt_key_tile *tile, const struct weighed *rows) {
    int64_t first = 0;
    LT_UNROLL
    for (int vectors = MOST_VECTORS; vectors > 0; vectors /= 2) {
        const int64_t run = (int64_t)vectors * LT_LANES;
        for (; 2 * vectors * queries <= LT_REGISTERS && first + run <= tile->width; first += run) {
            add_values(type, queries, vectors, tile, rows, first, LT_LANES);
        }
    }
    if (first < tile->width) {
        add_values(type, queries, 1, tile, rows, first, tile->width - first);
    }
}

static void narrow(const struct lt_attention_block *block, const struct lt_key_tile *tile) {
    const struct lt_short_dot_kernels *dots = &LT_FOR_ISA(lt_short_dot_kernels);
    for (int64_t first = 0; first < block->n_queries; first += QUERIES) {
        const int64_t count = lt_min(QUERIES, block->n_queries - first);
        struct weighed rows;
        rows.sums = block->sums + first * block->width;
        rows.pitch = block->width;
        dots->multiply(&(struct lt_short_dots){
            .factors = {tile->keys, lt_block_of_floats(block->queries + first * block->depth, block->depth)},
            .rows = {tile->n_keys, count},
            .items = 1,
            .depth = tile->depth,
            .out = rows.weights[0],
            .out_pitch = LT_KEY_TILE,
            .tile_shift = (int)lt_max(0, dots->lane_shift - lt_min(count - 1, 2)),
            .ahead = {FETCHED_ROWS * tile->keys.stride}});
        for (int64_t q = 0; q < count; q++) {
            rows.keep[q] = weigh_query(block, tile, first + q, rows.weights[q]);
        }
        LT_UNROLL
        for (int queries = 1; queries <= QUERIES; queries++) {
            if (queries == count && tile->values.type == GGML_TYPE_F32) {
                add_rows(GGML_TYPE_F32, queries, tile, &rows);
            } else if (queries == count) {
                add_rows(GGML_TYPE_F16, queries, tile, &rows);
            }
        }
    }
}

const struct lt_attention_kernels LT_FOR_ISA(lt_attention_kernels) = {UNIT, PANEL, LT_LANES / 2, narrow, wide};
