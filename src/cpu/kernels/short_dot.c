#include "cpu/kernels/short_dot.h"

#include "cpu/simd/loops.h"
#include "cpu/simd/tree.h"

enum { LANE_SHIFT = LT_LANES == 16 ? 4 : LT_LANES == 8 ? 3 : LT_LANES == 4 ? 2 : 0 };

#ifdef V_HAS_MASKED_HALVES
#define PARTIAL_HALVES_CYCLES 0
#else
#define PARTIAL_HALVES_CYCLES 25
#endif

// Constants, which specialise the code.
struct form {
    enum ggml_type type;
    int rows[2];
    bool fetches;
};

// Rows past a factor's last repeat it.
struct tile {
    const char *starts[2];
    int64_t offsets[2][LT_LANES];
};

LT_INLINE vf load(const struct lt_short_dots *dots, const struct tile *tile, struct form form, int side, int row,
                  int64_t k, int64_t lanes) {
    const enum ggml_type type = side == 0 ? form.type : GGML_TYPE_F32;
    const char *from = tile->starts[side] + k * (type == GGML_TYPE_F32 ? 4 : 2) + tile->offsets[side][row];
    if (form.fetches) {
        lt_fetch(from, dots->ahead[side]);
    }
    return v_in_register(v_load_as(type, from, lanes));
}

// The side with fewer rows stays in registers.
LT_INLINE void step(const struct lt_short_dots *dots, const struct tile *tile, struct form form, int64_t k,
                    int64_t lanes, vf sums[LT_LANES]) {
    const int few = form.rows[0] > form.rows[1];
    vf held[4];
    LT_UNROLL
    for (int i = 0; i < form.rows[few]; i++) {
        held[i] = load(dots, tile, form, few, i, k, lanes);
    }
    LT_UNROLL
    for (int j = 0; j < form.rows[1 - few]; j++) {
        const vf other = load(dots, tile, form, 1 - few, j, k, lanes);
        LT_UNROLL
        for (int i = 0; i < form.rows[few]; i++) {
            const int place = few ? i * form.rows[0] + j : j * form.rows[0] + i;
            sums[place] = v_fma(held[i], other, sums[place]);
        }
    }
}

LT_INLINE void multiply_tile(const struct lt_short_dots *dots, const struct tile *tile, struct form form,
                             const int64_t counts[2], float *out) {
    vf sums[LT_LANES] = {0};
    FOR_VECTORS(0, dots->depth, step(dots, tile, form, i, lanes, sums))
    const vf totals = v_combine_tree(false, sums, LT_LANES);
    if (form.rows[1] == 1 || (dots->out_pitch == form.rows[0] && counts[0] == form.rows[0])) {
        v_store_lanes(out, totals, counts[0] * counts[1]);
        return;
    }
    vbits places = v_bits(v_iota() + 0x1p23F);
    for (int64_t j = 0; j < counts[1]; j++, places += (uint32_t)form.rows[0]) {
        v_store_n(out + j * dots->out_pitch, v_pick(totals, places), counts[0]);
    }
}

LT_INLINE void list_rows(const struct lt_short_dots *dots, struct form form, int side, int64_t count,
                         struct tile *tile) {
    LT_UNROLL
    for (int i = 0; i < form.rows[side]; i++) {
        tile->offsets[side][i] = lt_min(i, count - 1) * dots->factors[side].stride;
    }
}

LT_INLINE void multiply_as(const struct lt_short_dots *dots, struct form form) {
    struct tile tile = {0};
    int64_t counts[2] = {0, 0};
    for (int64_t item = 0; item < dots->items; item++) {
        for (int64_t j = 0; j < dots->rows[1]; j += form.rows[1]) {
            for (int64_t i = 0; i < dots->rows[0]; i += form.rows[0]) {
                LT_UNROLL
                for (int side = 0; side < 2; side++) {
                    const int64_t first = side ? j : i, count = lt_min(form.rows[side], dots->rows[side] - first);
                    tile.starts[side] =
                        lt_block_at(dots->factors[side], first, 0).data + item * dots->item_strides[side];
                    if (count != counts[side]) {
                        counts[side] = count;
                        list_rows(dots, form, side, count, &tile);
                    }
                }
                multiply_tile(dots, &tile, form, counts, dots->out + item * dots->out_item + j * dots->out_pitch + i);
            }
        }
    }
}

LT_INLINE void multiply_shape(const struct lt_short_dots *dots, enum ggml_type type, int shift) {
    if (shift > LANE_SHIFT) {
        return;
    }
    if (dots->ahead[0] != 0 || dots->ahead[1] != 0) {
        multiply_as(dots, (struct form){type, {1 << shift, LT_LANES >> shift}, true});
    } else {
        multiply_as(dots, (struct form){type, {1 << shift, LT_LANES >> shift}, false});
    }
}

// A function for each form: together, they would leave a compiler short of registers in all.
#define FOR_SHIFTS(X, TYPE) X(TYPE, 0) X(TYPE, 1) X(TYPE, 2) X(TYPE, 3) X(TYPE, 4)
#define FOR_FORMS(X) FOR_SHIFTS(X, F32) FOR_SHIFTS(X, F16) FOR_SHIFTS(X, BF16)
#define DEFINE_FORM(TYPE, shift)                                              \
    static void multiply_##TYPE##_##shift(const struct lt_short_dots *dots) { \
        multiply_shape(dots, GGML_TYPE_##TYPE, shift);                        \
    }
FOR_FORMS(DEFINE_FORM)

static void multiply(const struct lt_short_dots *dots) {
#define LIST_FORM(TYPE, shift) multiply_##TYPE##_##shift,
    static void (*const functions[])(const struct lt_short_dots *) = {FOR_FORMS(LIST_FORM)};
    const enum ggml_type type = dots->factors[0].type;
    functions[(type == GGML_TYPE_F32 ? 0 : type == GGML_TYPE_F16 ? 5 : 10) + dots->tile_shift](dots);
}

const struct lt_short_dot_kernels LT_FOR_ISA(lt_short_dot_kernels) = {LANE_SHIFT, PARTIAL_HALVES_CYCLES, multiply};
