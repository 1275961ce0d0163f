// The values of quantized blocks. `type` is a constant, so that only one layout's code remains.
#ifndef QUANT_GLSL
#define QUANT_GLSL

#include "common.glsl"
#include "quant/layouts.h"

// Any other type gives a layout without bytes.
lt_layout layout_of(uint type) {
#define TRY_LAYOUT(TYPE, code, a, b, c, d, e, f, g, h, i, j, k, l, m, n) \
    if (type == code) { found = lt_layout(a, b, c, d, e, f, g, h, i, j, k, l, m, n); }
    lt_layout found = lt_layout(32, 0, 32, 0, 0, 8, 1, 0, 8, 1, 0, 0, 0, 0);
    LT_LAYOUTS(TRY_LAYOUT)
    return found;
}

// Blocks whose size is a multiple of 4 are aligned to 4, and the others to 2.
uint lt_block_word(lt_layout l, uint64_t block, int at) {
    if (l.bytes % 4 == 0) {
        return Words(block + uint(at)).at[0];
    }
    Shorts halves = Shorts(block + uint(at));
    return uint(halves.at[0]) | uint(halves.at[1]) << 16;
}

#define LT_FIELD
#define LT_LAYOUT lt_layout
#define LT_BLOCK uint64_t
#define lt_bits uint
#define lt_real float
#define lt_half_of(bits) unpackHalf2x16(bits).x
#define lt_real_of(bits) float(int(bits))
#include "quant/fields.h"

// The group that holds an element of a row.
struct QuantGroup {
    uint64_t block;
    float scale, offset;
};

QuantGroup quant_group(uint type, uint64_t row, uint k) {
    lt_layout l = layout_of(type);
    uint64_t block = row + k / uint(l.elements) * uint(l.bytes);
    int g = int(k % uint(l.elements) / uint(l.group));
    return QuantGroup(block, lt_group_scale(l, block, g), l.offset_at == LT_NO_OFFSET ? 0 : lt_group_offset(l, block, g));
}

// Elements k to k + 3 of the row, which lie in the group.
vec4 quant_quad(uint type, QuantGroup group, uint k) {
    lt_layout l = layout_of(type);
    uint codes = lt_code_quad(l, group.block, int(k % uint(l.elements)));
    // Placing a code in the last bits of 2^23 is faster than converting it.
    precise vec4 levels = uintBitsToFloat(uvec4(codes, codes >> 8, codes >> 16, codes >> 24) & 255u | 0x4b000000u) - (8388608.0 + float(l.zero));
    // The product is exact or has no sum after it, so a fused multiply-add changes nothing.
    return l.offset_at == LT_NO_OFFSET ? levels * group.scale : levels * group.scale + group.offset;
}

#endif
