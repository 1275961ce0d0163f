// A shape whose elements shaders find from one index, through shaders/grid.glsl.
#pragma once

#include "vulkan/product/divisor.h"

struct lt_vk_grid {
    struct lt_vk_divisor lengths[3];
    uint32_t count;
};

// For fewer than 2^31 elements.
static inline struct lt_vk_grid lt_vk_grid(int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    return (struct lt_vk_grid){{lt_vk_divisor(ne0), lt_vk_divisor(ne1), lt_vk_divisor(ne2)},
                               (uint32_t)(ne0 * ne1 * ne2 * ne3)};
}

// The exponent of the first power of two that reaches `value`.
static inline uint32_t lt_vk_log2_up(int64_t value) {
    return value > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)value - 1) : 0;
}
