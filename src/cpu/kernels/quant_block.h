// One quantized block from each of LT_LANES rows, held word by word across the lanes, and its fields.
#pragma once

#include "cpu/simd/integer.h"
#include "cpu/simd/loops.h"
#include "quant/quant.h"

#define PIECE 16
#define MAX_PIECES 13

// Blocks are not whole pieces and may not be overrun, so the body, which lines up with the codes, leaves out bytes at
// either end. Whatever a layout does not use is never loaded.
struct block_words {
    vi head[4], body[4 * MAX_PIECES], tail[4];
};

// A whole vector from each row takes fewer instructions than its pieces.
LT_INLINE void load_square(const char *rows, int64_t stride, vi *words) {
    vf square[LT_LANES];
    LT_UNROLL
    for (int i = 0; i < LT_LANES; i++, rows = lt_advanced(rows, stride)) {
        memcpy(&square[i], rows, sizeof *square);
        square[i] = v_in_register(square[i]);
    }
    v_transpose(square);
    LT_UNROLL
    for (int i = 0; i < LT_LANES; i++) {
        words[i] = v_bits(square[i]);
    }
}

LT_INLINE void load_block(const struct lt_layout layout, const char *rows, int64_t stride, struct block_words *block) {
    const int64_t start = layout.low_at % PIECE;
    vi_load_quads(rows, stride, block->head);
    const int64_t n_pieces = (layout.bytes - start) / PIECE, in_squares = LT_LANES > 4 ? n_pieces & -(LT_LANES / 4) : 0;
    LT_UNROLL
    for (int64_t piece = 0; piece < in_squares; piece += (LT_LANES + 3) / 4) {
        load_square(rows + start + piece * PIECE, stride, &block->body[4 * piece]);
    }
    LT_UNROLL
    for (int64_t piece = in_squares; piece < n_pieces; piece++) {
        vi_load_quads(rows + start + piece * PIECE, stride, &block->body[4 * piece]);
    }
    vi_load_quads(rows + layout.bytes - PIECE, stride, block->tail);
}

LT_INLINE vi word_from(const vi *words, int at) {
    return at % 4 == 0 ? words[at / 4] : words[at / 4] >> 16 | words[at / 4 + 1] << 16;
}

LT_INLINE vi lt_block_word(const struct lt_layout layout, const struct block_words *block, int at) {
    const int start = layout.low_at % PIECE;
    if (at < start) {
        return word_from(block->head, at);
    }
    if (at + 4 > start + (layout.bytes - start) / PIECE * PIECE) {
        return word_from(block->tail, at - (layout.bytes - PIECE));
    }
    return word_from(block->body, at - start);
}

typedef vi lt_bits;
typedef vf lt_real;
#define LT_FIELD LT_INLINE
#define LT_LAYOUT const struct lt_layout
#define LT_BLOCK const struct block_words *
#define lt_half_of vi_half
#define lt_real_of vi_real
#include "quant/fields.h"
