// The element types: names, sizes and conversions.
#include "base/error.h"
#include "base/half.h"
#include "quant/quant.h"

static void f32_from_float(const float *from, void *to, int64_t count) {
    memcpy(to, from, (size_t)count * sizeof(float));
}

static void f16_to_float(const void *from, float *to, int64_t count) {
    ggml_fp16_to_fp32_row(from, to, count);
}

static void f16_from_float(const float *from, void *to, int64_t count) {
    ggml_fp32_to_fp16_row(from, to, count);
}

static void bf16_to_float(const void *from, float *to, int64_t count) {
    ggml_bf16_to_fp32_row(from, to, count);
}

static void bf16_from_float(const float *from, void *to, int64_t count) {
    ggml_fp32_to_bf16_row(from, to, count);
}

#define PLAIN(name, bytes) .type_name = (name), .blck_size = 1, .type_size = (bytes)
#define QUANTIZED(name, elements, bytes) \
    .type_name = (name), .blck_size = (elements), .type_size = (bytes), .is_quantized = true
#define CODEC(TYPE) .to_float = lt_decode_##TYPE, .from_float_ref = lt_encode_##TYPE

static const struct ggml_type_traits traits[GGML_TYPE_COUNT] = {
    // Clients tell F32 by its lack of a to_float.
    [GGML_TYPE_F32] = {PLAIN("f32", 4), .from_float_ref = f32_from_float},
    [GGML_TYPE_F16] = {PLAIN("f16", 2), .to_float = f16_to_float, .from_float_ref = f16_from_float},
    [GGML_TYPE_BF16] = {PLAIN("bf16", 2), .to_float = bf16_to_float, .from_float_ref = bf16_from_float},
    [GGML_TYPE_F64] = {PLAIN("f64", 8)},
    [GGML_TYPE_I8] = {PLAIN("i8", 1)},
    [GGML_TYPE_I16] = {PLAIN("i16", 2)},
    [GGML_TYPE_I32] = {PLAIN("i32", 4)},
    [GGML_TYPE_I64] = {PLAIN("i64", 8)},
    [GGML_TYPE_Q4_0] = {QUANTIZED("q4_0", 32, 18), CODEC(Q4_0)},
    [GGML_TYPE_Q4_1] = {QUANTIZED("q4_1", 32, 20), CODEC(Q4_1)},
    [GGML_TYPE_Q5_0] = {QUANTIZED("q5_0", 32, 22), CODEC(Q5_0)},
    [GGML_TYPE_Q5_1] = {QUANTIZED("q5_1", 32, 24), CODEC(Q5_1)},
    [GGML_TYPE_Q8_0] = {QUANTIZED("q8_0", 32, 34), CODEC(Q8_0)},
    [GGML_TYPE_Q8_1] = {QUANTIZED("q8_1", 32, 36)},
    [GGML_TYPE_Q2_K] = {QUANTIZED("q2_K", 256, 84), CODEC(Q2_K)},
    [GGML_TYPE_Q3_K] = {QUANTIZED("q3_K", 256, 110), CODEC(Q3_K)},
    [GGML_TYPE_Q4_K] = {QUANTIZED("q4_K", 256, 144), CODEC(Q4_K)},
    [GGML_TYPE_Q5_K] = {QUANTIZED("q5_K", 256, 176), CODEC(Q5_K)},
    [GGML_TYPE_Q6_K] = {QUANTIZED("q6_K", 256, 210), CODEC(Q6_K)},
    [GGML_TYPE_Q8_K] = {QUANTIZED("q8_K", 256, 292)},
    [GGML_TYPE_IQ2_XXS] = {QUANTIZED("iq2_xxs", 256, 66)},
    [GGML_TYPE_IQ2_XS] = {QUANTIZED("iq2_xs", 256, 74)},
    [GGML_TYPE_IQ3_XXS] = {QUANTIZED("iq3_xxs", 256, 98)},
    [GGML_TYPE_IQ1_S] = {QUANTIZED("iq1_s", 256, 50)},
    [GGML_TYPE_IQ4_NL] = {QUANTIZED("iq4_nl", 32, 18)},
    [GGML_TYPE_IQ3_S] = {QUANTIZED("iq3_s", 256, 110)},
    [GGML_TYPE_IQ2_S] = {QUANTIZED("iq2_s", 256, 82)},
    [GGML_TYPE_IQ4_XS] = {QUANTIZED("iq4_xs", 256, 136)},
    [GGML_TYPE_IQ1_M] = {QUANTIZED("iq1_m", 256, 56)},
    [GGML_TYPE_TQ1_0] = {QUANTIZED("tq1_0", 256, 54)},
    [GGML_TYPE_TQ2_0] = {QUANTIZED("tq2_0", 256, 66)},
    [GGML_TYPE_MXFP4] = {QUANTIZED("mxfp4", 32, 17)},
    [GGML_TYPE_NVFP4] = {QUANTIZED("nvfp4", 64, 36)},
    [GGML_TYPE_Q1_0] = {QUANTIZED("q1_0", 128, 18)},
    [GGML_TYPE_Q2_0] = {QUANTIZED("q2_0", 64, 18)},
};

