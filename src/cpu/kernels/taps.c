#include "cpu/kernels/taps.h"

#include "cpu/simd/loops.h"

// Enough independent sums to keep the multipliers busy.
#define VECTORS 8

// The last vector has `n` lanes.
LT_INLINE void sum_vectors(const struct lt_taps *taps, bool own_weights, int vectors, int64_t n, int64_t row,
                           int64_t first) {
    vf sums[VECTORS];
    LT_UNROLL
    for (int v = 0; v < vectors; v++) {
        sums[v] = v_set(0);
    }
    for (int64_t t = 0; t < taps->n_taps; t++) {
        const float *in = taps->in + row * taps->in_pitch + taps->offsets[t] + first;
        LT_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const int64_t lanes = v == vectors - 1 ? n : LT_LANES;
            const vf weight = own_weights
                                  ? v_load_lanes(taps->weights + t * taps->weight_pitch + first + v * LT_LANES, lanes)
                                  : v_set(taps->weights[t]);
            sums[v] = v_fma(weight, v_load_lanes(in + v * LT_LANES, lanes), sums[v]);
        }
    }
    LT_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        v_store_lanes(taps->out + row * taps->out_pitch + first + v * LT_LANES, sums[v],
                      v == vectors - 1 ? n : LT_LANES);
    }
}

LT_INLINE void sum_rows(const struct lt_taps taps, bool own_weights) {
    for (int64_t row = 0; row < taps.rows; row++) {
        int64_t first = 0;
        LT_UNROLL
        for (int vectors = VECTORS; vectors > 0; vectors /= 2) {
            for (; first + (int64_t)vectors * LT_LANES <= taps.count; first += (int64_t)vectors * LT_LANES) {
                sum_vectors(&taps, own_weights, vectors, LT_LANES, row, first);
            }
        }
        if (first < taps.count) {
            sum_vectors(&taps, own_weights, 1, taps.count - first, row, first);
        }
    }
}

static void sum(const struct lt_taps *taps) {
    if (taps->weight_pitch) {
        sum_rows(*taps, true);
    } else {
        sum_rows(*taps, false);
    }
}

LT_INLINE void sum_at_edge(const struct lt_taps *taps, int64_t length, int64_t first) {
    vf sum = v_set(0);
    for (int64_t t = 0; t < taps->n_taps; t++) {
        const int64_t start = first + taps->offsets[t], begin = lt_clamp(-start, 0, LT_LANES);
        const vf values = v_load_between(lt_beside(taps->in, start), begin, lt_clamp(length - start, begin, LT_LANES));
        sum = v_fma(v_set(taps->weights[t]), values, sum);
    }
    v_store_lanes(taps->out + first, sum, taps->count - first);
}

static void sum_within(const struct lt_taps *arguments, int64_t length) {
    const struct lt_taps taps = *arguments;
    const int64_t inner_end = lt_min(taps.count, length - taps.offsets[taps.n_taps - 1]);
    int64_t first = 0;
    for (; first < lt_min(taps.count, -taps.offsets[0]); first += LT_LANES) {
        sum_at_edge(&taps, length, first);
    }
    LT_UNROLL
    for (int64_t vectors = VECTORS; vectors > 0; vectors /= 2) {
        for (; first + vectors * LT_LANES <= inner_end; first += vectors * LT_LANES) {
            LT_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                lt_fetch(taps.in + taps.offsets[0] + first + v * LT_LANES, LT_FETCH_DISTANCE);
            }
            sum_vectors(&taps, false, (int)vectors, LT_LANES, 0, first);
        }
    }
    for (; first < taps.count; first += LT_LANES) {
        sum_at_edge(&taps, length, first);
    }
}

#define MAX_LINES 4

LT_INLINE void add_lines(vf sums[LT_TAP_ROWS], const float *in, int64_t pitch, const float *weights, int64_t width,
                         int lines) {
    vf factors[MAX_LINES];
    LT_UNROLL
    for (int64_t line = 0; line < lines; line++) {
        factors[line] = v_set(weights[line * width]);
    }
    LT_UNROLL
    for (int row = 0; row < LT_TAP_ROWS + lines - 1; row++, in = lt_advanced(in, pitch * (int64_t)sizeof(float))) {
        const vf values = v_in_register(v_load(in));
        LT_UNROLL
        for (int line = 0; line < lines; line++) {
            if (row >= line && row - line < LT_TAP_ROWS) {
                sums[row - line] = v_fma(factors[line], values, sums[row - line]);
            }
        }
    }
}

struct filter {
    int64_t width, phases;
    int64_t fewest_lines, longer_phases;
};

LT_INLINE void sum_strip(const struct lt_taps *taps, struct filter filter, int64_t row, int64_t first) {
    const int64_t width = filter.width, line_step = filter.phases * width;
    vf sums[LT_TAP_ROWS] = {0};
    for (int64_t phase = 0; phase < filter.phases; phase++) {
        const int64_t height = filter.fewest_lines + (phase < filter.longer_phases);
        for (int64_t line = 0; line < height; line += MAX_LINES) {
            const float *in = taps->in + (row + line) * taps->in_pitch + first;
            LT_UNROLL
            for (int lines = 1; lines <= MAX_LINES; lines++) {
                for (int64_t u = phase * width; lines == lt_min(height - line, MAX_LINES) && u < (phase + 1) * width;
                     u++) {
                    add_lines(sums, in + taps->offsets[u], taps->in_pitch, taps->weights + line * line_step + u,
                              line_step, lines);
                }
            }
        }
    }
    LT_UNROLL
    for (int64_t i = 0; i < LT_TAP_ROWS; i++) {
        if (row + i < taps->rows) {
            v_store_lanes(taps->out + (row + i) * taps->out_pitch + first, sums[i], taps->count - first);
        }
    }
}

static void sum_lines(const struct lt_taps *arguments, int64_t width, int64_t phases) {
    const struct lt_taps taps = *arguments;
    const int64_t height = taps.n_taps / width;
    const struct filter filter = {width, phases, height / phases, height % phases};
    for (int64_t row = 0; row < taps.rows; row += LT_TAP_ROWS) {
        for (int64_t first = 0; first < taps.count; first += LT_LANES) {
            sum_strip(&taps, filter, row, first);
        }
    }
}

const struct lt_tap_kernels LT_FOR_ISA(lt_tap_kernels) = {LT_LANES, sum, sum_within, sum_lines};
