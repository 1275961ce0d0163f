// Vectors of LT_LANES 32-bit integers, and dot products of the four bytes in each lane.
//
//   vi_load_quads(rows, stride, words)   16 bytes from each of LT_LANES rows: lane r of words[i] is row r's word i
//   vi_half(a), vi_real(a)               each lane's low half as a half-precision number; its signed value
//   vi_dot(sum, codes, bytes, range)     adds the products of unsigned codes with signed bytes above -128
//   vi_dot_with(sum, codes, bytes, range)  the same with four bytes in memory, for all lanes
//   vi_dot_total(sum, range)             the sum that a run of vi_dot from zero has built
#pragma once

#include "base/half.h"
#include "cpu/simd/simd.h"

// What bounds the codes of a run: their sum over a lane's pairs of bytes fits 16 bits, each is below 128, or nothing.
enum vi_range { VI_TINY, VI_SMALL, VI_FULL };

#if LT_LANES > 1
typedef uint32_t vi __attribute__((vector_size(LT_LANES * 4)));
typedef int32_t vi_signed __attribute__((vector_size(LT_LANES * 4)));

LT_INLINE vf vi_real(vi a) {
    return __builtin_convertvector((vi_signed)a, vf);
}
#else
typedef uint32_t vi;

LT_INLINE vf vi_real(vi a) {
    return (float)(int32_t)a;
}
#endif

LT_INLINE vi vi_broadcast(const void *word) {
    uint32_t value;
    memcpy(&value, word, sizeof value);
    return (vi){0} + value;
}

#if defined(LT_COMPILE_AVX512) || defined(LT_COMPILE_AVX2)
#include "cpu/simd/integer_x86.h"
#elif defined(LT_COMPILE_NEON)
#include "cpu/simd/integer_neon.h"
#else

// Whether vi_dot takes 128 from codes of the full range.
#define VI_CENTRES_FULL 0
// Whether the range changes the instructions.
#define VI_USES_RANGE 0

LT_INLINE void vi_load_quads(const char *rows, int64_t stride, vi words[4]) {
    (void)stride;
    memcpy(words, rows, 4 * sizeof(vi));
}

LT_INLINE vf vi_half(vi a) {
    return lt_f16_to_float((uint16_t)a);
}

LT_INLINE vi vi_dot(vi sum, vi codes, vi bytes, enum vi_range range) {
    (void)range;
    for (int shift = 0; shift < 32; shift += 8) {
        sum += (vi)((uint8_t)(codes >> shift) * (int8_t)(bytes >> shift));
    }
    return sum;
}

#endif

LT_INLINE vi vi_dot_with(vi sum, vi codes, const int8_t bytes[4], enum vi_range range) {
#if defined(LT_COMPILE_AVX512) && !defined(LT_EMULATE_AVX512)
    (void)range;
    __asm__("vpdpbusd %2%{1to16%}, %1, %0" : "+v"(sum) : "v"(codes), "m"(*(const int8_t(*)[4])bytes));
    return sum;
#else
    return vi_dot(sum, codes, vi_broadcast(bytes), range);
#endif
}

#if !VI_USES_RANGE
LT_INLINE vi vi_dot_total(vi sum, enum vi_range range) {
    (void)range;
    return sum;
}
#endif
