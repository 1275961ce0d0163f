// Division of numbers below 2^31 by what divisor.h has prepared.
#ifndef DIVISOR_GLSL
#define DIVISOR_GLSL

struct Divisor {
    uint value, multiplier, shift;
};

uint divide(uint number, Divisor by) {
    uint high, low;
    umulExtended(number, by.multiplier, high, low);
    return (high + number) >> by.shift;
}

// The position of an index in a shape whose first two lengths are given.
ivec3 position_in(uint index, Divisor lengths[2]) {
    uint line = divide(index, lengths[0]), plane = divide(line, lengths[1]);
    return ivec3(index - line * lengths[0].value, line - plane * lengths[1].value, plane);
}

#endif
