#version 460
// An ATTENTION step on matrix units, for F16 keys and values. Each subgroup takes M rows.
//
// A matrix does not tell which row an element is in, so whatever belongs to a row is kept in all of its elements, and a
// row's maximum needs a trip through shared memory. That is rare: see attention_halves.glsl.
#include "attention_halves.glsl"

layout(constant_id = 1) const int M = 16;
layout(constant_id = 2) const int N = 16; // also the depth of a product
layout(constant_id = 3) const int DEPTH = 64;
layout(constant_id = 4) const int WIDTH = 64;
layout(constant_id = 5) const bool CAPPED = false;
layout(constant_id = 6) const int TILE = 64;
layout(constant_id = 7) const int SUBGROUPS = 4;

const int LANES = int(GROUP_SIZE) / SUBGROUPS;
const int DEPTH_STEPS = (DEPTH + N - 1) / N, WIDTH_STEPS = (WIDTH + N - 1) / N, KEY_STEPS = TILE / N;
// Shared memory is counted in octets of halves. An odd stride keeps a column's rows in different banks.
const int KEY_OCTETS = DEPTH_STEPS * N / 8, VALUE_OCTETS = WIDTH_STEPS * N / 8;
const int KEY_STRIDE = KEY_OCTETS | 1, VALUE_STRIDE = VALUE_OCTETS | 1, WEIGHT_STRIDE = TILE / 8 | 1;
const int KEY_LOADS = (TILE * KEY_OCTETS + int(GROUP_SIZE) - 1) / int(GROUP_SIZE);
const int VALUE_LOADS = (TILE * VALUE_OCTETS + int(GROUP_SIZE) - 1) / int(GROUP_SIZE);
const int QUADS = N / 4; // in a row of a matrix of floats

#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define Halves coopmat<float16_t, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define Left coopmat<float16_t, gl_ScopeSubgroup, M, N, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, N, N, gl_MatrixUseB>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define EACH_IN_LANES(i, count) [[unroll]] for (int i##_base = 0, i = int(gl_SubgroupInvocationID); i##_base < (count); i##_base += LANES, i += LANES) if (i < (count))
#define DESK (gl_SubgroupID * M * WEIGHT_STRIDE)

shared uvec4 keys[TILE * KEY_STRIDE], values[TILE * VALUE_STRIDE];
// Each subgroup's weights, and at other times any matrix that it builds or takes apart.
shared uvec4 desks[SUBGROUPS * M * WEIGHT_STRIDE];
shared float row_scales[SUBGROUPS * M], row_states[SUBGROUPS * M * 2];

Left queries[DEPTH_STEPS];
Sums scales, references, totals, sums[WIDTH_STEPS], scores[KEY_STEPS];
uvec4 next_keys[KEY_LOADS], next_values[VALUE_LOADS];

#include "attention_matrices.glsl"

uvec4 fetch_octet(View view, uint64_t head, int length, int octets, int index, int first, int end) {
    int key = first + index / octets, octet = index % octets;
    return key < end && octet * 8 < length ? Words4(head + uint64_t(key * view.nb.y)).at[octet] : uvec4(0);
}

void fetch_tile(uint64_t key_head, uint64_t value_head, int first, int end) {
    EACH(i, KEY_LOADS) {
        next_keys[i] = fetch_octet(step.src[KEYS], key_head, DEPTH, KEY_OCTETS, i * int(GROUP_SIZE) + int(LOCAL_ID), first, end);
    }
    EACH(i, VALUE_LOADS) {
        next_values[i] = fetch_octet(step.src[VALUES], value_head, WIDTH, VALUE_OCTETS, i * int(GROUP_SIZE) + int(LOCAL_ID), first, end);
    }
}

