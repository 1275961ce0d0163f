// Plain C, one lane wide. Include simd.h.
#pragma once

#include <math.h>

#define LT_FOR_ISA(name) name##_scalar
#define LT_LANES 1
#define LT_REGISTERS 32

typedef float vf;
typedef uint32_t vbits;
typedef bool vmask;

LT_INLINE vf v_set(float value) {
    return value;
}

LT_INLINE void v_store(float *to, vf value) {
    *to = value;
}

LT_INLINE vf v_fma(vf a, vf b, vf c) {
#ifdef FP_FAST_FMAF
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

LT_INLINE vmask v_less(vf a, vf b) {
    return a < b;
}

LT_INLINE vmask v_equal(vf a, vf b) {
    return a == b;
}

LT_INLINE vf v_select(vmask condition, vf a, vf b) {
    return condition ? a : b;
}

LT_INLINE bool v_any(vmask condition) {
    return condition;
}

LT_INLINE vf v_max(vf a, vf b) {
    return a > b ? a : b;
}

LT_INLINE vf v_min(vf a, vf b) {
    return a < b ? a : b;
}

LT_INLINE vf v_sqrt(vf a) {
    return sqrtf(a);
}

LT_INLINE vf v_floor(vf a) {
    return floorf(a);
}

LT_INLINE vf v_round(vf a) {
    return rintf(a);
}

LT_INLINE vbits v_bits(vf a) {
    return (vbits)lt_float_bits(a);
}

LT_INLINE vf v_from_bits(vbits bits) {
    return lt_bits_float((int32_t)bits);
}

LT_INLINE vf v_load_n(const float *from, int64_t n) {
    return n > 0 ? *from : 0;
}

LT_INLINE vf v_load_between(const float *from, int64_t first, int64_t end) {
    return first < end ? *from : 0;
}

LT_INLINE void v_store_n(float *to, vf value, int64_t n) {
    if (n > 0) {
        *to = value;
    }
}

LT_INLINE vbits v_load_u16(const uint16_t *from) {
    return *from;
}

LT_INLINE void v_store_u16(uint16_t *to, vbits bits) {
    *to = (uint16_t)bits;
}

LT_INLINE vf v_load_f16(const uint16_t *from) {
    return lt_f16_to_float(*from);
}

LT_INLINE void v_store_f16(uint16_t *to, vf value) {
    *to = lt_float_to_f16(value);
}

LT_INLINE float v_reduce_sum(vf a) {
    return a;
}

LT_INLINE float v_reduce_max(vf a) {
    return a;
}

LT_INLINE vf v_pick(vf a, vbits lanes) {
    (void)lanes;
    return a;
}

LT_INLINE vf v_evens(vf a, vf b) {
    (void)b;
    return a;
}

LT_INLINE vf v_odds(vf a, vf b) {
    (void)a;
    return b;
}

LT_INLINE void v_zip(vf evens, vf odds, vf pair[2]) {
    pair[0] = evens;
    pair[1] = odds;
}

LT_INLINE void v_transpose(vf v[LT_LANES]) {
    (void)v;
}
