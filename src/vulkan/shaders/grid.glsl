// Positions in a shape that grid.h has prepared.
#ifndef GRID_GLSL
#define GRID_GLSL

#include "vulkan/product/shaders/divisor.glsl"

struct Grid {
    Divisor lengths[3];
    uint count;
};

// `rank` is a constant: the axes from there on have length 1.
ivec4 grid_position(uint index, Grid grid, uint rank) {
    uint row = rank > 1 ? divide(index, grid.lengths[0]) : 0;
    uint plane = rank > 2 ? divide(row, grid.lengths[1]) : 0;
    uint item = rank > 2 ? divide(plane, grid.lengths[2]) : 0;
    return ivec4(index - row * grid.lengths[0].value, row - plane * grid.lengths[1].value,
                 plane - item * grid.lengths[2].value, item);
}

#endif
