// The order that floats are sorted in: one text for C and GLSL.
#ifndef LT_ORDER_H
#define LT_ORDER_H

// From a float's bits, an integer that rises with it. Both zeros are equal, and NaN is the greatest.
#define LT_SORT_KEY(bits) (((bits)&0x7fffffff) > 0x7f800000 ? 0x7fffffff : (bits) < 0 ? -((bits)&0x7fffffff) : (bits))

#endif
