// NEON on 64-bit Arm. Include simd.h.
#pragma once

#include <arm_neon.h>

#define LT_FOR_ISA(name) name##_neon
#define LT_LANES 4
#define LT_REGISTERS 32
#define V_FMA_IS_FUSED

typedef float32x4_t vf;
typedef uint32x4_t vbits;
typedef uint32x4_t vmask;

LT_INLINE vf v_set(float value) {
    return vdupq_n_f32(value);
}

LT_INLINE void v_store(float *to, vf value) {
    vst1q_f32(to, value);
}

LT_INLINE vf v_fma(vf a, vf b, vf c) {
    return vfmaq_f32(c, a, b);
}

LT_INLINE vmask v_less(vf a, vf b) {
    return vcltq_f32(a, b);
}

LT_INLINE vmask v_equal(vf a, vf b) {
    return vceqq_f32(a, b);
}

LT_INLINE vf v_select(vmask condition, vf a, vf b) {
    return vbslq_f32(condition, a, b);
}

LT_INLINE bool v_any(vmask condition) {
    return vmaxvq_u32(condition) != 0;
}

LT_INLINE vf v_max(vf a, vf b) {
    return vmaxq_f32(a, b);
}

LT_INLINE vf v_min(vf a, vf b) {
    return vminq_f32(a, b);
}

LT_INLINE vf v_sqrt(vf a) {
    return vsqrtq_f32(a);
}

LT_INLINE vf v_floor(vf a) {
    return vrndmq_f32(a);
}

LT_INLINE vf v_round(vf a) {
    return vrndnq_f32(a);
}

LT_INLINE vbits v_bits(vf a) {
    return vreinterpretq_u32_f32(a);
}

LT_INLINE vf v_from_bits(vbits bits) {
    return vreinterpretq_f32_u32(bits);
}

LT_INLINE vf v_load_n(const float *from, int64_t n) {
    return (vf){n > 0 ? from[0] : 0, n > 1 ? from[1] : 0, n > 2 ? from[2] : 0, n > 3 ? from[3] : 0};
}

LT_INLINE vf v_load_between(const float *from, int64_t first, int64_t end) {
    vf value = v_set(0);
    LT_UNROLL
    for (int i = 0; i < LT_LANES; i++) {
        value[i] = i >= first && i < end ? from[i] : 0;
    }
    return value;
}

LT_INLINE void v_store_n(float *to, vf value, int64_t n) {
    LT_UNROLL
    for (int i = 0; i < LT_LANES; i++) {
        if (i < n) {
            to[i] = value[i];
        }
    }
}

LT_INLINE vbits v_load_u16(const uint16_t *from) {
    return vmovl_u16(vld1_u16(from));
}

LT_INLINE void v_store_u16(uint16_t *to, vbits bits) {
    vst1_u16(to, vmovn_u32(bits));
}

LT_INLINE vf v_load_f16(const uint16_t *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

LT_INLINE void v_store_f16(uint16_t *to, vf value) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(value)));
}

LT_INLINE float v_reduce_sum(vf a) {
    return vaddvq_f32(a);
}

LT_INLINE float v_reduce_max(vf a) {
    return vmaxvq_f32(a);
}

LT_INLINE vf v_pick(vf a, vbits lanes) {
    const vbits bytes = (lanes & 3U) * 0x04040404U + 0x03020100U;
    return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(a), vreinterpretq_u8_u32(bytes)));
}

LT_INLINE vf v_evens(vf a, vf b) {
    return vuzp1q_f32(a, b);
}

LT_INLINE vf v_odds(vf a, vf b) {
    return vuzp2q_f32(a, b);
}

LT_INLINE void v_zip(vf evens, vf odds, vf pair[2]) {
    pair[0] = vzip1q_f32(evens, odds);
    pair[1] = vzip2q_f32(evens, odds);
}

LT_INLINE void v_transpose(vf v[LT_LANES]) {
    const vf low02 = vzip1q_f32(v[0], v[2]);
    const vf high02 = vzip2q_f32(v[0], v[2]);
    const vf low13 = vzip1q_f32(v[1], v[3]);
    const vf high13 = vzip2q_f32(v[1], v[3]);
    v[0] = vzip1q_f32(low02, low13);
    v[1] = vzip2q_f32(low02, low13);
    v[2] = vzip1q_f32(high02, high13);
    v[3] = vzip2q_f32(high02, high13);
}
