// The public functions on single rows: conversions and dot products.
#include <pthread.h>

#include "cpu/kernels/block.h"
#include "cpu/kernels/dot.h"
#include "ggml-cpu.h"
#include "quant/quant.h"

static struct lt_block row_of(const void *data, enum ggml_type type) {
    return (struct lt_block){(char *)data, 0, (int64_t)ggml_type_size(type), type};
}

void ggml_fp16_to_fp32_row(const ggml_fp16_t *from, float *to, int64_t count) {
    LT_KERNELS(lt_block_kernels)->load(to, 0, row_of(from, GGML_TYPE_F16), 1, count);
}

void ggml_bf16_to_fp32_row(const ggml_bf16_t *from, float *to, int64_t count) {
    LT_KERNELS(lt_block_kernels)->load(to, 0, row_of(from, GGML_TYPE_BF16), 1, count);
}

void ggml_fp32_to_fp16_row(const float *from, ggml_fp16_t *to, int64_t count) {
    LT_KERNELS(lt_block_kernels)->store(row_of(to, GGML_TYPE_F16), from, 0, 1, count);
}

void ggml_fp32_to_bf16_row(const float *from, ggml_bf16_t *to, int64_t count) {
    LT_KERNELS(lt_block_kernels)->store(row_of(to, GGML_TYPE_BF16), from, 0, 1, count);
}

void ggml_fp32_to_bf16_row_ref(const float *from, ggml_bf16_t *to, int64_t count) {
    ggml_fp32_to_bf16_row(from, to, count);
}

#define DOT_PIECE 1024

// Clients give the second row two bytes an element at most, so it cannot be F32 beside quantized blocks.
static enum ggml_type partner_of(enum ggml_type type) {
    return lt_layout_of(type) ? GGML_TYPE_Q8_0 : type;
}

static const float *widen(enum ggml_type type, const void *row, int64_t first, int64_t count, float *to) {
    if (type == GGML_TYPE_F32) {
        return (const float *)row + first;
    }
    ggml_get_type_traits(type)->to_float((const char *)row + ggml_row_size(type, first), to, count);
    return to;
}

static float dot(enum ggml_type type, int64_t n, const void *x, const void *y) {
    double total = 0;
    for (int64_t first = 0; first < n; first += DOT_PIECE) {
        float widened[2][DOT_PIECE];
        float part;
        const int64_t depth = lt_min(DOT_PIECE, n - first);
        LT_KERNELS(lt_dot_kernels)
            ->multiply(&(struct lt_dots){
                .streamed = row_of(widen(partner_of(type), y, first, depth, widened[1]), GGML_TYPE_F32),
                .held = widen(type, x, first, depth, widened[0]),
                .n_streamed = 1,
                .n_held = 1,
                .depth = depth,
                .out = &part});
        total += part;
    }
    return (float)total;
}

#define DEFINE_DOT(name, type)                                                                                  \
    static void name(int n, float *s, size_t bs, const void *x, size_t bx, const void *y, size_t by, int nrc) { \
        (void)bs, (void)bx, (void)by, (void)nrc;                                                                \
        *s = dot(type, n, x, y);                                                                                \
    }
DEFINE_DOT(dot_f32, GGML_TYPE_F32)
DEFINE_DOT(dot_f16, GGML_TYPE_F16)
DEFINE_DOT(dot_bf16, GGML_TYPE_BF16)
#define DEFINE_QUANTIZED_DOT(TYPE, ...) DEFINE_DOT(dot_##TYPE, GGML_TYPE_##TYPE)
LT_LAYOUTS(DEFINE_QUANTIZED_DOT)

#define QUANTIZED_DOT(TYPE, code, ...) [code] = {.vec_dot = dot_##TYPE},
static struct ggml_type_traits_cpu traits[GGML_TYPE_COUNT + 1] = {[GGML_TYPE_F32] = {.vec_dot = dot_f32},
                                                                  [GGML_TYPE_F16] = {.vec_dot = dot_f16},
                                                                  [GGML_TYPE_BF16] = {.vec_dot = dot_bf16},
                                                                  LT_LAYOUTS(QUANTIZED_DOT)};

static void complete_traits(void) {
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        traits[type].from_float = ggml_get_type_traits(type)->from_float_ref;
        traits[type].vec_dot_type = partner_of(type);
        traits[type].nrows = 1;
    }
}

const struct ggml_type_traits_cpu *ggml_get_type_traits_cpu(enum ggml_type type) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, complete_traits);
    return &traits[(unsigned)type < GGML_TYPE_COUNT ? type : GGML_TYPE_COUNT];
}
