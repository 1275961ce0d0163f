#version 460
// A QUANTIZE step, a block to an invocation. It follows src/quant/encode.c: a block of one group is rounded plainly,
// and the groups of any other are searched for their grids.
#include "quant.glsl"
#include "step.glsl"

#define L layout_of(DST_TYPE)
#define HAS_OFFSET (L.offset_at != LT_NO_OFFSET)
#define LOWEST float(-min(L.zero, 127))
#define HIGHEST float((1 << L.low_bits + L.high_bits) - 1 - L.zero)
#define FAVOURS_LARGE (L.low_bits + L.high_bits == 2)

const float SLACK[16] = {0, -0.12, 0.12, -0.25, 0.25, -0.37, 0.37, -0.5, 0.5, -0.62, 0.7, -0.75, 0.9, -0.87, -1, -1.2};
const float END_SLACK[4] = {0, 0.25, -0.25, 0.5}, NUDGES[4] = {0.5, -0.5, 1.5, -1.5};

uint halves[105];
float values[32]; // of one group
bool finite = true;
float inverse_peak = 0; // of the block, where large values count for more

void put_byte(int at, int value) {
    halves[at / 2] |= uint(value & 255) << at % 2 * 8;
}

void put_bits(int at, int bits, int span, int k, int value) {
    put_byte(at + LT_PLANE_BYTE(bits, span, k), (value & (1 << bits) - 1) << LT_PLANE_SHIFT(bits, span, k));
}

// Returns the value as it is stored.
float put_factor(int at, float value) {
    halves[at / 2] = f16_bits(finite ? value : NOT_A_NUMBER);
    return unpackHalf2x16(halves[at / 2]).x;
}

void put_multiples(int g, ivec2 multiples) {
    if (L.group_coding == LT_GROUPS_PLANES) {
        put_bits(L.groups_at, 4, 8, g, multiples.x + 32);
        put_bits(L.groups_at + 8, 2, 4, g, multiples.x + 32 >> 4);
    } else if (L.group_coding == LT_GROUPS_PAIRS) {
        for (int side = 0; side < 2; side++) {
            put_byte(L.groups_at + 4 * side + g % 4, g < 4 ? multiples[side] : multiples[side] >> 4 << 6);
            put_byte(L.groups_at + 4 + g, g < 4 ? 0 : (multiples[side] & 15) << 4 * side);
        }
    } else {
        put_byte(L.groups_at + g, HAS_OFFSET ? multiples.x | multiples.y << 4 : multiples.x);
    }
}

float ratio(float a, float b) {
    return b == 0 ? 0 : a / b;
}

// A grid is a scale and an offset.
float level_of(float value, vec2 grid) {
    return clamp(roundEven(ratio(value - grid.y, grid.x)), LOWEST, HIGHEST);
}

void put_codes(int g, vec2 grid) {
    for (int i = 0; i < L.group; i++) {
        int code = int(level_of(values[i], grid)) + L.zero % 128;
        put_bits(L.low_at, L.low_bits, L.low_span, g * L.group + i, code);
        if (L.high_bits > 0) {
            put_bits(L.high_at, L.high_bits, L.high_span, g * L.group + i, code >> L.low_bits);
        }
    }
}

// Returns the least and the greatest.
vec2 load_group(ivec4 block, int g) {
    vec2 extent = vec2(INFINITY, -INFINITY);
    for (int i = 0; i < L.group; i++) {
        values[i] = load_at(SRC(0), ivec4(block.x * L.elements + g * L.group + i, block.yzw));
        extent = vec2(min(extent.x, values[i]), max(extent.y, values[i]));
        finite = finite && abs(values[i]) < INFINITY;
    }
    return extent;
}

vec2 proposed_grid(vec2 extent, int candidate) {
    if (!HAS_OFFSET) {
        return vec2((extent.y > -extent.x ? extent.y : extent.x) / (LOWEST - SLACK[candidate]), 0);
    }
    float scale = (extent.y - extent.x) / (HIGHEST + END_SLACK[candidate % 4] + END_SLACK[candidate / 4]);
    return vec2(scale, extent.x + END_SLACK[candidate % 4] * scale);
}

