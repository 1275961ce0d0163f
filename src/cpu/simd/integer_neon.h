// See integer.h.
#pragma once

#include <arm_neon.h>

#define VI_CENTRES_FULL 1
#define VI_USES_RANGE 1

LT_INLINE void vi_load_quads(const char *rows, int64_t stride, vi words[4]) {
    uint32x4_t row[4];
    for (int r = 0; r < 4; r++) {
        row[r] = vreinterpretq_u32_u8(vld1q_u8((const uint8_t *)rows + r * stride));
    }
    const uint32x4x2_t even = vzipq_u32(row[0], row[2]);
    const uint32x4x2_t odd = vzipq_u32(row[1], row[3]);
    words[0] = (vi)vzip1q_u32(even.val[0], odd.val[0]);
    words[1] = (vi)vzip2q_u32(even.val[0], odd.val[0]);
    words[2] = (vi)vzip1q_u32(even.val[1], odd.val[1]);
    words[3] = (vi)vzip2q_u32(even.val[1], odd.val[1]);
}

LT_INLINE vf vi_half(vi a) {
    return (vf)vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32((uint32x4_t)a)));
}

// Both factors are signed here, so full codes are centred.
LT_INLINE vi vi_dot(vi sum, vi codes, vi bytes, enum vi_range range) {
    const int8x16_t a = (int8x16_t)(range == VI_FULL ? codes ^ 0x80808080U : codes);
    const int8x16_t b = (int8x16_t)bytes;
#ifdef __ARM_FEATURE_DOTPROD
    return (vi)vdotq_s32((int32x4_t)sum, a, b);
#else
    return (vi)vpadalq_s16((int32x4_t)sum, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#endif
}

LT_INLINE vi vi_dot_total(vi sum, enum vi_range range) {
    (void)range;
    return sum;
}
