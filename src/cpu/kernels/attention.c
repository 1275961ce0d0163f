#include "cpu/kernels/attention.h"

#include "cpu/simd/integer.h"
#include "cpu/simd/tree.h"

// A panel has one query in each lane, so that the softmax never crosses lanes.
#define VECTORS 3
#define PANEL ((int64_t)VECTORS * LT_LANES)
#if defined(LT_COMPILE_AVX512) || defined(LT_COMPILE_NEON)
#define ROWS 8
#else
#define ROWS 4
#endif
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
        multiply_rows(vectors, tile->keys + key * block->depth, block->depth, 1, block->queries, block->depth,
                      products);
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
        multiply_rows(vectors, tile->values + row, 1, block->width, (const float *)scores, tile->n_keys, products);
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

// The scores of one query with LT_LANES keys.
LT_INLINE vf score_keys(const float *query, const float *keys, int64_t depth) {
    vf partial[LT_LANES];
    LT_UNROLL
    for (int key = 0; key < LT_LANES; key++) {
        partial[key] = v_set(0);
    }
    for (int64_t i = 0; i < depth; i += LT_LANES) {
        LT_UNROLL
        for (int key = 0; key < LT_LANES; key++) {
            partial[key] = v_fma(v_load(query + i), v_load(keys + key * depth + i), partial[key]);
        }
    }
    return v_combine_tree(false, partial, LT_LANES);
}

// Writes one query's weights, and returns the factor for what was summed before.
static float weigh_query(const struct lt_attention_block *block, const struct lt_key_tile *tile, int64_t query,
                         float weights[LT_KEY_TILE]) {
    const int64_t n_keys = lt_round_up(tile->n_keys, LT_LANES);
    for (int64_t key = 0; key < n_keys; key += LT_LANES) {
        vf score = score_keys(block->queries + query * block->depth, tile->keys + key * block->depth, block->depth);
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

LT_INLINE void add_values(int vectors, const float *values, int64_t width, int64_t n_keys, const float *weights,
                          float keep, float *sums) {
    vf even[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
    vf odd[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
    for (int64_t key = 0; key < n_keys; key += 2) {
        LT_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            even[v] = v_fma(v_set(weights[key]), v_load(values + key * width + v * LT_LANES), even[v]);
            if (key + 1 < n_keys) {
                odd[v] = v_fma(v_set(weights[key + 1]), v_load(values + (key + 1) * width + v * LT_LANES), odd[v]);
            }
        }
    }
    LT_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        v_store(sums + v * LT_LANES, v_fma(v_load(sums + v * LT_LANES), v_set(keep), even[v] + odd[v]));
    }
}

static void narrow(const struct lt_attention_block *block, const struct lt_key_tile *tile) {
    for (int64_t query = 0; query < block->n_queries; query++) {
        float weights[LT_KEY_TILE];
        const float keep = weigh_query(block, tile, query, weights);
        float *sums = block->sums + query * block->width;
        int64_t i = 0;
        for (; i + 4L * LT_LANES <= block->width; i += 4L * LT_LANES) {
            add_values(4, tile->values + i, block->width, tile->n_keys, weights, keep, sums + i);
        }
        for (; i < block->width; i += LT_LANES) {
            add_values(1, tile->values + i, block->width, tile->n_keys, weights, keep, sums + i);
        }
    }
}

const struct lt_attention_kernels LT_FOR_ISA(lt_attention_kernels) = {UNIT, PANEL, LT_LANES / 2, narrow, wide};
