// The functions of INDEXED steps, and the places of their parameters in ints and floats. Read by C and GLSL.
//
// ints[0] is the function's position in the list. Every view has elements of 32 bits, and axes shorter than 2^30.
#ifndef LT_INDEXED_LIST_H
#define LT_INDEXED_LIST_H

// X(NAME, name, what divides dst's axes 0 and 2 to give the positions that lt_<name> is called for)
#define LT_INDEXED_FUNCTIONS(X) \
    X(TAPS, taps, 1, 1)         \
    X(ANGLES, angles, 1, 2)     \
    X(ROTATE, rotate, 2, 1)

// TAPS writes the table of a RESAMPLE step. Result element i lies at (i * FACTOR + SHIFT) / DIVISOR among LENGTH source
// elements. floats[0] is the radius of a triangle filter, and floats[1] the source elements that any filter reaches to
// each side. The ADJOINT table carries results back to their sources. No run of taps starts after LATEST.
#define LT_TAPS_FILTER 1
#define LT_TAPS_FACTOR 2
#define LT_TAPS_SHIFT 3
#define LT_TAPS_DIVISOR 4
#define LT_TAPS_LENGTH 5
#define LT_TAPS_ADJOINT 6
#define LT_TAPS_LATEST 7
#define LT_FILTER_NEAREST 0
#define LT_FILTER_TRIANGLE 1
#define LT_FILTER_CUBIC 2

// ANGLES: dst[pair, token, 0 and 1] = the cosine and sine, each times its gain, of the position src[0][token, section]
// times RATIO^pair, over src[1][pair] if present, times SCALE. A pair before the ramp, given by its start and length,
// has the scale moved towards 1 by BLEND.
#define LT_ANGLES_REAL 1 // the positions are floats
#define LT_ANGLES_SECTIONING 2
#define LT_ANGLES_SECTIONS 3 // four lengths
#define LT_SECTIONS_NONE 0
#define LT_SECTIONS_SERIAL 1
#define LT_SECTIONS_RESTARTING 2
#define LT_SECTIONS_INTERLEAVED 3
// In floats:
#define LT_ANGLES_RATIO 0 // the sum of two
#define LT_ANGLES_SCALE 2
#define LT_ANGLES_BLEND 3
#define LT_ANGLES_RAMP 4
#define LT_ANGLES_GAINS 6

// ROTATE turns elements pair * SPACING and PARTNER further on, of each row of src[0], by the angles src[1].
#define LT_ROTATE_SPACING 1
#define LT_ROTATE_PARTNER 2

#endif
