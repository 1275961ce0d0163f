#include "base/half.h"
#include "quant/quant.h"

typedef uint32_t lt_bits;
typedef float lt_real;

LT_INLINE lt_bits word_at(const uint8_t *bytes) {
    lt_bits word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

#define LT_FIELD LT_INLINE
#define LT_LAYOUT const struct lt_layout
#define LT_BLOCK const uint8_t *
#define lt_block_word(l, b, at) ((void)(l), word_at((b) + (at)))
#define lt_half_of(bits) lt_f16_to_float((uint16_t)(bits))
#define lt_real_of(bits) ((float)(int32_t)(bits))
#include "quant/fields.h"

LT_INLINE void decode_group(const struct lt_layout layout, const uint8_t *block, int group, float *restrict to) {
    uint8_t codes[LT_MAX_GROUP];
#pragma GCC unroll 8
    for (int k = 0; k < layout.group; k += 4) {
        const lt_bits quad = lt_code_quad(layout, block, group * layout.group + k);
        memcpy(codes + k, &quad, sizeof quad);
    }
    const float scale = lt_group_scale(layout, block, group);
    // Adding -0 changes no value, not even the sign of a zero.
    const float offset = layout.offset_at == LT_NO_OFFSET ? -0.0F : lt_group_offset(layout, block, group);
#pragma GCC unroll 1
    for (int k = 0; k < layout.group; k++) {
        to[k] = scale * (float)(codes[k] - layout.zero) + offset;
    }
}

LT_INLINE void decode(const struct lt_layout layout, const uint8_t *block, float *restrict to, int64_t count) {
    for (int64_t first = 0; first + layout.elements <= count; first += layout.elements, block += layout.bytes) {
        for (int group = 0; group < layout.elements / layout.group; group++) {
            decode_group(layout, block, group, to + first + (int64_t)group * layout.group);
        }
    }
}

#define DEFINE_DECODER(TYPE, code, ...)                                                   \
    _Static_assert(GGML_TYPE_##TYPE == (code), "layouts.h has the wrong code");           \
    void lt_decode_##TYPE(const void *restrict from, float *restrict to, int64_t count) { \
        decode((struct lt_layout){__VA_ARGS__}, from, to, count);                         \
    }
LT_LAYOUTS(DEFINE_DECODER)

#define LAYOUT_ENTRY(TYPE, code, ...) [code] = {__VA_ARGS__},
static const struct lt_layout layouts[] = {LT_LAYOUTS(LAYOUT_ENTRY)};

const struct lt_layout *lt_layout_of(enum ggml_type type) {
    return (size_t)type < LT_COUNT(layouts) && layouts[type].elements ? &layouts[type] : NULL;
}
