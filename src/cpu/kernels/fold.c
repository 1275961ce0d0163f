#include "cpu/kernels/fold.h"

#include "cpu/kernels/block.h"
#include "cpu/simd/loops.h"

#define MAX_WOVEN 8
// Of all the phases. Those of one share the search for its taps.
#define MAX_SUMS 8
#define TURNED_PHASES 16
#define TURNED_VECTORS 8
#define TURNED_RUN ((int64_t)TURNED_VECTORS * LT_LANES)

// `vectors` of one phase, from element i.
LT_INLINE void sum_phase(const struct lt_folding *f, const int64_t *lines, int64_t phase, int64_t i, bool is_inner,
                         int64_t vectors, vf *sums) {
    LT_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        sums[v] = v_set(0);
    }
    for (int64_t t = f->phase_starts[phase]; t < f->phase_starts[phase + 1]; t++) {
        const struct lt_fold_tap *tap = &f->taps[t];
        const int64_t first = lt_clamp(tap->first - i, 0, LT_LANES), end = lt_clamp(tap->end - i, first, LT_LANES);
        for (int64_t line = 1; line <= lines[0]; line++) {
            const float *from = lt_beside(f->patches, lines[line] + tap->offset + i);
            LT_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                sums[v] += is_inner ? v_load(from + v * LT_LANES) : v_load_between(from, first, end);
            }
        }
    }
}

// For a number of phases that is a power of two.
LT_INLINE void weave(vf vectors[MAX_WOVEN], int64_t n_phases) {
    LT_UNROLL
    for (int64_t woven = 1; woven < n_phases; woven *= 2) {
        vf zipped[MAX_WOVEN];
        LT_UNROLL
        for (int64_t p = 0; p < n_phases / 2; p++) {
            v_zip(vectors[p], vectors[p + n_phases / 2], &zipped[2 * p]);
        }
        memcpy(vectors, zipped, (size_t)n_phases * sizeof *vectors);
    }
}

LT_INLINE void fold_vectors(const struct lt_folding *f, int64_t y, int64_t i, int64_t n_phases, bool is_inner,
                            int64_t vectors) {
    vf sums[MAX_SUMS];
    LT_UNROLL
    for (int64_t p = 0; p < n_phases; p++) {
        sum_phase(f, f->lines + y * f->lines_pitch, p, i, is_inner, vectors, sums + p * vectors);
    }
    LT_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        vf woven[MAX_WOVEN];
        LT_UNROLL
        for (int64_t p = 0; p < n_phases; p++) {
            woven[p] = sums[p * vectors + v];
        }
        weave(woven, n_phases);
        LT_UNROLL
        for (int64_t p = 0; p < n_phases; p++) {
            const int64_t x = (i + v * LT_LANES) * n_phases + p * LT_LANES;
            if (is_inner || x < f->width) {
                v_store_lanes(f->out + y * f->out_pitch + x, woven[p], is_inner ? LT_LANES : f->width - x);
            }
        }
    }
}

LT_INLINE void fold_woven(const struct lt_folding f, int64_t n_phases) {
    const int64_t vectors = lt_min(4, MAX_SUMS / n_phases);
    for (int64_t y = 0; y < f.height; y++) {
        for (int64_t i = 0; i * n_phases < f.width;) {
            if (i >= f.inner_first && i + vectors * LT_LANES <= f.inner_end) {
                fold_vectors(&f, y, i, n_phases, true, vectors);
                i += vectors * LT_LANES;
            } else {
                fold_vectors(&f, y, i, n_phases, false, 1);
                i += LT_LANES;
            }
        }
    }
}

// A row for each of some phases, from element i, which is then turned into place.
LT_INLINE void turn_phases(const struct lt_folding *f, int64_t y, int64_t i, int64_t first_phase) {
    const int64_t *lines = f->lines + y * f->lines_pitch;
    const int64_t phases = lt_min(TURNED_PHASES, f->n_phases - first_phase),
                  left = f->width - i * f->n_phases - first_phase;
    const int64_t count = lt_min(TURNED_RUN, lt_div_up(left, f->n_phases));
    vf sums[TURNED_PHASES][TURNED_VECTORS];
    for (int64_t p = 0; p < phases; p++) {
        if (i >= f->inner_first && i + TURNED_RUN <= f->inner_end) {
            sum_phase(f, lines, first_phase + p, i, true, TURNED_VECTORS, sums[p]);
            continue;
        }
        for (int64_t v = 0; v * LT_LANES < count; v++) {
            sum_phase(f, lines, first_phase + p, i + v * LT_LANES, false, 1, &sums[p][v]);
        }
    }
    // The row may end within the last element's phases.
    const struct lt_block turned = lt_block_transposed(lt_block_of_floats((const float *)sums, TURNED_RUN));
    const int64_t whole = count - ((count - 1) * f->n_phases + phases > left);
    float *out = f->out + y * f->out_pitch + i * f->n_phases + first_phase;
    LT_FOR_ISA(lt_block_kernels).load(out, f->n_phases, turned, whole, phases);
    if (whole < count) {
        LT_FOR_ISA(lt_block_kernels)
            .load(out + whole * f->n_phases, 0, lt_block_at(turned, whole, 0), 1, left - whole * f->n_phases);
    }
}

static void fold_turned(const struct lt_folding f) {
    for (int64_t y = 0; y < f.height; y++) {
        for (int64_t i = 0; i * f.n_phases < f.width; i += TURNED_RUN) {
            for (int64_t p = 0; p < lt_min(f.n_phases, f.width - i * f.n_phases); p += TURNED_PHASES) {
                turn_phases(&f, y, i, p);
            }
        }
    }
}

static void fold(const struct lt_folding *folding) {
#define WOVEN(n)                 \
    case n:                      \
        fold_woven(*folding, n); \
        break;
    switch (folding->n_phases) { WOVEN(1) WOVEN(2) WOVEN(4) WOVEN(MAX_WOVEN) default : fold_turned(*folding); }
}

const struct lt_fold_kernels LT_FOR_ISA(lt_fold_kernels) = {fold};
