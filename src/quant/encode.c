#include <math.h>

#include "base/half.h"
#include "quant/fit.h"

// A block's factors, and the whole numbers that multiply them for each group.
struct factors {
    float scale, offset;
    int scales[LT_MAX_GROUPS], offsets[LT_MAX_GROUPS];
};

// The range of those numbers, by group coding.
static const struct {
    float lowest, highest;
} multiples[] = {[LT_GROUPS_NIBBLES] = {0, 15},
                 [LT_GROUPS_PLANES] = {-32, 31},
                 [LT_GROUPS_PAIRS] = {0, 63},
                 [LT_GROUPS_BYTES] = {-128, 127}};

static float rounded_to_half(float value) {
    return lt_f16_to_float(lt_float_to_f16(value));
}

static void put_half(uint8_t *to, float value) {
    const uint16_t half = lt_float_to_f16(value);
    memcpy(to, &half, sizeof half);
}

LT_INLINE void put_bits(uint8_t *plane, int bits, int span, int k, int value) {
    plane[LT_PLANE_BYTE(bits, span, k)] |= (uint8_t)((value & ((1 << bits) - 1)) << LT_PLANE_SHIFT(bits, span, k));
}

static void put_pair(uint8_t *bytes, int g, int side, int value) {
    if (g < 4) {
        bytes[4 * side + g] |= (uint8_t)value;
    } else {
        bytes[4 * side + g - 4] |= (uint8_t)(value >> 4 << 6);
        bytes[4 + g] |= (uint8_t)((value & 15) << 4 * side);
    }
}

static void put_multiples(const struct lt_layout *layout, uint8_t *block, int g, int scale, int offset) {
    uint8_t *bytes = block + layout->groups_at;
    if (layout->group_coding == LT_GROUPS_NIBBLES) {
        bytes[g] = (uint8_t)(scale | offset << 4);
    } else if (layout->group_coding == LT_GROUPS_PLANES) {
        put_bits(bytes, 4, 8, g, scale + 32);
        put_bits(bytes + 8, 2, 4, g, (scale + 32) >> 4);
    } else if (layout->group_coding == LT_GROUPS_PAIRS) {
        put_pair(bytes, g, 0, scale);
        put_pair(bytes, g, 1, offset);
    } else if (layout->group_coding == LT_GROUPS_BYTES) {
        bytes[g] = (uint8_t)scale;
    }
}

LT_INLINE void put_codes(const struct lt_layout *layout, uint8_t *block, int g, const struct lt_group *group,
                         struct lt_grid grid) {
    const float inverse = lt_reciprocal(grid.scale);
    uint8_t codes[LT_MAX_GROUP];
#pragma GCC unroll 1
    for (int i = 0; i < layout->group; i++) {
        const float level = lt_nearest_level((group->values[i] - grid.offset) * inverse, group->lowest, group->highest);
        codes[i] = (uint8_t)((int)level + layout->zero % 128);
    }
#pragma GCC unroll 32
    for (int i = 0; i < layout->group; i++) {
        const int k = g * layout->group + i;
        put_bits(block + layout->low_at, layout->low_bits, layout->low_span, k, codes[i]);
        if (layout->high_bits) {
            put_bits(block + layout->high_at, layout->high_bits, layout->high_span, k, codes[i] >> layout->low_bits);
        }
    }
}

// Of the multiples around those nearest to the ideal grid, takes the pair that fits the group best.
static void choose_multiples(const struct lt_layout *layout, const struct lt_group *group, struct lt_grid ideal,
                             struct factors *factors, int g) {
    static const float nudges[4] = {0.5F, -0.5F, 1.5F, -1.5F};
    const float lowest = multiples[layout->group_coding].lowest;
    const float highest = multiples[layout->group_coding].highest;
    float scales[LT_CANDIDATES];
    float offsets[LT_CANDIDATES];
    struct lt_grids grids;
    for (int c = 0; c < LT_CANDIDATES; c++) {
        const float nudge = layout->offset_at == LT_NO_OFFSET ? nudges[c % 4] + 4 * nudges[c / 4] - 2 : nudges[c % 4];
        scales[c] = lt_nearest_level(ideal.scale * lt_reciprocal(factors->scale) + nudge, lowest, highest);
        offsets[c] = lt_nearest_level(ideal.offset * lt_reciprocal(factors->offset) + nudges[c / 4], 0, highest);
        grids.scale[c] = scales[c] * factors->scale;
        grids.offset[c] = offsets[c] * factors->offset;
    }
    const int best = lt_best_grid(group, &grids);
    factors->scales[g] = (int)scales[best];
    factors->offsets[g] = (int)offsets[best];
}

