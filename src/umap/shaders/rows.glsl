// Addresses within row-major arrays, which may be larger than 4 GiB.
#ifndef ROWS_GLSL
#define ROWS_GLSL

#include "common.glsl"

// For rows of `length` words.
uint64_t row_address(uint64_t array, uint row, uint length) {
    return array + uint64_t(row) * uint64_t(length) * 4;
}

#endif
