#version 460
// Rounds centred, scaled rows to f16 for the filter by products, eight invocations to a row.
//
// Four more columns make the product of a query q and a row b equal to q.b - |b|^2 / 2 + (R^2 - |q|^2) / 2, which is
// not negative when b lies within R of q. R is the distance of the k-th neighbour so far plus all that rounding can add.
#include "scan.glsl"

layout(constant_id = 1) const bool OF_QUERIES = false;
layout(constant_id = 2) const uint TILE_ROWS = 128;

const uint TEAM = 8, DEPTH = 32;
const float LEAST_HALF = 1.0 / 16384;  // matrix units may flush what is smaller
const float MAX_SQUARE = 2048.0 * 2048; // a row with a longer norm passes every filter
const float HIGH = 256, LOW = 0.125, MAX_TERM = 65504 * HIGH;
const float HALF_ROUNDING = 1.01 / 2048;

float to_half(float value) {
    return abs(value) < LEAST_HALF ? 0 : unpackHalf2x16(f16_bits(value)).x;
}

// Rows are stored in tiles, DEPTH columns at a time. The last two words of a row are the added columns.
Words word_at(uint row, uint word) {
    uint chunk = row / TILE_ROWS * (p.half_columns / DEPTH) + word / (DEPTH / 2);
    uint64_t tile = row_address(OF_QUERIES ? p.query_halves : p.base_halves, chunk, TILE_ROWS * DEPTH / 2);
    return Words(tile + (row % TILE_ROWS * (DEPTH / 2) + word % (DEPTH / 2)) * 4);
}

uint split(float term) {
    float high = to_half(term / HIGH);
    return packHalf2x16(vec2(high, to_half((term - high * HIGH) / LOW)));
}

float query_term(uint query, float square) {
    float norm = sqrt(square), radius = sqrt(key_square(best_of(query).at[p.k - 1])) * p.scale;
    radius += HALF_ROUNDING * (2 * radius + 2 * norm) + 2 * LEAST_HALF * sqrt(float(p.columns));
    float summing = (p.half_columns + 64) / 8388608.0 * (norm + radius) * (norm + radius) + LEAST_HALF;
    return min((radius * radius - square) / 2 + summing, MAX_TERM);
}

void main() {
    uint row = GLOBAL_ID / TEAM, rows = OF_QUERIES ? p.query_rows : p.base_rows;
    uint source = OF_QUERIES ? min(row, rows - 1) : Words(p.order).at[min(row, rows - 1)];
    Floats values = Floats(row_address(OF_QUERIES ? p.queries : p.base, source, p.columns));
    uint n_words = p.half_columns / 2 - 2;
    float square = 0;
    for (uint word = LOCAL_ID % TEAM; word < n_words; word += TEAM) {
        vec2 pair;
        [[unroll]] for (uint j = 0; j < 2; j++) {
            uint c = 2 * word + j;
            pair[j] = c < p.columns ? to_half(clamp((values.at[c] - Floats(p.centre).at[c]) * p.scale, -4096, 4096)) : 0;
        }
        square += dot(pair, pair);
        word_at(row, word).at[0] = packHalf2x16(pair);
    }
    [[unroll]] for (uint lane = 1; lane < TEAM; lane *= 2) {
        square += subgroupShuffleXor(square, lane);
    }
    for (uint word = LOCAL_ID % TEAM; square > MAX_SQUARE && word < n_words; word += TEAM) {
        word_at(row, word).at[0] = 0;
    }
    if (LOCAL_ID % TEAM == 0) {
        float term = row >= rows          ? -MAX_TERM
                     : square > MAX_SQUARE ? MAX_TERM
                     : OF_QUERIES          ? query_term(row, square)
                                           : -square / 2;
        word_at(row, n_words + uint(OF_QUERIES)).at[0] = split(term);
        word_at(row, n_words + uint(!OF_QUERIES)).at[0] = packHalf2x16(vec2(HIGH, LOW));
    }
}
