// Packing: the pass that gives the tiled kernels their operands in one form, whatever their type and strides.
//
// A packed operand is [step][row][64 bytes]. The 64 bytes are a slab of channels, a row is a filter or a pixel of the
// zero-padded image, and a filter has a step for each tap of each slab. For the matrix units every row is scaled by a
// power of two, and after the steps each row has a float, whose square undoes that.
#pragma once

#include "vulkan/dispatch.h"

#define LT_VK_SLAB_BYTES 64
// Packed rows come in multiples of this, so that a subgroup's tile never reads past them.
#define LT_VK_ROW_UNIT 64

enum lt_vk_format {
    LT_VK_FORMAT_F32,   // 16 channels to a slab
    LT_VK_FORMAT_HALF,  // 32 channels, rounded to f16
    LT_VK_FORMAT_SPLIT, // 16 channels, each as the sum of two f16
};

struct lt_vk_operand {
    struct lt_view view; // [channel, x, y, item]
    // Row (x, y, item), within `extent`, starts at (x, y) * stride - pad. Its channels gather a window of `size`.
    struct lt_window window;
    int64_t extent[2];
    int64_t taps[2]; // of a filter, beyond those gathered as channels
    bool is_filter;
    bool scaled_by_item; // one sum reads several rows, which must then share a scale
};

static inline int64_t lt_vk_slab_channels(enum lt_vk_format format) {
    return format == LT_VK_FORMAT_HALF ? 32 : 16;
}

int64_t lt_vk_packed_rows(const struct lt_vk_operand *operand);
int64_t lt_vk_packed_steps(const struct lt_vk_operand *operand, enum lt_vk_format format);

static inline int64_t lt_vk_packed_bytes(const struct lt_vk_operand *operand, enum lt_vk_format format) {
    return lt_vk_packed_rows(operand) * lt_vk_packed_steps(operand, format) * LT_VK_SLAB_BYTES;
}

struct lt_vk_packed {
    char *data, *roots;
    struct lt_range range; // of both
};

struct lt_vk_packed lt_vk_pack(struct lt_vk_recorder *recorder, const struct lt_vk_operand *operand,
                               enum lt_vk_format format);
