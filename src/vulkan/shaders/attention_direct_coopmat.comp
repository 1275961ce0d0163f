#version 460
// An ATTENTION step on matrix units whose operands go from memory straight to registers (see fragments.glsl). Each
// subgroup takes BANDS bands of 16 rows by itself, and the first-level cache shares the keys and values among them.
//
// Of each 16 keys, a lane scores the four from 4 * QUARTER. Of each 64 values of a row, it ends with the 16 from
// 16 * QUARTER. Its rows are GROUP and GROUP + 8 of each band.
#include "attention_halves.glsl"
#include "fragments.glsl"

layout(constant_id = 1) const int BANDS = 1;
layout(constant_id = 2) const int KEY_STEPS = 2;
layout(constant_id = 3) const int DEPTH = 64;
layout(constant_id = 4) const int WIDTH = 64;
layout(constant_id = 5) const bool CAPPED = false;

// A lane reads 8 halves at a time: four lanes cover a slab of a key, and eight a slab of a value.
const int KEY_SLABS = (DEPTH + 31) / 32, VALUE_SLABS = (WIDTH + 63) / 64, ROWS = 2 * BANDS, TILE = 16 * KEY_STEPS;

#define GROUP int(gl_SubgroupInvocationID / 4)
#define QUARTER int(gl_SubgroupInvocationID % 4)
#define ROW(r) (int(GROUP_ID.x * (GROUP_SIZE / 32) + gl_SubgroupID) * BANDS * 16 + (r) * 8 + GROUP)

layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer Octets {
    uvec4 at[];
};

uvec4 queries[ROWS * KEY_SLABS], keys[KEY_STEPS * 2 * KEY_SLABS], values[KEY_STEPS * 4 * VALUE_SLABS];
vec4 scores[ROWS * KEY_STEPS], biases[ROWS * KEY_STEPS];
float scales[ROWS], references[ROWS], totals[ROWS];
Sums sums[BANDS * VALUE_SLABS * 4];

float row_max(float value) {
    value = max(value, subgroupShuffleXor(value, 1));
    return max(value, subgroupShuffleXor(value, 2));
}

void start_row(int r) {
    vec4 quads[2 * KEY_SLABS];
    float most = 0;
    EACH(i, 2 * KEY_SLABS) {
        quads[i] = query_quad(ROW(r), i / 2 * 8 + QUARTER * 2 + i % 2);
        most = max(most, largest(abs(quads[i])));
    }
    scales[r] = query_scale(row_max(most));
    float inverse = inverse_of_scale(scales[r]), first = first_score(ROW(r));
    EACH(s, KEY_SLABS) {
        queries[r * KEY_SLABS + s] = uvec4(packed_quad(quads[2 * s] * inverse), packed_quad(quads[2 * s + 1] * inverse));
    }
    references[r] = max(first - HEADROOM, LOWEST);
    totals[r] = QUARTER == 0 ? exp2(first - references[r]) : 0;
}

// Keys past the last repeat it, and get no weight.
uvec4 load_octet(View view, uint64_t head, int key, int end, int octet, bool present) {
    uint64_t row = head + (WIDE ? uint64_t(min(key, end - 1) * view.nb.y) : uint64_t(uint(min(key, end - 1)) * uint(view.nb.y)));
    return present ? Octets(row).at[octet] : uvec4(0);
}

void load_keys(uint64_t head, int first, int end) {
    EACH(i, KEY_STEPS * 2) EACH(s, KEY_SLABS) {
        int key = first + i / 2 * 16 + GROUP / 2 * 4 + i % 2 * 2 + GROUP % 2, octet = s * 4 + QUARTER;
        keys[i * KEY_SLABS + s] = load_octet(step.src[KEYS], head, key, end, octet, s * 32 + 32 <= DEPTH || octet * 8 < DEPTH);
    }
}

void load_values(uint64_t head, int first, int end) {
    EACH(i, KEY_STEPS * 4) EACH(s, VALUE_SLABS) {
        int key = first + i / 4 * 16 + QUARTER * 4 + i % 4, octet = s * 8 + GROUP;
        values[i * VALUE_SLABS + s] = load_octet(step.src[VALUES], head, key, end, octet, s * 64 + 64 <= WIDTH || octet * 8 < WIDTH);
    }
}

// Returns whether any row of the subgroup sees any of these keys.
bool load_biases(int first) {
    bool seen = false;
    EACH(r, ROWS) EACH(k, KEY_STEPS) {
        ivec3 place = place_of(ROW(r));
        vec4 mask = load4_at(SRC(3), ivec4(first + k * 16 + QUARTER * 4, place.x, place.yz % step.src[MASK].ne.zw));
        seen = seen || mask != vec4(-INFINITY);
        biases[r * KEY_STEPS + k] = mask * mask_factor(place.y);
    }
    return subgroupAny(seen);
}

