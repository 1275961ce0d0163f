// The two 16-bit float formats, without hardware support. Narrowing rounds to nearest, ties to even.
#pragma once

#include "base/common.h"

static inline float lt_f16_to_float(uint16_t half) {
    const int32_t magnitude = half & 0x7fff;
    float value;
    if (magnitude >= 0x7c00) {
        value = lt_bits_float(0x7f800000 | magnitude << 13);
    } else if (magnitude >= 0x400) {
        value = lt_bits_float((magnitude << 13) + ((127 - 15) << 23));
    } else {
        value = (float)magnitude * 0x1p-24F;
    }
    return half & 0x8000 ? -value : value;
}

static inline uint16_t lt_float_to_f16(float value) {
    const uint32_t bits = (uint32_t)lt_float_bits(value);
    const int32_t magnitude = (int32_t)(bits & 0x7fffffff);
    int32_t half;
    if (magnitude > 0x7f800000) {
        half = 0x7e00;
    } else if (magnitude >= 0x47800000) {
        half = 0x7c00;
    } else if (magnitude >= 0x38800000) {
        half = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    } else {
        // Next to 0.5 a float's last place is a subnormal half's, so the addition does the rounding.
        half = lt_float_bits(lt_bits_float(magnitude) + 0.5F) - lt_float_bits(0.5F);
    }
    return (uint16_t)((bits >> 16 & 0x8000) | (uint32_t)half);
}

static inline float lt_bf16_to_float(uint16_t half) {
    return lt_bits_float((int32_t)((uint32_t)half << 16));
}

static inline uint16_t lt_float_to_bf16(float value) {
    const uint32_t bits = (uint32_t)lt_float_bits(value);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)(is_nan ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