static struct factors share_factors(const struct lt_layout *layout, const struct lt_group *groups, int n_groups) {
    const bool has_offset = layout->offset_at != LT_NO_OFFSET;
    struct lt_grid ideal[LT_MAX_GROUPS];
    struct lt_grid extreme = {0, 0};
    for (int g = 0; g < n_groups; g++) {
        ideal[g] = lt_fit_grid(&groups[g], has_offset ? LT_OFFSETS_NEGATIVE : LT_OFFSETS_NONE);
        if (isnan(ideal[g].scale) || fabsf(ideal[g].scale) > fabsf(extreme.scale)) {
            extreme.scale = ideal[g].scale;
        }
        extreme.offset = ideal[g].offset < extreme.offset ? ideal[g].offset : extreme.offset;
    }
    const float reach = has_offset ? multiples[layout->group_coding].highest : multiples[layout->group_coding].lowest;
    struct factors factors = {.scale = rounded_to_half(extreme.scale / reach),
                              .offset = rounded_to_half(extreme.offset / reach)};
    for (int g = 0; g < n_groups; g++) {
        choose_multiples(layout, &groups[g], ideal[g], &factors, g);
    }
    return factors;
}

// The least-squares line through the levels that a grid gives to a group.
LT_INLINE struct lt_grid refined(const struct lt_layout *layout, const struct lt_group *group, struct lt_grid grid) {
    enum { LANES = 4 };
    const float inverse = lt_reciprocal(grid.scale);
    float levels[LT_MAX_GROUP] = {0};
    float residuals[LT_MAX_GROUP] = {0};
#pragma GCC unroll 1
    for (int k = 0; k < layout->group; k++) {
        const float position = (group->values[k] - grid.offset) * inverse;
        levels[k] = lt_nearest_level(position, group->lowest, group->highest);
        residuals[k] = position - levels[k];
    }
    float sums[4][LANES] = {{0}};
    for (int k = 0; k < layout->group; k += LANES) {
#pragma GCC unroll 1
        for (int i = 0; i < LANES; i++) {
            sums[0][i] += levels[k + i];
            sums[1][i] += residuals[k + i];
            sums[2][i] += levels[k + i] * levels[k + i];
            sums[3][i] += levels[k + i] * residuals[k + i];
        }
    }
    float means[4];
    for (int s = 0; s < 4; s++) {
        means[s] = (sums[s][0] + sums[s][1] + sums[s][2] + sums[s][3]) / (float)layout->group;
    }
    const float centre = layout->offset_at == LT_NO_OFFSET ? 0 : means[0];
    const float slope = (means[3] - centre * means[1]) * lt_reciprocal(means[2] - centre * centre);
    const float shift = layout->offset_at == LT_NO_OFFSET ? 0 : means[1] - slope * centre;
    return (struct lt_grid){grid.scale + slope * grid.scale, grid.offset + shift * grid.scale};
}

// Without weights, the extreme values are put on the ends of the grid.
LT_INLINE struct factors own_factors(const struct lt_layout *layout, const struct lt_group *group, bool refining) {
    const bool has_offset = layout->offset_at != LT_NO_OFFSET;
    struct lt_grid grid;
    if (group->weights) {
        grid = lt_fit_grid(group, has_offset ? LT_OFFSETS_ANY : LT_OFFSETS_NONE);
    } else {
        const struct lt_extent x = lt_extent_of(group->values, layout->group);
        grid = has_offset ? (struct lt_grid){(x.high - x.low) / group->highest, x.low}
                          : (struct lt_grid){(x.high > -x.low ? x.high : x.low) / group->lowest, 0};
        grid = refining ? refined(layout, group, grid) : grid;
        grid.scale = x.is_finite ? grid.scale : NAN;
    }
    return (struct factors){rounded_to_half(grid.scale), rounded_to_half(grid.offset), {1}, {1}};
}

