// Conversions of F16 and BF16, one value and a row at a time, against their definitions.
#include <math.h>

#include "base/common.h"
#include "support/harness.h"

#define COUNT 65536

static double decode(int bits, int mantissa_bits) {
    const int bias = (1 << (14 - mantissa_bits)) - 1;
    const int exponent = (bits & 0x7fff) >> mantissa_bits;
    const double fraction = ldexp(bits & ((1 << mantissa_bits) - 1), -mantissa_bits);
    const double special = fraction == 0 ? INFINITY : NAN;
    const double finite = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    return (bits & 0x8000 ? -1 : 1) * (exponent == 2 * bias + 1 ? special : finite);
}

static void widen(bool brain, const uint16_t *from, float *to) {
    if (brain) {
        ggml_bf16_to_fp32_row((const ggml_bf16_t *)from, to, COUNT);
    } else {
        ggml_fp16_to_fp32_row(from, to, COUNT);
    }
}

static void narrow(bool brain, const float *from, uint16_t *to) {
    if (brain) {
        ggml_fp32_to_bf16_row(from, (ggml_bf16_t *)to, COUNT);
    } else {
        ggml_fp32_to_fp16_row(from, to, COUNT);
    }
    for (int i = 0; i < COUNT; i++) {
        const uint16_t alone = brain ? ggml_fp32_to_bf16(from[i]).bits : ggml_fp32_to_fp16(from[i]);
        assert_true(isnan(from[i]) ? isnan(decode(alone, brain ? 7 : 10)) : alone == to[i]);
    }
}

static void every_value_and_every_midpoint(void **state) {
    (void)state;
    static uint16_t halves[COUNT];
    static float floats[COUNT];
    for (int brain = 0; brain < 2; brain++) {
        const int mantissa_bits = brain ? 7 : 10;
        for (int i = 0; i < COUNT; i++) {
            halves[i] = (uint16_t)i;
        }
        widen(brain, halves, floats);
        for (int i = 0; i < COUNT; i++) {
            const double value = decode(i, mantissa_bits);
            const float alone = brain ? ggml_bf16_to_fp32((ggml_bf16_t){halves[i]}) : ggml_fp16_to_fp32(halves[i]);
            assert_true(isnan(value) ? isnan(floats[i]) && isnan(alone) : floats[i] == value && alone == value);
            floats[i] = (float)((value + decode(i + 1, mantissa_bits)) / 2);
        }
        narrow(brain, floats, halves);
        for (int i = 0; i < COUNT; i++) {
            assert_true(isnan(floats[i]) ? isnan(decode(halves[i], mantissa_bits)) : halves[i] == i + i % 2);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_value_and_every_midpoint)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
