// The functions of INDEXED steps, each of which works on one position: one text for C and GLSL. indexed_list.h says
// what they compute.
//
// The file that includes this one defines:
//   LT_INDEXED, LT_STEP            what precedes a function, and the type of its first parameter
//   lt_read(job, s, x, y, z, w)   the 32 bits of an element of src[s]; lt_write(job, x, y, z, w, bits) for dst
//   lt_length(job, s, axis)       of src[s], and 0 when that is absent
//   lt_int_of(job, i), lt_float_of(job, i)     the step's parameters
//   lt_as_float(bits), lt_as_bits(value), LT_AS(type, value), lt_sine(angle), lt_cosine(angle)
//   lt_wide, a number of about 44 bits or more, with lt_wide_of(high, low), lt_wide_mul(a, b), lt_wide_add(a, b),
//   lt_wide_div(a, float) and lt_wide_fraction(a), the float distance from the nearest whole number
#ifndef LT_INDEXED_H
#define LT_INDEXED_H

#include "math/indexed_list.h"

#define LT_INDEXED_FUNCTION(name) LT_INDEXED void name(LT_STEP job, int x, int y, int z, int w)

// Resampling

LT_INDEXED int lt_floor_div(int64_t a, int b) {
    return LT_AS(int, a >= 0 ? a / b : -((b - 1 - a) / b));
}

LT_INDEXED float lt_cubic_weight(float gap) {
    return gap <= 1.0f ? (1.25f * gap - 2.25f) * gap * gap + 1.0f : -0.75f * (gap - 1.0f) * (gap - 2.0f) * (gap - 2.0f);
}

// The sum of a triangle's heights at up to `limit` points that lie `gap`, gap + 1 and so on from its centre.
LT_INDEXED float lt_triangle_sum(float gap, int limit, float radius) {
    int reached = LT_AS(int, radius - gap) + 1;
    float count = LT_AS(float, reached < limit ? reached : limit);
    return count * (1.0f - (gap + 0.5f * (count - 1.0f)) / radius);
}

// The share of source element `from` in result element `to`.
LT_INDEXED float lt_tap_weight(LT_STEP job, int to, int from) {
    int divisor = lt_int_of(job, LT_TAPS_DIVISOR);
    int last = lt_int_of(job, LT_TAPS_LENGTH) - 1;
    int64_t scaled = LT_AS(int64_t, to) * lt_int_of(job, LT_TAPS_FACTOR) + lt_int_of(job, LT_TAPS_SHIFT);
    int below = lt_floor_div(scaled, divisor);
    float past = LT_AS(float, scaled - LT_AS(int64_t, below) * divisor) / LT_AS(float, divisor);
    if (lt_int_of(job, LT_TAPS_FILTER) == LT_FILTER_NEAREST) {
        return from == below ? 1.0f : 0.0f;
    }
    if (lt_int_of(job, LT_TAPS_FILTER) == LT_FILTER_CUBIC) {
        float weight = 0.0f;
        for (int tap = -1; tap <= 2; tap++) {
            int nearest = below + tap < 0 ? 0 : below + tap > last ? last : below + tap;
            weight +=
                nearest == from ? lt_cubic_weight(tap > 0 ? LT_AS(float, tap) - past : past - LT_AS(float, tap)) : 0.0f;
        }
        return weight;
    }
    float radius = lt_float_of(job, 0);
    float gap = from > below ? LT_AS(float, from - below) - past : past + LT_AS(float, below - from);
    float total = lt_triangle_sum(past, below + 1, radius) + lt_triangle_sum(1.0f - past, last - below, radius);
    return gap < radius ? (1.0f - gap / radius) / total : 0.0f;
}

LT_INDEXED_FUNCTION(lt_taps) {
    bool adjoint = lt_int_of(job, LT_TAPS_ADJOINT) != 0;
    int factor = lt_int_of(job, LT_TAPS_FACTOR);
    int divisor = lt_int_of(job, LT_TAPS_DIVISOR);
    int shift = lt_int_of(job, LT_TAPS_SHIFT);
    int reach = LT_AS(int, lt_float_of(job, 1));
    int first = adjoint ? lt_floor_div(LT_AS(int64_t, y - reach) * divisor - shift, factor)
                        : lt_floor_div(LT_AS(int64_t, y) * factor + shift, divisor) - (reach > 0 ? reach - 1 : 0);
    int latest = lt_int_of(job, LT_TAPS_LATEST);
    first = first > latest ? latest : first < 0 ? 0 : first;
    if (x == 0) {
        lt_write(job, x, y, z, w, first);
    } else {
        int other = first + x - 1;
        lt_write(job, x, y, z, w, lt_as_bits(adjoint ? lt_tap_weight(job, other, y) : lt_tap_weight(job, y, other)));
    }
}

// Rotary positions

