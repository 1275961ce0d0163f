// AVX2 with FMA and F16C. Include simd.h.
#pragma once

#include <immintrin.h>

#define LT_FOR_ISA(name) name##_avx2
#define LT_LANES 8
#define LT_REGISTERS 16
#define V_FMA_IS_FUSED
#define V_NAN_GIVES_SECOND

typedef float vf __attribute__((vector_size(32)));
typedef uint32_t vbits __attribute__((vector_size(32)));
typedef __m256 vmask;

LT_INLINE __m256i v_first_lanes(int64_t n) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// Transposes four vectors within each of their 128-bit parts.
LT_INLINE void v_transpose_quads(vf v[4]) {
    const vf low01 = _mm256_unpacklo_ps(v[0], v[1]);
    const vf high01 = _mm256_unpackhi_ps(v[0], v[1]);
    const vf low23 = _mm256_unpacklo_ps(v[2], v[3]);
    const vf high23 = _mm256_unpackhi_ps(v[2], v[3]);
    v[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    v[1] = _mm256_shuffle_ps(low01, low23, 0xee);
    v[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    v[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}

LT_INLINE vf v_set(float value) {
    return _mm256_set1_ps(value);
}

LT_INLINE void v_store(float *to, vf value) {
    _mm256_storeu_ps(to, value);
}

LT_INLINE vf v_fma(vf a, vf b, vf c) {
    return _mm256_fmadd_ps(a, b, c);
}

LT_INLINE vmask v_less(vf a, vf b) {
    return _mm256_cmp_ps(a, b, _CMP_LT_OQ);
}

LT_INLINE vmask v_equal(vf a, vf b) {
    return _mm256_cmp_ps(a, b, _CMP_EQ_OQ);
}

LT_INLINE vf v_select(vmask condition, vf a, vf b) {
    return _mm256_blendv_ps(b, a, condition);
}

LT_INLINE bool v_any(vmask condition) {
    return _mm256_movemask_ps(condition) != 0;
}

LT_INLINE vf v_max(vf a, vf b) {
    return _mm256_max_ps(a, b);
}

LT_INLINE vf v_min(vf a, vf b) {
    return _mm256_min_ps(a, b);
}

LT_INLINE vf v_sqrt(vf a) {
    return _mm256_sqrt_ps(a);
}

LT_INLINE vf v_floor(vf a) {
    return _mm256_floor_ps(a);
}

LT_INLINE vf v_round(vf a) {
    return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

LT_INLINE vbits v_bits(vf a) {
    return (vbits)a;
}

LT_INLINE vf v_from_bits(vbits bits) {
    return (vf)bits;
}

LT_INLINE vf v_load_n(const float *from, int64_t n) {
    return _mm256_maskload_ps(from, v_first_lanes(n));
}

LT_INLINE vf v_load_between(const float *from, int64_t first, int64_t end) {
    return _mm256_maskload_ps(from, _mm256_andnot_si256(v_first_lanes(first), v_first_lanes(end)));
}

LT_INLINE void v_store_n(float *to, vf value, int64_t n) {
    // By halves: the masked store is very slow on AMD's cores.
    if (n == LT_LANES) {
        v_store(to, value);
        return;
    }
    __m128 part = _mm256_castps256_ps128(value);
    if (n & 4) {
        _mm_storeu_ps(to, part);
        part = _mm256_extractf128_ps(value, 1);
        to += 4;
    }
    if (n & 2) {
        memcpy(to, &part, 2 * sizeof *to);
        part = _mm_movehl_ps(part, part);
        to += 2;
    }
    if (n & 1) {
        _mm_store_ss(to, part);
    }
}

LT_INLINE vbits v_load_u16(const uint16_t *from) {
    return (vbits)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from));
}

LT_INLINE void v_store_u16(uint16_t *to, vbits bits) {
    const __m256i words = (__m256i)bits;
    _mm_storeu_si128((__m128i *)to,
                     _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
}

LT_INLINE vf v_load_f16(const uint16_t *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

LT_INLINE void v_store_f16(uint16_t *to, vf value) {
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

LT_INLINE float v_reduce_sum(vf a) {
    __m128 part = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    part = _mm_add_ps(part, _mm_movehl_ps(part, part));
    return _mm_cvtss_f32(_mm_add_ss(part, _mm_movehdup_ps(part)));
}

LT_INLINE float v_reduce_max(vf a) {
    __m128 part = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    part = _mm_max_ps(part, _mm_movehl_ps(part, part));
    return _mm_cvtss_f32(_mm_max_ss(part, _mm_movehdup_ps(part)));
}

LT_INLINE vf v_pick(vf a, vbits lanes) {
    return _mm256_permutevar8x32_ps(a, (__m256i)lanes);
}

LT_INLINE vf v_evens(vf a, vf b) {
    return (vf)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xd8);
}

LT_INLINE vf v_odds(vf a, vf b) {
    return (vf)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0xdd), 0xd8);
}

LT_INLINE void v_zip(vf evens, vf odds, vf pair[2]) {
    const vf low = _mm256_unpacklo_ps(evens, odds);
    const vf high = _mm256_unpackhi_ps(evens, odds);
    pair[0] = _mm256_permute2f128_ps(low, high, 0x20);
    pair[1] = _mm256_permute2f128_ps(low, high, 0x31);
}

LT_INLINE void v_transpose(vf v[LT_LANES]) {
    v_transpose_quads(v);
    v_transpose_quads(v + 4);
    LT_UNROLL
    for (int i = 0; i < 4; i++) {
        const vf low = _mm256_permute2f128_ps(v[i], v[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(v[i], v[i + 4], 0x31);
        v[i] = low;
    }
}