// Returns the grid and its error, on request after a move to the least-squares line through the levels.
vec3 assess(vec2 grid, bool refit) {
    float count = 0, error = 0;
    vec2 levels = vec2(0), residuals = vec2(0); // plain, and times the level
    for (int i = 0; i < L.group; i++) {
        float level = level_of(values[i], grid), residual = values[i] - grid.y - level * grid.x;
        float weight = FAVOURS_LARGE ? 0.3 + abs(values[i]) * inverse_peak : 1;
        count += weight;
        levels += vec2(1, level) * level * weight;
        residuals += vec2(1, level) * residual * weight;
        error += residual * residual * weight;
    }
    float spread = count * levels.y - levels.x * levels.x;
    float slope = ratio(count * residuals.y - levels.x * residuals.x, spread);
    float shift = (residuals.x - slope * levels.x) / count;
    bool shifts = HAS_OFFSET && spread > 0 && grid.y + shift <= 0;
    vec2 move = !refit ? vec2(0) : shifts ? vec2(slope, shift) : vec2(ratio(residuals.y, levels.y), 0);
    return vec3(grid + move, error - dot(move, residuals.yx));
}

void quantize_groups(ivec4 block) {
    const int coding = L.group_coding;
    const vec2 range = coding == LT_GROUPS_NIBBLES ? vec2(0, 15) : coding == LT_GROUPS_PLANES ? vec2(-32, 31)
                       : coding == LT_GROUPS_PAIRS ? vec2(0, 63) : vec2(-128, 127);
    vec2 ideal[16], extreme = vec2(0);
    float peak = 1e-30;
    for (int g = 0; FAVOURS_LARGE && g < L.elements / L.group; g++) {
        vec2 extent = load_group(block, g);
        peak = max(peak, max(-extent.x, extent.y));
    }
    inverse_peak = 1 / peak;
    for (int g = 0; g < L.elements / L.group; g++) {
        vec2 extent = min(load_group(block, g), vec2(HAS_OFFSET ? 0 : INFINITY, INFINITY));
        vec3 best = vec3(0, 0, INFINITY);
        for (int candidate = 0; candidate < 16; candidate++) {
            vec3 tried = assess(min(proposed_grid(extent, candidate), vec2(INFINITY, 0)), true);
            best = candidate == 0 || tried.z < best.z ? tried : best;
        }
        ideal[g] = best.xy;
        extreme = vec2(abs(best.x) > abs(extreme.x) ? best.x : extreme.x, min(extreme.y, best.y));
    }
    extreme /= HAS_OFFSET ? range.y : range.x;
    vec2 factors = vec2(put_factor(L.scale_at, extreme.x), HAS_OFFSET ? -put_factor(L.offset_at, -extreme.y) : 0);
    for (int g = 0; g < L.elements / L.group; g++) {
        load_group(block, g);
        vec2 nearest = vec2(ratio(ideal[g].x, factors.x), ratio(ideal[g].y, factors.y));
        vec3 best = vec3(0, 0, INFINITY);
        for (int candidate = 0; candidate < 16; candidate++) {
            vec2 nudge = HAS_OFFSET ? vec2(NUDGES[candidate % 4], NUDGES[candidate / 4]) : vec2(candidate - 7.5, 0);
            vec2 multiples = clamp(roundEven(nearest + nudge), range.x, range.y);
            float error = assess(multiples * factors, false).z;
            best = candidate == 0 || error < best.z ? vec3(multiples, error) : best;
        }
        put_multiples(g, ivec2(best.xy));
        put_codes(g, best.xy * factors);
    }
}

void main() {
    ivec4 block = global_position();
    if (block.w >= step.dst.ne.w) {
        return;
    }
    for (int i = 0; i < L.bytes / 2; i++) {
        halves[i] = 0;
    }
    if (L.group_coding == LT_GROUPS_NONE) {
        vec2 grid = proposed_grid(load_group(block, 0), 0);
        put_codes(0, vec2(put_factor(L.scale_at, grid.x), HAS_OFFSET ? put_factor(L.offset_at, grid.y) : 0));
    } else {
        quantize_groups(block);
    }
    for (int i = 0; i < L.bytes / 2; i++) {
        Shorts(address_of(step.dst, block)).at[i] = uint16_t(halves[i]);
    }
}
