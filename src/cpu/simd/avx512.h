// AVX-512 F, BW, DQ and VL. Include simd.h.
#pragma once

#include <immintrin.h>

#define LT_FOR_ISA(name) name##_avx512
#define LT_LANES 16
#define LT_REGISTERS 32
#ifndef LT_EMULATE_AVX512
#define V_FMA_IS_FUSED
#define V_NAN_GIVES_SECOND
#define V_HAS_SCALE
#define V_HAS_MASKED_HALVES
#endif

typedef float vf __attribute__((vector_size(64)));
typedef uint32_t vbits __attribute__((vector_size(64)));
typedef __mmask16 vmask;

LT_INLINE vmask v_first_lanes(int64_t n) {
    return (vmask)((1U << n) - 1);
}

// Transposes four vectors within each of their 128-bit parts.
LT_INLINE void v_transpose_quads(vf v[4]) {
    const vf low01 = _mm512_unpacklo_ps(v[0], v[1]);
    const vf high01 = _mm512_unpackhi_ps(v[0], v[1]);
    const vf low23 = _mm512_unpacklo_ps(v[2], v[3]);
    const vf high23 = _mm512_unpackhi_ps(v[2], v[3]);
    v[0] = _mm512_shuffle_ps(low01, low23, 0x44);
    v[1] = _mm512_shuffle_ps(low01, low23, 0xee);
    v[2] = _mm512_shuffle_ps(high01, high23, 0x44);
    v[3] = _mm512_shuffle_ps(high01, high23, 0xee);
}

LT_INLINE vf v_set(float value) {
    return _mm512_set1_ps(value);
}

LT_INLINE void v_store(float *to, vf value) {
    _mm512_storeu_ps(to, value);
}

LT_INLINE vf v_fma(vf a, vf b, vf c) {
    return _mm512_fmadd_ps(a, b, c);
}

LT_INLINE vmask v_less(vf a, vf b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

LT_INLINE vmask v_equal(vf a, vf b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

LT_INLINE vf v_select(vmask condition, vf a, vf b) {
    return _mm512_mask_blend_ps(condition, b, a);
}

LT_INLINE bool v_any(vmask condition) {
    return condition != 0;
}

LT_INLINE vf v_max(vf a, vf b) {
    return _mm512_max_ps(a, b);
}

LT_INLINE vf v_min(vf a, vf b) {
    return _mm512_min_ps(a, b);
}

LT_INLINE vf v_sqrt(vf a) {
    return _mm512_sqrt_ps(a);
}

LT_INLINE vf v_floor(vf a) {
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

LT_INLINE vf v_round(vf a) {
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

#ifdef V_HAS_SCALE
LT_INLINE vf v_scale(vf a, vf t) {
    return _mm512_scalef_ps(a, t);
}

LT_INLINE vf v_fraction(vf t) {
    return _mm512_reduce_ps(t, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}
#endif

LT_INLINE vbits v_bits(vf a) {
    return (vbits)a;
}

LT_INLINE vf v_from_bits(vbits bits) {
    return (vf)bits;
}

LT_INLINE vf v_load_n(const float *from, int64_t n) {
    return _mm512_maskz_loadu_ps(v_first_lanes(n), from);
}

LT_INLINE vf v_load_between(const float *from, int64_t first, int64_t end) {
    return _mm512_maskz_loadu_ps((vmask)((1U << end) - (1U << first)), from);
}

LT_INLINE void v_store_n(float *to, vf value, int64_t n) {
    _mm512_mask_storeu_ps(to, v_first_lanes(n), value);
}

#ifdef V_HAS_MASKED_HALVES
LT_INLINE void v_load_halves(uint16_t part[LT_LANES], const void *from, int64_t n) {
    _mm256_storeu_si256((__m256i *)part, _mm256_maskz_loadu_epi16(v_first_lanes(n), from));
}

LT_INLINE void v_store_halves(void *to, const uint16_t part[LT_LANES], int64_t n) {
    _mm256_mask_storeu_epi16(to, v_first_lanes(n), _mm256_loadu_si256((const __m256i *)part));
}
#endif

LT_INLINE vbits v_load_u16(const uint16_t *from) {
    return (vbits)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
}

LT_INLINE void v_store_u16(uint16_t *to, vbits bits) {
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi32_epi16((__m512i)bits));
}

LT_INLINE vf v_load_f16(const uint16_t *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

LT_INLINE void v_store_f16(uint16_t *to, vf value) {
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

LT_INLINE float v_reduce_sum(vf a) {
    a = _mm512_add_ps(a, _mm512_shuffle_f32x4(a, a, 0x4e));
    a = _mm512_add_ps(a, _mm512_shuffle_f32x4(a, a, 0xb1));
    a = _mm512_add_ps(a, _mm512_shuffle_ps(a, a, 0x4e));
    return _mm512_add_ps(a, _mm512_shuffle_ps(a, a, 0xb1))[0];
}

LT_INLINE float v_reduce_max(vf a) {
    a = _mm512_max_ps(a, _mm512_shuffle_f32x4(a, a, 0x4e));
    a = _mm512_max_ps(a, _mm512_shuffle_f32x4(a, a, 0xb1));
    a = _mm512_max_ps(a, _mm512_shuffle_ps(a, a, 0x4e));
    return _mm512_max_ps(a, _mm512_shuffle_ps(a, a, 0xb1))[0];
}

LT_INLINE vf v_pick(vf a, vbits lanes) {
    return _mm512_permutexvar_ps((__m512i)lanes, a);
}

LT_INLINE vf v_evens(vf a, vf b) {
    return _mm512_permutex2var_ps(a, _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30), b);
}

LT_INLINE vf v_odds(vf a, vf b) {
    return _mm512_permutex2var_ps(a, _mm512_setr_epi32(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31), b);
}

LT_INLINE void v_zip(vf evens, vf odds, vf pair[2]) {
    pair[0] =
        _mm512_permutex2var_ps(evens, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), odds);
    pair[1] = _mm512_permutex2var_ps(
        evens, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), odds);
}

LT_INLINE void v_transpose(vf v[LT_LANES]) {
    LT_UNROLL
    for (int i = 0; i < LT_LANES; i += 4) {
        v_transpose_quads(v + i);
    }
    LT_UNROLL
    for (int i = 0; i < 4; i++) {
        const vf low01 = _mm512_shuffle_f32x4(v[i], v[i + 4], 0x44);
        const vf high01 = _mm512_shuffle_f32x4(v[i], v[i + 4], 0xee);
        const vf low23 = _mm512_shuffle_f32x4(v[i + 8], v[i + 12], 0x44);
        const vf high23 = _mm512_shuffle_f32x4(v[i + 8], v[i + 12], 0xee);
        v[i] = _mm512_shuffle_f32x4(low01, low23, 0x88);
        v[i + 4] = _mm512_shuffle_f32x4(low01, low23, 0xdd);
        v[i + 8] = _mm512_shuffle_f32x4(high01, high23, 0x88);
        v[i + 12] = _mm512_shuffle_f32x4(high01, high23, 0xdd);
    }
}