LT_INLINE void encode_block(const struct lt_layout *layout, const float *values, const float *weights, bool refining,
                            uint8_t *block) {
    const int n_groups = layout->elements / layout->group;
    // Other readers of signed bytes negate them, which -128 does not survive.
    const int lowest = layout->zero == 128 ? -127 : -layout->zero;
    struct lt_group groups[LT_MAX_GROUPS];
    for (int g = 0; g < n_groups; g++) {
        const int first = g * layout->group;
        groups[g] = (struct lt_group){values + first, weights ? weights + first : NULL, layout->group, (float)lowest,
                                      (float)(lt_top_code(layout) - layout->zero)};
    }
    const struct factors factors =
        n_groups > 1 ? share_factors(layout, groups, n_groups) : own_factors(layout, groups, refining);
    memset(block, 0, (size_t)layout->bytes);
    put_half(block + layout->scale_at, factors.scale);
    if (layout->offset_at != LT_NO_OFFSET) {
        put_half(block + layout->offset_at, n_groups > 1 ? -factors.offset : factors.offset);
    }
    for (int g = 0; g < n_groups; g++) {
        put_multiples(layout, block, g, factors.scales[g], factors.offsets[g]);
        put_codes(
            layout, block, g, &groups[g],
            (struct lt_grid){factors.scale * (float)factors.scales[g], factors.offset * (float)factors.offsets[g]});
    }
}

// Relative to the block's greatest, and never 0, so that every element stays near its value.
static void weigh(const float *importance, int count, float *weights) {
    float greatest = 0;
    for (int k = 0; importance && k < count; k++) {
        greatest = importance[k] > greatest ? importance[k] : greatest;
    }
    for (int k = 0; k < count; k++) {
        weights[k] = importance && greatest > 0 ? fmaxf(importance[k] / greatest, 1e-6F) : 1;
    }
}

// Least squares on four levels shrinks the values by a few per cent, which products inherit. This takes back part of
// that.
static void favour_large(const float *values, int count, float *weights) {
    const struct lt_extent extent = lt_extent_of(values, count);
    const float inverse = 1 / fmaxf(fmaxf(extent.high, -extent.low), 1e-30F);
    for (int k = 0; k < count; k++) {
        weights[k] = extent.is_finite ? 0.3F + fabsf(values[k]) * inverse : 1;
    }
}

LT_INLINE void encode(const struct lt_layout layout, const float *from, const float *importance, bool refining,
                      uint8_t *to, int64_t count) {
    const bool searching = importance || layout.elements > layout.group;
    float weights[LT_MAX_BLOCK];
    for (int64_t first = 0; first + layout.elements <= count; first += layout.elements, to += layout.bytes) {
        if (!importance && lt_top_code(&layout) == 3) {
            favour_large(from + first, layout.elements, weights);
        } else if (searching) {
            weigh(importance ? importance + first : NULL, layout.elements, weights);
        }
        encode_block(&layout, from + first, searching ? weights : NULL, refining, to);
    }
}

#define ENCODE_CASE(TYPE, code, ...)                                                    \
    case code:                                                                          \
        encode((struct lt_layout){__VA_ARGS__}, from, importance, refining, to, count); \
        break;
static void encode_as(enum ggml_type type, const float *from, const float *importance, bool refining, void *to,
                      int64_t count) {
    switch ((int)type) { LT_LAYOUTS(ENCODE_CASE) }
}

void lt_encode(enum ggml_type type, const float *from, const float *importance, void *to, int64_t count) {
    encode_as(type, from, importance, true, to, count);
}

#define DEFINE_ENCODER(TYPE, ...)                                                         \
    void lt_encode_##TYPE(const float *restrict from, void *restrict to, int64_t count) { \
        encode_as(GGML_TYPE_##TYPE, from, NULL, false, to, count);                        \
    }
LT_LAYOUTS(DEFINE_ENCODER)
