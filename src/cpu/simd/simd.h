// The vector type and operations that kernels are written in, for the instruction set being compiled.
//
//   vf, LT_LANES            a vector of floats, with + - * / among vectors and with float constants
//   LT_REGISTERS            how many of them the CPU holds
//   the v_ functions of math/functions.h, whose conditions have the type vmask
//   v_load, v_store         at any address
//   v_load_n, v_store_n     the first n lanes, 0 <= n <= LT_LANES, touching no other memory; the rest load as 0
//   v_load_between(from, first, end)   the same for the lanes from `first` to before `end`
//   v_load_f16, v_store_f16, v_load_bf16, v_store_bf16, and v_load_as, v_store_as for n lanes of any float type
//   v_max, v_min            the hardware's: either operand may win against NaN
//   v_reduce_sum, v_reduce_max   over the lanes, in a fixed order
//   v_mantissa(a)           a / v_pow2(v_exponent(a))
//   v_iota()                0, 1, 2 ...
//   v_pick(a, lanes)        the lanes of a that the integers name, modulo LT_LANES
//   v_evens(a, b)           lanes 0, 2, 4 ... of a followed by b; v_odds the others
//   v_zip(evens, odds, pair)     undoes both
//   v_transpose(v)          of LT_LANES vectors, in place
#pragma once

#include "base/common.h"
#include "base/half.h"
#include "ggml.h"

#if defined(LT_COMPILE_AVX512)
#include "cpu/simd/avx512.h"
#elif defined(LT_COMPILE_AVX2)
#include "cpu/simd/avx2.h"
#elif defined(LT_COMPILE_NEON)
#include "cpu/simd/neon.h"
#else
#include "cpu/simd/scalar.h"
#endif

#define LT_FUNCTION LT_INLINE

LT_INLINE vf v_load(const float *from) {
    vf value;
    memcpy(&value, from, sizeof value);
    return value;
}

// Makes the compiler load a value once, where it would repeat the load in each instruction that uses it.
LT_INLINE vf v_in_register(vf value) {
#if defined(__AVX2__) && (LT_LANES == 8 || defined(__AVX512F__))
    __asm__("" : "+v"(value));
#endif
    return value;
}

// A store to an aligned address that does not first read the line into the cache, where the CPU has one.
LT_INLINE void v_stream(float *to, vf value) {
#if defined(__AVX512F__) && LT_LANES == 16
    _mm512_stream_ps(to, value);
#elif LT_LANES == 8
    _mm256_stream_ps(to, value);
#else
    v_store(to, value);
#endif
}

LT_INLINE vf v_iota(void) {
    static const float lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return v_load(lanes);
}

LT_INLINE vf v_abs(vf a) {
    return v_from_bits(v_bits(a) & 0x7fffffffU);
}

// Adding 2^23 leaves a whole number in the low bits. A NaN gives some value, and no undefined conversion.
LT_INLINE vf v_pow2(vf n) {
    return v_from_bits(v_bits(n + (0x1p23F + 127.0F)) << 23);
}

LT_INLINE vf v_exponent(vf a) {
    return v_from_bits(v_bits(a) >> 23 | 0x4b000000U) - (0x1p23F + 127.0F);
}

LT_INLINE vf v_mantissa(vf a) {
    return v_from_bits((v_bits(a) & 0x007fffffU) | 0x3f800000U);
}

LT_INLINE void v_store_low_bytes(int8_t *to, vbits bits) {
#if defined(__AVX512F__) && LT_LANES == 16
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8((__m512i)bits));
#elif LT_LANES == 8
    const __m256i lows = _mm256_shuffle_epi8((__m256i)bits, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64((__m128i *)to,
                     _mm_unpacklo_epi32(_mm256_castsi256_si128(lows), _mm256_extracti128_si256(lows, 1)));
#else
    uint32_t words[LT_LANES];
    memcpy(words, &bits, sizeof words);
    for (int i = 0; i < LT_LANES; i++) {
        to[i] = (int8_t)words[i];
    }
#endif
}

LT_INLINE vf v_load_bf16(const uint16_t *from) {
    return v_from_bits(v_load_u16(from) << 16);
}

LT_INLINE void v_store_bf16(uint16_t *to, vf value) {
    const vbits bits = v_bits(value);
    const vf rounded = v_from_bits(bits + 0x7fffU + (bits >> 16 & 1U));
    v_store_u16(to, v_bits(v_select(v_equal(value, value), rounded, v_from_bits(bits | 0x400000U))) >> 16);
}

#ifndef V_HAS_MASKED_HALVES
// Between the first n halves of a vector's worth and memory. Loading leaves the rest as they are, or 0.
LT_INLINE void v_load_halves(uint16_t part[LT_LANES], const void *from, int64_t n) {
    memcpy(part, from, (size_t)n * sizeof *part);
}

LT_INLINE void v_store_halves(void *to, const uint16_t part[LT_LANES], int64_t n) {
    memcpy(to, part, (size_t)n * sizeof *part);
}
#endif

LT_INLINE vf v_load_as(enum ggml_type type, const void *from, int64_t n) {
    if (type == GGML_TYPE_F32) {
        return n >= LT_LANES ? v_load(from) : v_load_n(from, n);
    }
    uint16_t part[LT_LANES] = {0};
    if (n < LT_LANES) {
        v_load_halves(part, from, n);
        from = part;
    }
    return type == GGML_TYPE_F16 ? v_load_f16(from) : v_load_bf16(from);
}

LT_INLINE void v_store_as(enum ggml_type type, void *to, vf value, int64_t n) {
    if (type == GGML_TYPE_F32) {
        if (n >= LT_LANES) {
            v_store(to, value);
        } else {
            v_store_n(to, value, n);
        }
        return;
    }
    uint16_t part[LT_LANES];
    uint16_t *halves = n < LT_LANES ? part : to;
    if (type == GGML_TYPE_F16) {
        v_store_f16(halves, value);
    } else {
        v_store_bf16(halves, value);
    }
    if (n < LT_LANES) {
        v_store_halves(to, part, n);
    }
}
