// Scaling values by powers of two, and rounding them to f16 for the matrix units.
//
// Values are multiplied by 2^-exponent. Exponents are even, so that each has an exact root, 2^(exponent / 2).
#ifndef HALVES_GLSL
#define HALVES_GLSL

// Suits peaks from 2^-7 to 2^9.
const int GUESSED_EXPONENT = -6;

// The exponent field of the largest finite value, plus 1, in the top byte. NaN and infinity pass through any scale,
// so they must not set it: they wrap around to 0.
uint peak_of(vec4 values) {
    uvec4 sizes = floatBitsToUint(values) * 2 + 0x1000000u;
    return max(max(sizes.x, sizes.y), max(sizes.z, sizes.w));
}

// Whether the scaled peak is finite in f16, and what underflows is under 2^-24 of it. Any exponent suits zeros.
bool suits(int exponent, uint peak) {
    return peak >> 24 <= 1 || uint(int(peak >> 24) - 127 - exponent) <= 15;
}

// One that leaves room for values 2^`headroom` times the peak.
int exponent_for(uint peak, int headroom) {
    return peak >> 24 <= 1 ? GUESSED_EXPONENT : max(int(peak >> 24) - 141 + headroom & ~1, -126);
}

float power_of_two(int exponent) {
    return intBitsToFloat(127 + exponent << 23);
}

// The product of two roots is a normal number, and each step moves the same way, so nothing overflows or flushes on
// the way to a finite result.
vec4 unscaled(vec4 sums, vec4 row_roots, vec4 column_roots) {
    precise vec4 roots = row_roots * column_roots, result = sums * roots * roots;
    return result;
}

#ifdef MAKES_HALVES
// RoundingModeRTE for 16 bits.
spirv_execution_mode(capabilities = [4467], 4462, 16);

uvec4 halves_of(vec4 first, vec4 second) {
    f16vec4 a = f16vec4(first), b = f16vec4(second);
    return uvec4(packFloat2x16(a.xy), packFloat2x16(a.zw), packFloat2x16(b.xy), packFloat2x16(b.zw));
}

// Four high parts, and then what they left over.
uvec4 split_halves_of(vec4 values) {
    // Rounded in its bits: some compilers take a conversion to f16 and back for no change.
    vec4 high = uintBitsToFloat(floatBitsToUint(values) + 0x1000u & 0xffffe000u);
    return halves_of(high, values - high);
}
#endif

#endif