void share_tile() {
    barrier();
    EACH(i, KEY_LOADS) {
        uint index = i * GROUP_SIZE + LOCAL_ID;
        if (index < TILE * KEY_OCTETS) {
            keys[index / KEY_OCTETS * KEY_STRIDE + index % KEY_OCTETS] = next_keys[i];
        }
    }
    EACH(i, VALUE_LOADS) {
        uint index = i * GROUP_SIZE + LOCAL_ID;
        if (index < TILE * VALUE_OCTETS) {
            values[index / VALUE_OCTETS * VALUE_STRIDE + index % VALUE_OCTETS] = next_values[i];
        }
    }
    barrier();
}

// Leaves each score divided by its row's scale.
void score_tile(int first_row, int first, int end) {
    EACH(i, KEY_STEPS) {
        scores[i] = Sums(0);
    }
    EACH(d, DEPTH_STEPS) EACH(k, KEY_STEPS) {
        Right key;
        coopMatLoad(key, keys, k * N * KEY_STRIDE + d * N / 8, KEY_STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
        scores[k] = coopMatMulAdd(queries[d], key, scores[k]);
    }
    EACH(i, CAPPED ? KEY_STEPS : 0) EACH(e, scores[0].length()) {
        scores[i][e] = capped(vec4(scores[i][e] * scales[e])).x / scales[e];
    }
    if (SRC3_TYPE != TYPE_ABSENT || first + TILE > end) {
        EACH(i, KEY_STEPS) {
            scores[i] += bias_matrix(first_row, first + i * N, end);
        }
    }
}

void follow_peaks() {
    Sums peaks = scores[0];
    bool outgrown = false;
    EACH(e, peaks.length()) {
        EACH(k, KEY_STEPS) {
            peaks[e] = max(peaks[e], scores[k][e]);
        }
        outgrown = outgrown || fma(peaks[e], scales[e], -references[e]) > CEILING;
    }
    if (subgroupAny(outgrown)) {
        peaks = row_maxima(peaks);
        EACH(e, peaks.length()) {
            float reference = raised_reference(references[e], peaks[e] * scales[e]);
            float keep = exp2(references[e] - reference);
            references[e] = reference;
            totals[e] *= keep;
            EACH(w, WIDTH_STEPS) {
                sums[w][e] *= keep;
            }
        }
    }
}

// The totals come from the rounded weights too, so that their errors cancel.
void add_values() {
    subgroupBarrier();
    EACH(k, KEY_STEPS) {
        Sums weights = scores[k];
        EACH(e, weights.length()) {
            weights[e] = exp2(fma(weights[e], scales[e], -references[e]));
        }
        coopMatStore(Halves(weights), desks, DESK + k * N / 8, WEIGHT_STRIDE, ROW_MAJOR);
    }
    subgroupBarrier();
    EACH(k, KEY_STEPS) {
        Left weights;
        coopMatLoad(weights, desks, DESK + k * N / 8, WEIGHT_STRIDE, ROW_MAJOR);
        totals = coopMatMulAdd(weights, Right(1), totals);
        EACH(w, WIDTH_STEPS) {
            Right value;
            coopMatLoad(value, values, k * N * VALUE_STRIDE + w * N / 8, VALUE_STRIDE, ROW_MAJOR);
            sums[w] = coopMatMulAdd(weights, value, sums[w]);
        }
    }
}

void main() {
    int first_row = int(GROUP_ID.x * SUBGROUPS + gl_SubgroupID) * M;
    int begin = int(GROUP_ID.y) * step.span, end = min(begin + step.span, step.src[KEYS].ne.y);
    uint64_t key_head = head_address(step.src[KEYS]), value_head = head_address(step.src[VALUES]);
    fetch_tile(key_head, value_head, begin, end);
    start_rows(first_row);
    for (int first = begin; first < end; first += TILE) {
        share_tile();
        fetch_tile(key_head, value_head, first + TILE, end);
        score_tile(first_row, first, end);
        follow_peaks();
        add_values();
    }
    finish_rows(first_row);
}
