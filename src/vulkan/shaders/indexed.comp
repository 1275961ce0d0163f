#version 460
// An INDEXED step, a position to an invocation.
#include "program.glsl"

layout(constant_id = 1) const int FUNCTION = 0;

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

#define LT_INDEXED
#define LT_STEP int
#define LT_AS(type, value) type(value)
#define lt_read(job, s, x, y, z, w) Ints(address_of(step.src[s], ivec4(x, y, z, w))).at[0]
#define lt_write(job, x, y, z, w, bits) Ints(address_of(step.dst, ivec4(x, y, z, w))).at[0] = (bits)
#define lt_length(job, s, axis) step.src[s].ne[axis]
#define lt_int_of(job, i) step.ints[i]
#define lt_float_of(job, i) step.floats[i]
#define lt_as_float intBitsToFloat
#define lt_as_bits floatBitsToInt
#define lt_sine(angle) v_sin(vec4(angle)).x
#define lt_cosine(angle) v_cos(vec4(angle)).x
#include "math/indexed.h"

void main() {
    int code = 0;
#define TRY_FUNCTION(NAME, name, along_x, along_z)                               \
    if (FUNCTION == code++) {                                                    \
        ivec4 at = global_position(step.dst.ne / ivec4(along_x, 1, along_z, 1)); \
        if (at.w < step.dst.ne.w) {                                              \
            lt_##name(0, at.x, at.y, at.z, at.w);                                \
        }                                                                        \
    }
    LT_INDEXED_FUNCTIONS(TRY_FUNCTION)
}