// Which of a token's four positions a pair follows, and its place among the frequencies.
LT_INDEXED int lt_section_of(LT_STEP job, int sector) {
    if (lt_int_of(job, LT_ANGLES_SECTIONING) == LT_SECTIONS_INTERLEAVED) {
        return sector < 3 * lt_int_of(job, LT_ANGLES_SECTIONS + sector % 3) ? sector % 3 : 3;
    }
    int section = 0;
    for (int end = lt_int_of(job, LT_ANGLES_SECTIONS); section < 3 && sector >= end;) {
        section++;
        end += lt_int_of(job, LT_ANGLES_SECTIONS + section);
    }
    return section;
}

LT_INDEXED int lt_sections_before(LT_STEP job, int section) {
    int pairs = 0;
    for (int i = 0; i < section; i++) {
        pairs += lt_int_of(job, LT_ANGLES_SECTIONS + i);
    }
    return pairs;
}

LT_INDEXED int lt_pair_section(LT_STEP job, int pair) {
    return lt_int_of(job, LT_ANGLES_SECTIONING) == LT_SECTIONS_NONE
               ? 0
               : lt_section_of(job, pair % lt_sections_before(job, 4));
}

// Turns for each unit of position. A float's error here would grow with the position.
LT_INDEXED lt_wide lt_pair_frequency(LT_STEP job, int pair) {
    int power = lt_int_of(job, LT_ANGLES_SECTIONING) == LT_SECTIONS_RESTARTING
                    ? pair % lt_sections_before(job, 4) - lt_sections_before(job, lt_pair_section(job, pair))
                    : pair;
    lt_wide frequency = lt_wide_of(0.159154937f, 6.42063824e-9f);
    lt_wide ratio = lt_wide_of(lt_float_of(job, LT_ANGLES_RATIO), lt_float_of(job, LT_ANGLES_RATIO + 1));
    for (; power > 0; power /= 2) {
        frequency = power % 2 == 1 ? lt_wide_mul(frequency, ratio) : frequency;
        ratio = lt_wide_mul(ratio, ratio);
    }
    if (lt_length(job, 1, 0) > 0) {
        frequency = lt_wide_div(frequency, lt_as_float(lt_read(job, 1, pair, 0, 0, 0)));
    }
    float span = lt_float_of(job, LT_ANGLES_RAMP + 1);
    float left = lt_float_of(job, LT_ANGLES_RAMP) + span - LT_AS(float, pair);
    lt_wide ramp =
        left >= span ? lt_wide_of(1.0f, 0.0f) : lt_wide_div(lt_wide_of(left > 0.0f ? left : 0.0f, 0.0f), span);
    lt_wide scale = lt_wide_of(lt_float_of(job, LT_ANGLES_SCALE), 0.0f);
    lt_wide unscaled = lt_wide_add(lt_wide_of(1.0f, 0.0f), lt_wide_of(-lt_float_of(job, LT_ANGLES_SCALE), 0.0f));
    lt_wide blend = lt_wide_mul(ramp, lt_wide_of(lt_float_of(job, LT_ANGLES_BLEND), 0.0f));
    return lt_wide_mul(frequency, lt_wide_add(scale, lt_wide_mul(unscaled, blend)));
}

LT_INDEXED lt_wide lt_token_position(LT_STEP job, int token, int section) {
    int bits = lt_read(job, 0, token, section, 0, 0);
    return lt_int_of(job, LT_ANGLES_REAL) != 0
               ? lt_wide_of(lt_as_float(bits), 0.0f)
               : lt_wide_add(lt_wide_of(LT_AS(float, bits & ~4095), 0.0f), lt_wide_of(LT_AS(float, bits & 4095), 0.0f));
}

LT_INDEXED float lt_angle_of(lt_wide position, lt_wide frequency) {
    return lt_wide_fraction(lt_wide_mul(position, frequency)) * 6.28318531f;
}

LT_INDEXED_FUNCTION(lt_angles) {
    float angle = lt_angle_of(lt_token_position(job, y, lt_pair_section(job, x)), lt_pair_frequency(job, x));
    lt_write(job, x, y, z, w, lt_as_bits(lt_cosine(angle) * lt_float_of(job, LT_ANGLES_GAINS)));
    lt_write(job, x, y, z + 1, w, lt_as_bits(lt_sine(angle) * lt_float_of(job, LT_ANGLES_GAINS + 1)));
}

LT_INDEXED_FUNCTION(lt_rotate) {
    int first = x * lt_int_of(job, LT_ROTATE_SPACING);
    int second = first + lt_int_of(job, LT_ROTATE_PARTNER);
    float a = lt_as_float(lt_read(job, 0, first, y, z, w));
    float b = lt_as_float(lt_read(job, 0, second, y, z, w));
    float cosine = lt_as_float(lt_read(job, 1, x, z, 0, 0));
    float sine = lt_as_float(lt_read(job, 1, x, z, 1, 0));
    lt_write(job, first, y, z, w, lt_as_bits(a * cosine - b * sine));
    lt_write(job, second, y, z, w, lt_as_bits(a * sine + b * cosine));
}

#endif