const struct ggml_type_traits *ggml_get_type_traits(enum ggml_type type) {
    static const struct ggml_type_traits unknown = {.type_name = "unknown"};
    return (unsigned)type < GGML_TYPE_COUNT && traits[type].type_name ? &traits[type] : &unknown;
}

const char *ggml_type_name(enum ggml_type type) {
    return ggml_get_type_traits(type)->type_name;
}

size_t ggml_type_size(enum ggml_type type) {
    return ggml_get_type_traits(type)->type_size;
}

int64_t ggml_blck_size(enum ggml_type type) {
    return ggml_get_type_traits(type)->blck_size;
}

size_t ggml_row_size(enum ggml_type type, int64_t ne) {
    const int64_t block = ggml_blck_size(type);
    return ggml_type_size(type) * (size_t)(block > 1 ? ne / block : ne);
}

bool ggml_is_quantized(enum ggml_type type) {
    return ggml_get_type_traits(type)->is_quantized;
}

#define MOSTLY(NAME) \
    { GGML_FTYPE_MOSTLY_##NAME, GGML_TYPE_##NAME }

enum ggml_type ggml_ftype_to_ggml_type(enum ggml_ftype ftype) {
    static const struct {
        enum ggml_ftype file;
        enum ggml_type element;
    } pairs[] = {{GGML_FTYPE_ALL_F32, GGML_TYPE_F32},
                 MOSTLY(F16),
                 MOSTLY(Q4_0),
                 MOSTLY(Q4_1),
                 MOSTLY(Q8_0),
                 MOSTLY(Q5_0),
                 MOSTLY(Q5_1),
                 MOSTLY(Q2_K),
                 MOSTLY(Q3_K),
                 MOSTLY(Q4_K),
                 MOSTLY(Q5_K),
                 MOSTLY(Q6_K),
                 MOSTLY(IQ2_XXS),
                 MOSTLY(IQ2_XS),
                 MOSTLY(IQ3_XXS),
                 MOSTLY(IQ1_S),
                 MOSTLY(IQ4_NL),
                 MOSTLY(IQ3_S),
                 MOSTLY(IQ2_S),
                 MOSTLY(IQ4_XS),
                 MOSTLY(IQ1_M),
                 MOSTLY(BF16),
                 MOSTLY(MXFP4),
                 MOSTLY(NVFP4),
                 MOSTLY(Q1_0),
                 MOSTLY(Q2_0)};
    for (size_t i = 0; i < LT_COUNT(pairs); i++) {
        if (pairs[i].file == ftype) {
            return pairs[i].element;
        }
    }
    lt_error("file type %d names no element type", (int)ftype);
    return GGML_TYPE_COUNT;
}

float ggml_fp16_to_fp32(ggml_fp16_t value) {
    return lt_f16_to_float(value);
}

ggml_fp16_t ggml_fp32_to_fp16(float value) {
    return lt_float_to_f16(value);
}

float ggml_bf16_to_fp32(ggml_bf16_t value) {
    return lt_bf16_to_float(value.bits);
}

ggml_bf16_t ggml_fp32_to_bf16(float value) {
    return (ggml_bf16_t){lt_float_to_bf16(value)};
}
