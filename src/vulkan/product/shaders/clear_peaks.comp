#version 460
// Zeroes words.
#include "common.glsl"

PARAMS {
    uint64_t words;
    uint count;
} p;

void main() {
    if (GLOBAL_ID < p.count) {
        Words(p.words).at[GLOBAL_ID] = 0;
    }
}
