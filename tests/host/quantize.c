// The quantized formats on the host: decoding, and the error of ggml_quantize_chunk.
#include <math.h>

#include "base/common.h"
#include "support/harness.h"

#define COUNT 16384
#define ROW 1024
#define BLOCK 256

enum { BELL, HEAVY_TAILS, POSITIVE, WEIGHTED, N_SAMPLES };

// Recorded for the seeded inputs below: the hash of what the Python package gguf 0.19 decodes, and the root mean
// squared errors of ggml 0.21's quantizers.
static const struct {
    enum ggml_type type;
    uint64_t hash;
    double errors[N_SAMPLES];
} formats[] = {
    {GGML_TYPE_Q4_0, 0x9fa7d220701e01c0U, {0.03063, 0.1901, 0.09891, 0.0126}},
    {GGML_TYPE_Q4_1, 0x473c2f42deca2a21U, {0.0289, 0.1527, 0.02923, 0.0105}},
    {GGML_TYPE_Q5_0, 0x61c054fcfa8b2c80U, {0.01507, 0.1085, 0.04978, 0.006142}},
    {GGML_TYPE_Q5_1, 0xa42f71229dc4aea2U, {0.01394, 0.07059, 0.01417, 0.005164}},
    {GGML_TYPE_Q8_0, 0xd31d8107e035db40U, {0.001889, 0.01536, 0.006231, 0.0008777}},
    {GGML_TYPE_Q2_K, 0x9441093cadcafd7eU, {0.1111, 0.5012, 0.22, 0.0395}},
    {GGML_TYPE_Q3_K, 0x6a1b1a14edb26040U, {0.05648, 0.243, 0.1785, 0.02226}},
    {GGML_TYPE_Q4_K, 0x8651a8edace7e064U, {0.02627, 0.1268, 0.04796, 0.01067}},
    {GGML_TYPE_Q5_K, 0xe4fd4b3dfbda310cU, {0.01336, 0.06725, 0.02389, 0.005489}},
    {GGML_TYPE_Q6_K, 0x252f2f16bfdcaa12U, {0.006449, 0.04436, 0.02086, 0.002636}},
};

static float values[COUNT], decoded[COUNT];
static uint8_t blocks[COUNT * sizeof(float)];

static void decoding_gives_the_published_bits(void **state) {
    (void)state;
    for (size_t f = 0; f < LT_COUNT(formats); f++) {
        struct lt_random random = {formats[f].type};
        for (size_t i = 0; i < ggml_row_size(formats[f].type, COUNT); i++) {
            blocks[1 + i] = (uint8_t)lt_random_bits(&random);
        }
        ggml_get_type_traits(formats[f].type)->to_float(blocks + 1, decoded, COUNT);
        uint64_t hash = 0;
        for (int i = 0; i < COUNT; i++) {
            hash = hash * 0x100000001b3U + (isnan(decoded[i]) ? 1 : (uint32_t)lt_float_bits(decoded[i]));
        }
        assert_int_equal(hash, formats[f].hash);
    }
}

static void draw_sample(int sample, float importance[ROW]) {
    struct lt_random random = {1};
    for (int i = 0; i < COUNT; i++) {
        const float a = lt_random_unit(&random);
        const float b = lt_random_unit(&random);
        values[i] = sample == POSITIVE      ? a + b + 1
                    : sample == HEAVY_TAILS ? (a - b) / (1.05F - b) * fabsf(a - b)
                                            : a - b;
    }
    for (int i = 0; i < ROW; i++) {
        importance[i] = sample == WEIGHTED ? powf(lt_random_unit(&random), 4) + 0.01F : 1;
    }
}

static void round_trip(enum ggml_type type, int64_t count, const float *importance) {
    const int64_t row = lt_min(count, ROW);
    assert_int_equal(ggml_quantize_chunk(type, values, blocks, 0, count / row, row, importance),
                     ggml_row_size(type, count));
    const ggml_to_float_t to_float = ggml_get_type_traits(type)->to_float;
    assert_int_equal(to_float == NULL, type == GGML_TYPE_F32);
    if (to_float) {
        to_float(blocks, decoded, count);
    }
}

