#include "cpu/kernels/planes.h"

#include "cpu/simd/strided.h"

LT_INLINE void copy_with_step(struct lt_planes planes, int64_t step) {
    for (int64_t plane = 0; plane < planes.count; plane++) {
        const float *from = planes.from + plane * planes.from_plane;
        float *to = planes.to + plane * planes.to_plane;
        for (const struct lt_plane_piece *y = planes.pieces[1]; y < planes.pieces[1] + planes.n_pieces[1]; y++) {
            for (const struct lt_plane_piece *x = planes.pieces[0]; x < planes.pieces[0] + planes.n_pieces[0]; x++) {
                if (planes.ahead != 0 && x == planes.pieces[0]) {
                    lt_load_strided_rows(to + y->to + x->to, planes.to_pitch, from + y->from + x->from,
                                         planes.from_steps[1], step, y->count, x->count, planes.ahead);
                } else {
                    lt_load_strided_rows(to + y->to + x->to, planes.to_pitch, from + y->from + x->from,
                                         planes.from_steps[1], step, y->count, x->count, 0);
                }
            }
        }
    }
}

static void copy(const struct lt_planes *planes) {
    const int64_t step = planes->from_steps[0];
    if (step == 1) {
        copy_with_step(*planes, 1);
    } else if (step == 2 && LT_MAX_VECTOR_STEP >= 2) {
        copy_with_step(*planes, 2);
    } else if (step == 3 && LT_MAX_VECTOR_STEP >= 3) {
        copy_with_step(*planes, 3);
    } else if (step == 4 && LT_MAX_VECTOR_STEP >= 4) {
        copy_with_step(*planes, 4);
    } else if (LT_MAX_VECTOR_STEP > 4) {
        copy_with_step(*planes, step);
    }
}

const struct lt_plane_kernels LT_FOR_ISA(lt_plane_kernels) = {LT_LANES > 1 ? LT_MAX_VECTOR_STEP : 1, copy};
