// Where each quantized type keeps its bits. Read by C and GLSL.
//
// A block is cut into groups, and an element's value is (code - zero) * scale + offset, with its group's scale and
// offset. A code's bits lie in a low and a high plane. A plane is a series of runs of `span` bytes: the first `span`
// elements take the lowest `bits` bits of a run's bytes, the next `span` the bits above, until the bytes are full.
#ifndef LT_LAYOUTS_H
#define LT_LAYOUTS_H

// How the groups' scales and offsets follow from the block's two half-precision factors.
#define LT_GROUPS_NONE 0    // the block is one group
#define LT_GROUPS_NIBBLES 1 // a byte each: the scale below, the negated offset above
#define LT_GROUPS_PLANES 2  // scales of 6 bits in two planes, 32 too high
#define LT_GROUPS_PAIRS 3   // eight scales and eight negated offsets of 6 bits, in 12 bytes
#define LT_GROUPS_BYTES 4   // a signed byte for each scale

#define LT_NO_OFFSET (-1)

// All places are in bytes from the start of the block.
struct lt_layout {
    int elements, bytes, group;
    int zero; // 128 stands for codes that are stored as signed bytes
    int low_at, low_bits, low_span;
    int high_at, high_bits, high_span;
    int scale_at, offset_at; // the two factors
    int group_coding, groups_at;
};

// X(TYPE, its ggml_type, the fields of its layout)
// clang-format off
#define LT_LAYOUTS(X)                                                                           \
    X(Q4_0,  2,  32,  18, 32,   8,  2, 4, 16,   0, 0,  1,   0, LT_NO_OFFSET, LT_GROUPS_NONE,     0) \
    X(Q4_1,  3,  32,  20, 32,   0,  4, 4, 16,   0, 0,  1,   0,            2, LT_GROUPS_NONE,     0) \
    X(Q5_0,  6,  32,  22, 32,  16,  6, 4, 16,   2, 1,  1,   0, LT_NO_OFFSET, LT_GROUPS_NONE,     0) \
    X(Q5_1,  7,  32,  24, 32,   0,  8, 4, 16,   4, 1,  1,   0,            2, LT_GROUPS_NONE,     0) \
    X(Q8_0,  8,  32,  34, 32, 128,  2, 8, 32,   0, 0,  1,   0, LT_NO_OFFSET, LT_GROUPS_NONE,     0) \
    X(Q2_K, 10, 256,  84, 16,   0, 16, 2, 32,   0, 0,  1,  80,           82, LT_GROUPS_NIBBLES,  0) \
    X(Q3_K, 11, 256, 110, 16,   4, 32, 2, 32,   0, 1, 32, 108, LT_NO_OFFSET, LT_GROUPS_PLANES,  96) \
    X(Q4_K, 12, 256, 144, 32,   0, 16, 4, 32,   0, 0,  1,   0,            2, LT_GROUPS_PAIRS,    4) \
    X(Q5_K, 13, 256, 176, 32,   0, 48, 4, 32,  16, 1, 32,   0,            2, LT_GROUPS_PAIRS,    4) \
    X(Q6_K, 14, 256, 210, 16,  32,  0, 4, 64, 128, 2, 32, 208, LT_NO_OFFSET, LT_GROUPS_BYTES,  192)
// clang-format on

// The byte of a plane that holds element k, and the place of its bits there.
#define LT_PLANE_BYTE(bits, span, k) ((k) / ((span) * (8 / (bits))) * (span) + (k) % (span))
#define LT_PLANE_SHIFT(bits, span, k) ((k) / (span) % (8 / (bits)) * (bits))

#endif