static void errors_are_no_larger_than_those_of_ggml(void **state) {
    (void)state;
    for (size_t i = 0; i < N_SAMPLES * LT_COUNT(formats); i++) {
        const int sample = (int)(i % N_SAMPLES);
        const enum ggml_type type = formats[i / N_SAMPLES].type;
        float importance[ROW];
        draw_sample(sample, importance);
        round_trip(type, COUNT, sample == WEIGHTED ? importance : NULL);
        double squares = 0;
        for (int k = 0; k < COUNT; k++) {
            squares += importance[k % ROW] * pow((double)decoded[k] - values[k], 2);
        }
        const double ratio = sqrt(squares / COUNT) / formats[i / N_SAMPLES].errors[sample];
        if (!(ratio <= 1)) {
            fail_msg("%s, sample %d: %.3f times the error of ggml", ggml_type_name(type), sample, ratio);
        }
    }
}

static void constant_and_broken_blocks(void **state) {
    (void)state;
    const float constants[] = {0, 3, -0.75F, 1e-30F};
    for (size_t f = 0; f < LT_COUNT(formats); f++) {
        for (size_t c = 0; c < LT_COUNT(constants); c++) {
            for (int i = 0; i < BLOCK; i++) {
                values[i] = constants[c];
            }
            round_trip(formats[f].type, BLOCK, NULL);
            for (int i = 0; i < BLOCK; i++) {
                assert_true(fabsf(decoded[i] - constants[c]) <= 1e-3F * fabsf(constants[c]) + 1e-20F);
            }
        }
        for (int c = 0; c < 2; c++) {
            values[77] = c ? NAN : -INFINITY;
            round_trip(formats[f].type, BLOCK, NULL);
            assert_false(isfinite(decoded[77]));
        }
    }
}

static void a_chunk_is_its_part_of_the_whole(void **state) {
    (void)state;
    static uint8_t part[sizeof blocks];
    const enum ggml_type types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_Q5_0, GGML_TYPE_Q3_K};
    float importance[ROW];
    draw_sample(BELL, importance);
    for (size_t t = 0; t < LT_COUNT(types); t++) {
        const size_t row_bytes = ggml_row_size(types[t], ROW);
        round_trip(types[t], 4L * ROW, NULL);
        memset(part, 0x55, sizeof part);
        assert_int_equal(ggml_quantize_chunk(types[t], values, part, ROW, 2, ROW, NULL), 2 * row_bytes);
        assert_memory_equal(part + row_bytes, blocks + row_bytes, 2 * row_bytes);
        assert_true(part[row_bytes - 1] == 0x55 && part[3 * row_bytes] == 0x55);
    }
}

static void impossible_chunks_are_refused(void **state) {
    (void)state;
    assert_int_equal(ggml_quantize_chunk(GGML_TYPE_IQ4_NL, values, blocks, 0, 1, BLOCK, NULL), 0);
    assert_last_error("iq4_nl");
    assert_int_equal(ggml_quantize_chunk(GGML_TYPE_Q4_K, values, blocks, 0, 1, 384, NULL), 0);
    assert_last_error("not whole blocks");
    assert_int_equal(ggml_quantize_chunk(GGML_TYPE_Q4_0, values, blocks, 32, 1, 64, NULL), 0);
    assert_last_error("not whole rows");
}

static void the_public_dot_product_takes_its_stated_type(void **state) {
    (void)state;
    float importance[ROW];
    draw_sample(BELL, importance);
    for (size_t f = 0; f < LT_COUNT(formats); f++) {
        const struct ggml_type_traits_cpu *traits = ggml_get_type_traits_cpu(formats[f].type);
        uint16_t column[2 * ROW];
        round_trip(formats[f].type, 2L * ROW, NULL);
        ggml_get_type_traits_cpu(traits->vec_dot_type)->from_float(values, column, 2L * ROW);
        float rounded[2 * ROW];
        ggml_get_type_traits(traits->vec_dot_type)->to_float(column, rounded, 2L * ROW);
        double expected = 0;
        for (int i = 0; i < 2 * ROW; i++) {
            expected += (double)decoded[i] * rounded[i];
        }
        float sum = 0;
        traits->vec_dot(2 * ROW, &sum, 0, blocks, 0, column, 0, 1);
        assert_true(fabs(sum - expected) < TEST_F32_BOUND * expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(decoding_gives_the_published_bits), TEST(errors_are_no_larger_than_those_of_ggml),
        TEST(constant_and_broken_blocks),        TEST(a_chunk_is_its_part_of_the_whole),
        TEST(impossible_chunks_are_refused),     TEST(the_public_dot_product_takes_its_stated_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
