#version 460
// An ATTENTION step in f32, for ROWS rows and SLICE quads of their results. In each tile an invocation scores one key,
// and then sums one quad of some of the values.
#include "attention.glsl"

layout(constant_id = 1) const int ROWS = 1;
layout(constant_id = 2) const int DEPTH = 64;
layout(constant_id = 3) const int SLICE = 16;
layout(constant_id = 4) const bool ALIGNED = false; // all rows are whole runs of 16 bytes
layout(constant_id = 5) const bool CAPPED = false;
const int TILE = int(GROUP_SIZE);
const int PARTS = TILE / SLICE;

shared float weights[TILE * ROWS];
shared float peaks[ROWS], totals[ROWS], keeps[ROWS];
shared vec4 part_sums[TILE];

vec4 row_quad(uint type, uint64_t row, int quad, int length) {
    uint unit = type == TYPE_F32 ? 4 : 2;
    if (ALIGNED) {
        return load_quad(type, row + uint(quad) * 4 * unit);
    }
    vec4 values;
    [[unroll]] for (int i = 0; i < 4; i++) {
        values[i] = quad * 4 + i < length ? load(type, row + uint(quad * 4 + i) * unit) : 0;
    }
    return values;
}

void score_key(uint64_t queries[ROWS], int first_row, int key, int end) {
    uint64_t row = head_address(step.src[KEYS]) + uint64_t(min(key, end - 1) * step.src[KEYS].nb.y);
    vec4 dots[ROWS];
    [[unroll]] for (int r = 0; r < ROWS; r++) {
        dots[r] = vec4(0);
    }
    for (int first = 0; first < (DEPTH + 7) / 8; first += 8) {
        [[unroll]] for (int i = 0; i < 8; i++) {
            int octet = first + i;
            if (DEPTH % 64 == 0 || octet * 8 < DEPTH) {
                vec4 low, high;
                if (ALIGNED && SRC1_TYPE == TYPE_F16) {
                    uvec4 words = Words4(row).at[octet];
                    low = vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
                    high = vec4(unpackHalf2x16(words.z), unpackHalf2x16(words.w));
                } else {
                    low = row_quad(SRC1_TYPE, row, 2 * octet, DEPTH);
                    high = row_quad(SRC1_TYPE, row, 2 * octet + 1, DEPTH);
                }
                [[unroll]] for (int r = 0; r < ROWS; r++) {
                    dots[r] = fma(low, row_quad(TYPE_F32, queries[r], 2 * octet, DEPTH), dots[r]);
                    dots[r] = fma(high, row_quad(TYPE_F32, queries[r], 2 * octet + 1, DEPTH), dots[r]);
                }
            }
        }
    }
    [[unroll]] for (int r = 0; r < ROWS; r++) {
        float score = (dots[r].x + dots[r].y + dots[r].z + dots[r].w) * (step.floats[0] * LOG2_E);
        if (CAPPED) {
            score = capped(vec4(score)).x;
        }
        if (SRC3_TYPE != TYPE_ABSENT) {
            ivec3 place = place_of(first_row + r);
            score += mask_at(mask_address(place), min(key, end - 1)) * mask_factor(place.y);
        }
        weights[r * TILE + LOCAL_ID] = key < end ? score : -INFINITY;
    }
}

void weigh_row(uint r) {
    float before = peaks[r], peak = before, total = 0;
    for (uint i = gl_SubgroupInvocationID; i < TILE; i += gl_SubgroupSize) {
        peak = max(peak, weights[r * TILE + i]);
    }
    peak = subgroupMax(peak);
    for (uint i = gl_SubgroupInvocationID; i < TILE; i += gl_SubgroupSize) {
        float weight = exp2(weights[r * TILE + i] - peak);
        weights[r * TILE + i] = weight;
        total += weight;
    }
    total = subgroupAdd(total);
    if (subgroupElect()) {
        keeps[r] = exp2(before - peak);
        totals[r] = totals[r] * keeps[r] + total;
        peaks[r] = peak;
    }
}

void add_values(inout vec4 sums[ROWS], int quad, int first, int end) {
    uint64_t values = head_address(step.src[VALUES]);
    vec4 added[ROWS];
    [[unroll]] for (int r = 0; r < ROWS; r++) {
        added[r] = vec4(0);
    }
    int part = int(LOCAL_ID) / SLICE;
    for (int base = part; base < TILE && first + base < end; base += 8 * PARTS) {
        [[unroll]] for (int i = 0; i < 8; i++) {
            int key = base + i * PARTS;
            vec4 value = row_quad(SRC2_TYPE, values + uint64_t(min(first + key, end - 1) * step.src[VALUES].nb.y), quad, step.dst.ne.x);
            value = first + key < end ? value : vec4(0);
            [[unroll]] for (int r = 0; r < ROWS; r++) {
                added[r] = fma(value, vec4(weights[r * TILE + key]), added[r]);
            }
        }
    }
    [[unroll]] for (int r = 0; r < ROWS; r++) {
        sums[r] = fma(sums[r], vec4(keeps[r]), added[r]);
    }
}

void main() {
    int first_row = int(GROUP_ID.x) / step.slices * ROWS;
    int quad = int(GROUP_ID.x) % step.slices * SLICE + int(LOCAL_ID) % SLICE;
    int begin = int(GROUP_ID.y) * step.span, end = min(begin + step.span, step.src[KEYS].ne.y);
    uint64_t queries[ROWS];
    vec4 sums[ROWS];
    [[unroll]] for (int r = 0; r < ROWS; r++) {
        queries[r] = address_of(step.src[QUERIES], ivec4(0, place_of(first_row + r)));
        sums[r] = vec4(0);
    }
    if (LOCAL_ID < ROWS) {
        float score = first_score(first_row + int(LOCAL_ID));
        peaks[LOCAL_ID] = max(score, LOWEST);
        totals[LOCAL_ID] = exp2(score - max(score, LOWEST));
    }
    for (int first = begin; first < end; first += TILE) {
        score_key(queries, first_row, first + int(LOCAL_ID), end);
        barrier();
        for (uint r = gl_SubgroupID; r < ROWS; r += gl_NumSubgroups) {
            weigh_row(r);
        }
        barrier();
        add_values(sums, min(quad, (step.dst.ne.x - 1) / 4), first, end);
        barrier();
    }
    [[unroll]] for (int r = 0; r < ROWS; r++) {
        part_sums[LOCAL_ID] = sums[r];
        barrier();
        if (LOCAL_ID < SLICE) {
            [[unroll]] for (int part = 1; part < PARTS; part++) {
                sums[r] += part_sums[part * SLICE + LOCAL_ID];
            }
            finish_quad(first_row + r, quad, sums[r], peaks[r], totals[r]);
        }
        barrier();
    }
}
