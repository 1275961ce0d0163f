// Reads the fields of a quantized block: one text for C, on one block or on a vector of blocks, and for GLSL.
//
// The file that includes this one includes layouts.h and defines:
//   LT_FIELD               what precedes a function
//   LT_LAYOUT, LT_BLOCK    the types of the first two parameters; constant layouts fold the branches away
//   lt_bits, lt_real       32 unsigned bits, and a float
//   lt_block_word(l, b, at)   the four bytes from an even place
//   lt_half_of(bits)       the half-precision number in the low 16 bits
//   lt_real_of(bits)       the value of the bits as a signed integer
#ifndef LT_FIELDS_H
#define LT_FIELDS_H

// Elements k to k + 3 of a plane, a byte each and shifted up by `up` bits. k is a multiple of 4.
LT_FIELD lt_bits lt_plane_quad(LT_LAYOUT l, LT_BLOCK b, int at, int bits, int span, int k, int up) {
    if (span == 1) {
        return (((lt_block_word(l, b, at) >> k) & 15U) * (0x00204081U << up)) & (0x01010101U << up);
    }
    lt_bits word = lt_block_word(l, b, at + LT_PLANE_BYTE(bits, span, k));
    int down = LT_PLANE_SHIFT(bits, span, k) - up;
    return (down >= 0 ? word >> down : word << -down) & ((((1U << bits) - 1U) * 0x01010101U) << up);
}

// The codes of elements k to k + 3, a byte each.
LT_FIELD lt_bits lt_code_quad(LT_LAYOUT l, LT_BLOCK b, int k) {
    lt_bits low = lt_plane_quad(l, b, l.low_at, l.low_bits, l.low_span, k, 0);
    if (l.high_bits > 0) {
        return low | lt_plane_quad(l, b, l.high_at, l.high_bits, l.high_span, k, l.low_bits);
    }
    return l.zero == 128 ? low ^ 0x80808080U : low;
}

LT_FIELD lt_real lt_block_factor(LT_LAYOUT l, LT_BLOCK b, int at) {
    bool low = at % 4 == 0 && at + 4 <= l.bytes;
    return lt_half_of(low ? lt_block_word(l, b, at) : lt_block_word(l, b, at - 2) >> 16);
}

// The 6-bit scales (side 0) or offsets (side 1) of groups g to g + 3.
LT_FIELD lt_bits lt_pair_quad(LT_LAYOUT l, LT_BLOCK b, int g, int side) {
    lt_bits first = lt_block_word(l, b, l.groups_at + 4 * side);
    if (g == 0) {
        return first & 0x3f3f3f3fU;
    }
    return ((lt_block_word(l, b, l.groups_at + 8) >> (4 * side)) & 0x0f0f0f0fU) | ((first >> 2) & 0x30303030U);
}

LT_FIELD lt_bits lt_quad_byte(lt_bits quad, int index) {
    return (quad >> (index % 4 * 8)) & 255U;
}

// The signed integer that a group's scale is of the block's factor, for a layout that has groups.
LT_FIELD lt_bits lt_group_multiple(LT_LAYOUT l, LT_BLOCK b, int g) {
    int first = g / 4 * 4;
    if (l.group_coding == LT_GROUPS_NIBBLES) {
        return lt_quad_byte(lt_block_word(l, b, l.groups_at + first) & 0x0f0f0f0fU, g);
    }
    if (l.group_coding == LT_GROUPS_PLANES) {
        lt_bits quad =
            lt_plane_quad(l, b, l.groups_at, 4, 8, first, 0) | lt_plane_quad(l, b, l.groups_at + 8, 2, 4, first, 4);
        return lt_quad_byte(quad, g) - 32U;
    }
    if (l.group_coding == LT_GROUPS_PAIRS) {
        return lt_quad_byte(lt_pair_quad(l, b, first, 0), g);
    }
    return lt_quad_byte(lt_block_word(l, b, l.groups_at + first) ^ 0x80808080U, g) - 128U;
}

LT_FIELD lt_real lt_group_scale(LT_LAYOUT l, LT_BLOCK b, int g) {
    lt_real factor = lt_block_factor(l, b, l.scale_at);
    if (l.group_coding == LT_GROUPS_NONE) {
        return factor;
    }
    return factor * lt_real_of(lt_group_multiple(l, b, g));
}

// For a layout that has offsets.
LT_FIELD lt_real lt_group_offset(LT_LAYOUT l, LT_BLOCK b, int g) {
    lt_real factor = lt_block_factor(l, b, l.offset_at);
    int first = g / 4 * 4;
    if (l.group_coding == LT_GROUPS_NIBBLES) {
        return -factor * lt_real_of(lt_quad_byte((lt_block_word(l, b, l.groups_at + first) >> 4) & 0x0f0f0f0fU, g));
    }
    if (l.group_coding == LT_GROUPS_PAIRS) {
        return -factor * lt_real_of(lt_quad_byte(lt_pair_quad(l, b, first, 1), g));
    }
    return factor;
}

#endif