void score_tile(int first, int end) {
    EACH(b, BANDS) EACH(k, KEY_STEPS) {
        Sums dots = Sums(0);
        EACH(s, KEY_SLABS) {
            uvec4 upper = queries[2 * b * KEY_SLABS + s], lower = queries[(2 * b + 1) * KEY_SLABS + s];
            uvec4 left = keys[2 * k * KEY_SLABS + s], right = keys[(2 * k + 1) * KEY_SLABS + s];
            dots = coopMatMulAdd(rows_from(uvec4(upper.x, lower.x, upper.y, lower.y)), columns_from(left.xy, right.xy), dots);
            dots = coopMatMulAdd(rows_from(uvec4(upper.z, lower.z, upper.w, lower.w)), columns_from(left.zw, right.zw), dots);
        }
        EACH(h, 2) {
            scores[(2 * b + h) * KEY_STEPS + k] = row_of(dots, h);
        }
    }
    EACH(i, CAPPED || SRC3_TYPE != TYPE_ABSENT ? ROWS * KEY_STEPS : 0) {
        vec4 score = scores[i] * scales[i / KEY_STEPS];
        if (CAPPED) {
            score = capped(score);
        }
        scores[i] = SRC3_TYPE != TYPE_ABSENT ? score + biases[i] : score;
    }
    if (first + TILE > end) {
        EACH(i, ROWS * KEY_STEPS) {
            ivec4 key = first + i % KEY_STEPS * 16 + QUARTER * 4 + ivec4(0, 1, 2, 3);
            scores[i] = mix(vec4(-INFINITY), scores[i], lessThan(key, ivec4(end)));
        }
    }
}

// What still multiplies a row's scores.
float pending_scale(int r) {
    return CAPPED || SRC3_TYPE != TYPE_ABSENT ? 1.0 : scales[r];
}

void follow_peaks() {
    float peaks[ROWS];
    bool outgrown = false;
    EACH(r, ROWS) {
        peaks[r] = largest(scores[r * KEY_STEPS]);
        EACH(k, KEY_STEPS - 1) {
            peaks[r] = max(peaks[r], largest(scores[r * KEY_STEPS + k + 1]));
        }
        outgrown = outgrown || fma(peaks[r], pending_scale(r), -references[r]) > CEILING;
    }
    if (subgroupAny(outgrown)) {
        EACH(r, ROWS) {
            float reference = raised_reference(references[r], row_max(peaks[r]) * pending_scale(r));
            float keep = exp2(references[r] - reference);
            references[r] = reference;
            totals[r] *= keep;
            EACH(w, VALUE_SLABS * 4) EACH(e, 4) {
                sums[r / 2 * VALUE_SLABS * 4 + w][r % 2 * 4 + e] *= keep;
            }
        }
    }
}

// Element `high` of word `w` of two keys' values.
uint value_pair(int first, int w, int high) {
    uint a = values[first * VALUE_SLABS + w / 4][w % 4], b = values[(first + 1) * VALUE_SLABS + w / 4][w % 4];
    return packFloat2x16(f16vec2(unpackFloat2x16(a)[high], unpackFloat2x16(b)[high]));
}

void add_values() {
    EACH(k, KEY_STEPS) {
        uvec2 weights[ROWS];
        EACH(r, ROWS) {
            vec4 quad = exp2(fma(scores[r * KEY_STEPS + k], vec4(pending_scale(r)), vec4(-references[r])));
            totals[r] += (quad.x + quad.y) + (quad.z + quad.w);
            weights[r] = packed_quad(quad);
        }
        EACH(w, VALUE_SLABS * 4) {
            Columns columns = columns_from(uvec2(value_pair(4 * k, w, 0), value_pair(4 * k + 2, w, 0)),
                                           uvec2(value_pair(4 * k, w, 1), value_pair(4 * k + 2, w, 1)));
            EACH(b, BANDS) {
                Rows rows = rows_from(uvec4(weights[2 * b].x, weights[2 * b + 1].x, weights[2 * b].y, weights[2 * b + 1].y));
                sums[b * VALUE_SLABS * 4 + w] = coopMatMulAdd(rows, columns, sums[b * VALUE_SLABS * 4 + w]);
            }
        }
    }
}

void finish_row(int r) {
    float total = totals[r] + subgroupShuffleXor(totals[r], 1);
    total += subgroupShuffleXor(total, 2);
    EACH(pair, VALUE_SLABS * 2) {
        int w = r / 2 * VALUE_SLABS * 4 + 2 * pair, quad = pair / 2 * 16 + QUARTER * 4 + pair % 2;
        vec4 first = row_of(sums[w], r % 2), second = row_of(sums[w + 1], r % 2);
        finish_quad(ROW(r), quad, vec4(first.xz, second.xz), references[r], total);
        finish_quad(ROW(r), quad + 2, vec4(first.yw, second.yw), references[r], total);
    }
}

void main() {
    if (ROW(0) - GROUP >= n_rows()) {
        return;
    }
    int begin = int(GROUP_ID.y) * step.span, end = min(begin + step.span, step.src[KEYS].ne.y);
    uint64_t key_head = head_address(step.src[KEYS]), value_head = head_address(step.src[VALUES]);
    load_keys(key_head, begin, end);
    EACH(r, ROWS) {
        start_row(r);
    }
    EACH(i, BANDS * VALUE_SLABS * 4) {
        sums[i] = Sums(0);
    }
    [[dont_unroll]] for (int first = begin; first < end; first += TILE) {
        if (SRC3_TYPE != TYPE_ABSENT) {
            if (!load_biases(first)) {
                load_keys(key_head, first + TILE, end);
                continue;
            }
        }
        load_values(value_head, first, end);
        score_tile(first, end);
        load_keys(key_head, first + TILE, end);
        follow_peaks();
        add_values();
    }
    EACH(r, ROWS) {
        finish_row(r);
    }
}
