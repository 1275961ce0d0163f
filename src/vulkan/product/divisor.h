// Division by a multiplication and a shift, as shaders/divisor.glsl does it. GPUs have no integer divider.
#pragma once

#include <stdint.h>

struct lt_vk_divisor {
    uint32_t value, multiplier, shift;
};

// For a value from 1 to 2^31 - 1.
static inline struct lt_vk_divisor lt_vk_divisor(int64_t value) {
    uint32_t shift = 0;
    while ((int64_t)1 << shift < value) {
        shift++;
    }
    const uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)value;
    return (struct lt_vk_divisor){(uint32_t)value, (uint32_t)((excess << 32) / (uint64_t)value + 1), shift};
}
