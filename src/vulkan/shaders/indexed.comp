#version 460
// An INDEXED step, a position or a few to an invocation.
#include "program.glsl"

layout(constant_id = 1) const int FUNCTION = 0;
// Positions along axis 1. Their writes, at most two each, wait until all have read, so that the reads overlap.
layout(constant_id = 2) const int STACKED = 1;

// A wide number is the sum of two floats. Products are taken between halves of 12 bits, since fma need not be fused.
#define lt_wide vec2

vec2 lt_wide_of(float high, float low) {
    precise float sum = high + low;
    precise float of_low = sum - high;
    precise float error = (high - (sum - of_low)) + (low - of_low);
    return vec2(sum, error);
}

vec2 lt_wide_add(vec2 a, vec2 b) {
    vec2 sum = lt_wide_of(a.x, b.x);
    precise float rest = sum.y + (a.y + b.y);
    return lt_wide_of(sum.x, rest);
}

vec2 lt_wide_mul(vec2 a, vec2 b) {
    vec2 high = uintBitsToFloat(floatBitsToUint(vec2(a.x, b.x)) & 0xfffff000u);
    precise vec2 low = vec2(a.x, b.x) - high;
    precise float product = a.x * b.x;
    precise float error = ((high.x * high.y - product) + high.x * low.y + low.x * high.y) + low.x * low.y;
    precise float rest = error + (a.x * b.y + a.y * b.x);
    return lt_wide_of(product, rest);
}

vec2 lt_wide_div(vec2 a, float b) {
    float guess = a.x / b;
    return lt_wide_of(guess, lt_wide_add(a, -lt_wide_mul(vec2(guess, 0), vec2(b, 0))).x / b);
}

float lt_wide_fraction(vec2 a) {
    precise float fraction = (a.x - roundEven(a.x)) + a.y;
    return fraction;
}

ivec4 places[2 * STACKED];
int words[2 * STACKED], n_words = 0;

void write(ivec4 at, int word) {
    if (STACKED == 1) {
        Ints(address_of(step.dst, at)).at[0] = word;
    } else {
        places[n_words] = at;
        words[n_words++] = word;
    }
}

#define LT_INDEXED
#define LT_STEP int
#define LT_AS(type, value) type(value)
#define lt_read(job, s, x, y, z, w) Ints(address_of(step.src[s], ivec4(x, y, z, w))).at[0]
#define lt_write(job, x, y, z, w, bits) write(ivec4(x, y, z, w), bits)
#define lt_length(job, s, axis) step.src[s].ne[axis]
#define lt_int_of(job, i) step.ints[i]
#define lt_float_of(job, i) step.floats[i]
#define lt_as_float intBitsToFloat
#define lt_as_bits floatBitsToInt
#define lt_sine(angle) v_sin(vec4(angle)).x
#define lt_cosine(angle) v_cos(vec4(angle)).x
#include "math/indexed.h"

void main() {
    ivec4 at = global_position() * ivec4(1, STACKED, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    [[unroll]] for (int i = 0; i < STACKED; i++) {
        int code = 0, y = min(at.y + i, step.dst.ne.y - 1);
#define TRY_FUNCTION(NAME, name, along_x, along_z) if (FUNCTION == code++) { lt_##name(0, at.x, y, at.z, at.w); }
        LT_INDEXED_FUNCTIONS(TRY_FUNCTION)
    }
    [[unroll]] for (int i = 0; i < 2 * STACKED; i++) {
        if (i < n_words) {
            Ints(address_of(step.dst, places[i])).at[0] = words[i];
        }
    }
}
