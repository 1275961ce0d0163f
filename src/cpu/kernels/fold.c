#include "cpu/kernels/fold.h"

#include "cpu/simd/simd.h"

static void add(float *to, int64_t to_pitch, const float *from, int64_t from_pitch, int64_t rows, int64_t count) {
    for (int64_t row = 0; row < rows; row++, to += to_pitch, from += from_pitch) {
        int64_t i = 0;
        for (; i + LT_LANES <= count; i += LT_LANES) {
            v_store(to + i, v_load(to + i) + v_load(from + i));
        }
        if (i < count) {
            v_store_n(to + i, v_load_n(to + i, count - i) + v_load_n(from + i, count - i), count - i);
        }
    }
}

// `n` elements of each phase, for a number of phases that is a power of two up to 8.
LT_INLINE void weave_vectors(float *to, const float *from, int n_phases, int64_t length, int64_t n) {
    vf vectors[8];
    LT_UNROLL
    for (int p = 0; p < n_phases; p++) {
        vectors[p] = v_load_as(GGML_TYPE_F32, from + p * length, n);
    }
    LT_UNROLL
    for (int woven = 1; woven < n_phases; woven *= 2) {
        vf zipped[8];
        LT_UNROLL
        for (int64_t p = 0; p < n_phases / 2; p++) {
            v_zip(vectors[p], vectors[p + n_phases / 2], &zipped[2 * p]);
        }
        memcpy(vectors, zipped, (size_t)n_phases * sizeof *vectors);
    }
    LT_UNROLL
    for (int64_t p = 0; p < n_phases; p++) {
        v_store_as(GGML_TYPE_F32, to + p * LT_LANES, vectors[p], lt_max(0, n * n_phases - p * LT_LANES));
    }
}

LT_INLINE void weave_row(float *to, const float *from, int n_phases, int64_t length) {
    int64_t i = 0;
    for (; i + LT_LANES <= length; i += LT_LANES) {
        weave_vectors(to + i * n_phases, from + i, n_phases, length, LT_LANES);
    }
    if (i < length) {
        weave_vectors(to + i * n_phases, from + i, n_phases, length, length - i);
    }
}

static void weave(float *to, const float *from, int64_t n_phases, int64_t length, int64_t rows) {
    for (int64_t row = 0; row < rows; row++, to += n_phases * length, from += n_phases * length) {
        if (n_phases == 2) {
            weave_row(to, from, 2, length);
        } else if (n_phases == 4) {
            weave_row(to, from, 4, length);
        } else if (n_phases == 8) {
            weave_row(to, from, 8, length);
        } else {
            for (int64_t p = 0; p < n_phases; p++) {
                for (int64_t i = 0; i < length; i++) {
                    to[i * n_phases + p] = from[p * length + i];
                }
            }
        }
    }
}

const struct lt_fold_kernels LT_FOR_ISA(lt_fold_kernels) = {add, weave};
