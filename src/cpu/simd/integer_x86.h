// See integer.h. The AVX-512 form needs VNNI, which callers check at run time.
#pragma once

#include <immintrin.h>

LT_INLINE __m128i vi_load_piece(const char *bytes) {
    return _mm_loadu_si128((const __m128i *)bytes);
}

#ifdef LT_COMPILE_AVX512

#define VI_CENTRES_FULL 0
#define VI_USES_RANGE 0
#define VI_NATIVE __m512i
#define VI_CALL(name) _mm512_##name

// From every fourth row.
LT_INLINE __m512i vi_load_pieces(const char *rows, int64_t stride) {
    __m512i pieces = _mm512_castsi128_si512(vi_load_piece(rows));
    pieces = _mm512_inserti32x4(pieces, vi_load_piece(rows + 4 * stride), 1);
    pieces = _mm512_inserti32x4(pieces, vi_load_piece(rows + 8 * stride), 2);
    return _mm512_inserti32x4(pieces, vi_load_piece(rows + 12 * stride), 3);
}

LT_INLINE vf vi_half(vi a) {
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)a));
}

// In assembly, so that the rest of the AVX-512 kernels are compiled without VNNI.
LT_INLINE vi vi_dot(vi sum, vi codes, vi bytes, enum vi_range range) {
    (void)range;
#ifdef LT_EMULATE_AVX512
    return (vi)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)codes, (__m512i)bytes);
#else
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(codes), "v"(bytes));
    return sum;
#endif
}

#else

#define VI_CENTRES_FULL 1
#define VI_USES_RANGE 1
#define VI_NATIVE __m256i
#define VI_CALL(name) _mm256_##name

LT_INLINE __m256i vi_load_pieces(const char *rows, int64_t stride) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(vi_load_piece(rows)), vi_load_piece(rows + 4 * stride), 1);
}

LT_INLINE vf vi_half(vi a) {
    const __m256i low = (__m256i)(a & 0xffffU);
    return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

LT_INLINE vi vi_add_pairs(vi pairs) {
    return (vi)_mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi16(1));
}

// Sums of two products saturate at 16 bits, so full codes are centred and hand their signs to the bytes.
LT_INLINE vi vi_dot(vi sum, vi codes, vi bytes, enum vi_range range) {
    if (range == VI_FULL) {
        const __m256i centred = (__m256i)(codes ^ 0x80808080U);
        bytes = (vi)_mm256_sign_epi8((__m256i)bytes, centred);
        codes = (vi)_mm256_abs_epi8(centred);
    }
    const __m256i pairs = _mm256_maddubs_epi16((__m256i)codes, (__m256i)bytes);
    sum = range == VI_TINY ? (vi)_mm256_add_epi16((__m256i)sum, pairs) : sum + vi_add_pairs((vi)pairs);
    __asm__("" : "+x"(sum)); // keeps the additions in order, and with them the sums in registers
    return sum;
}

LT_INLINE vi vi_dot_total(vi sum, enum vi_range range) {
    return range == VI_TINY ? vi_add_pairs(sum) : sum;
}

#endif

LT_INLINE void vi_load_quads(const char *rows, int64_t stride, vi words[4]) {
    const VI_NATIVE a = vi_load_pieces(rows, stride);
    const VI_NATIVE b = vi_load_pieces(rows + stride, stride);
    const VI_NATIVE c = vi_load_pieces(rows + 2 * stride, stride);
    const VI_NATIVE d = vi_load_pieces(rows + 3 * stride, stride);
    const VI_NATIVE low[2] = {VI_CALL(unpacklo_epi32)(a, b), VI_CALL(unpacklo_epi32)(c, d)};
    const VI_NATIVE high[2] = {VI_CALL(unpackhi_epi32)(a, b), VI_CALL(unpackhi_epi32)(c, d)};
    words[0] = (vi)VI_CALL(unpacklo_epi64)(low[0], low[1]);
    words[1] = (vi)VI_CALL(unpackhi_epi64)(low[0], low[1]);
    words[2] = (vi)VI_CALL(unpacklo_epi64)(high[0], high[1]);
    words[3] = (vi)VI_CALL(unpackhi_epi64)(high[0], high[1]);
}
