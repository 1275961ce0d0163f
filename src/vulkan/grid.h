// A shape whose elements shaders find from one index, through shaders/grid.glsl.
#pragma once

#include "vulkan/product/divisor.h"

struct lt_vk_grid {
    struct lt_vk_divisor lengths[3];
    uint32_t count;
};

static inline int64_t lt_vk_positions(const int64_t ne[4]) {
    return ne[0] * ne[1] * ne[2] * ne[3];
}

// The count is right for fewer than 2^31 positions.
static inline struct lt_vk_grid lt_vk_grid(const int64_t ne[4]) {
    return (struct lt_vk_grid){{lt_vk_divisor(ne[0]), lt_vk_divisor(ne[1]), lt_vk_divisor(ne[2])},
                               (uint32_t)lt_vk_positions(ne)};
}

// The exponent of the first power of two that reaches `value`.
static inline uint32_t lt_vk_log2_up(int64_t value) {
    return value > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)value - 1) : 0;
}

// The rank that grid_position needs for a shape.
static inline uint32_t lt_vk_rank(const int64_t ne[4]) {
    return ne[2] * ne[3] > 1 ? 4 : ne[1] > 1 ? 2 : 1;
}
