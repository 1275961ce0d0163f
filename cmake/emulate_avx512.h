// Included before each AVX-512 kernel when LATHE_EMULATE_AVX512 is on: SIMDe, and the intrinsics that it lacks.
#pragma once

#include <immintrin.h>
#include <string.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

union lt_lanes {
    __m512 ps;
    __m512i si;
    __m256 ps_halves[2];
    __m256i si_halves[2];
    __m128i quarters[4];
    uint32_t u32[16];
    uint16_t u16[32];
};

static inline __m512 lt_maskz_loadu_ps(unsigned mask, const float *from) {
    union lt_lanes result = {0};
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1) {
            memcpy(&result.u32[i], from + i, sizeof(float));
        }
    }
    return result.ps;
}

static inline void lt_mask_storeu_ps(float *to, unsigned mask, __m512 value) {
    const union lt_lanes lanes = {.ps = value};
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1) {
            memcpy(to + i, &lanes.u32[i], sizeof(float));
        }
    }
}

static inline __m512i lt_cvtepu16_epi32(__m256i value) {
    const union lt_lanes in = {.si_halves = {value}};
    return (union lt_lanes){.si_halves = {_mm256_cvtepu16_epi32(in.quarters[0]), _mm256_cvtepu16_epi32(in.quarters[1])}}
        .si;
}

static inline __m256i lt_cvtepi32_epi16(__m512i value) {
    const union lt_lanes in = {.si = value};
    union lt_lanes result = {0};
    for (int i = 0; i < 16; i++) {
        result.u16[i] = (uint16_t)in.u32[i];
    }
    return result.si_halves[0];
}

static inline __m512 lt_cvtph_ps(__m256i value) {
    const union lt_lanes in = {.si_halves = {value}};
    return (union lt_lanes){.ps_halves = {_mm256_cvtph_ps(in.quarters[0]), _mm256_cvtph_ps(in.quarters[1])}}.ps;
}

// Rounds to nearest.
static inline __m256i lt_cvtps_ph(__m512 value) {
    const union lt_lanes in = {.ps = value};
    return _mm256_set_m128i(_mm256_cvtps_ph(in.ps_halves[1], 0), _mm256_cvtps_ph(in.ps_halves[0], 0));
}

static inline __m512 lt_shuffle_f32x4(__m512 a, __m512 b, int order) {
    const union lt_lanes low = {.ps = a};
    const union lt_lanes high = {.ps = b};
    return (union lt_lanes){.quarters = {low.quarters[order & 3], low.quarters[order >> 2 & 3],
                                         high.quarters[order >> 4 & 3], high.quarters[order >> 6 & 3]}}
        .ps;
}

// SIMDe's own mistakes _MM_FROUND_NO_EXC for part of the direction.
#undef _mm512_roundscale_ps
#define _mm512_roundscale_ps(value, rounding)                                                                 \
    ((union lt_lanes){.ps_halves = {_mm256_round_ps((union lt_lanes){.ps = (value)}.ps_halves[0], rounding),  \
                                    _mm256_round_ps((union lt_lanes){.ps = (value)}.ps_halves[1], rounding)}} \
         .ps)

#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#undef _mm512_cvtepu16_epi32
#undef _mm512_cvtepi32_epi16
#undef _mm512_cvtph_ps
#undef _mm512_cvtps_ph
#undef _mm512_shuffle_f32x4
#define _mm512_maskz_loadu_ps lt_maskz_loadu_ps
#define _mm512_mask_storeu_ps lt_mask_storeu_ps
#define _mm512_cvtepu16_epi32 lt_cvtepu16_epi32
#define _mm512_cvtepi32_epi16 lt_cvtepi32_epi16
#define _mm512_cvtph_ps lt_cvtph_ps
#define _mm512_cvtps_ph(value, rounding) lt_cvtps_ph(value)
#define _mm512_shuffle_f32x4 lt_shuffle_f32x4
