#version 460
// A MATMUL step of a few columns with quantized weights, which are decoded straight into the registers of matrix units
// (see fragments.glsl). A workgroup takes 16 rows and 8 columns, and its subgroups take turns along the sum.
//
// A lane decodes the rows GROUP and GROUP + 8 and rounds the column GROUP, four of each 16 elements.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "program.glsl"
#include "quant.glsl"
#include "fragments.glsl"

layout(constant_id = 1) const bool WHOLE_TURNS = false;

// Each RUN elements of a column share a scale.
const int TURN = 256, RUN = 64, ROWS = 2, SUBGROUPS = int(GROUP_SIZE) / 32;

#define GROUP (gl_SubgroupInvocationID >> 2)
#define QUARTER (gl_SubgroupInvocationID & 3)
#define EACH(i, count) [[unroll]] for (int i = 0; i < (count); i++)

shared vec2 partial[SUBGROUPS * ROWS * 32];

uint64_t rows[ROWS];
vec2 totals[ROWS]; // of the columns 2 * QUARTER and the next

uvec2 packed_quad(vec4 v) {
    return uvec2(packFloat2x16(f16vec2(v.xy)), packFloat2x16(f16vec2(v.zw)));
}

// `left` counts the elements from the start of the turn to the end of the sum.
void add_run(Floats4 column, uint turn_bytes, int first, int left) {
    vec4 inputs[RUN / 16];
    uint peak = 0;
    EACH(i, RUN / 16) {
        inputs[i] = WHOLE_TURNS || first + i * 16 < left ? column.at[first / 4 + i * 4 + QUARTER] : vec4(0);
        vec4 sizes = abs(inputs[i]);
        peak = max(peak, floatBitsToUint(max(max(sizes.x, sizes.y), max(sizes.z, sizes.w))));
    }
    peak = max(peak, subgroupShuffleXor(peak, 1));
    peak = max(peak, subgroupShuffleXor(peak, 2));
    uint scale = (max(peak >> 23, 15u) - 14) << 23;
    vec2 scales = uintBitsToFloat(uvec2(subgroupShuffle(scale, QUARTER * 8), subgroupShuffle(scale, QUARTER * 8 + 4)));
    Sums sums = Sums(0);
    EACH(i, RUN / 16) {
        uvec2 weights[2];
        EACH(r, 2) {
            weights[r] = uvec2(0);
            if (WHOLE_TURNS || first + i * 16 < left) {
                QuantGroup group = quant_group(SRC0_TYPE, rows[r] + turn_bytes, first + i * 16);
                weights[r] = packed_quad(quant_quad(SRC0_TYPE, group, (first + i * 16) | (QUARTER * 4)));
            }
        }
        sums = coopMatMulAdd(rows_from(uvec4(weights[0].x, weights[1].x, weights[0].y, weights[1].y)),
                             columns_from(packed_quad(inputs[i] * uintBitsToFloat(0x7f000000 - scale)), uvec2(0)), sums);
    }
    EACH(r, 2) {
        totals[r] = fma(row_of(sums, r).xy, scales, totals[r]);
    }
}

// For a weight beyond the range of halves, which only floats can tell from infinity.
float sum_of_floats(uint64_t row, Floats4 column) {
    float sum = 0;
    [[dont_unroll]] for (uint k = 0; k < uint(step.src[0].ne.x); k += 4) {
        sum += dot(quant_quad(SRC0_TYPE, quant_group(SRC0_TYPE, row, k), k), column.at[k / 4]);
    }
    return sum;
}

void main() {
    ivec2 corner = ivec2(GROUP_ID.xy) * ivec2(ROWS * 8, 8);
    ivec2 batch = ivec2(GROUP_ID.z % uint(step.dst.ne.z), GROUP_ID.z / uint(step.dst.ne.z));
    ivec2 matrix = batch / (step.dst.ne.zw / step.src[0].ne.zw);
    EACH(r, ROWS) {
        rows[r] = address_of(step.src[0], ivec4(0, min(corner.x + r * 8 + int(GROUP), step.dst.ne.x - 1), matrix));
        totals[r] = vec2(0);
    }
    uint64_t column = address_of(step.src[1], ivec4(0, min(corner.y + int(GROUP), step.dst.ne.y - 1), batch));
    const lt_layout l = layout_of(SRC0_TYPE);
    [[dont_unroll]] for (uint turn = gl_SubgroupID; turn * TURN < uint(step.src[0].ne.x); turn += SUBGROUPS) {
        EACH(run, TURN / RUN) {
            add_run(Floats4(column + uint64_t(turn) * (TURN * 4)), turn * (TURN / l.elements * l.bytes), run * RUN,
                    step.src[0].ne.x - int(turn) * TURN);
        }
    }
    EACH(r, ROWS) {
        partial[(gl_SubgroupID * ROWS + r) * 32 + gl_SubgroupInvocationID] = totals[r];
    }
    barrier();
    for (uint i = LOCAL_ID; i < ROWS * 64; i += GROUP_SIZE) {
        uint row = i % (ROWS * 8), c = i / (ROWS * 8);
        float sum = 0;
        EACH(s, SUBGROUPS) {
            sum += partial[s * ROWS * 32 + row * 4 + c / 2][c % 2];
        }
        ivec2 at = corner + ivec2(row, c);
        if (all(lessThan(at, step.dst.ne.xy))) {
            if (!(abs(sum) < INFINITY)) {
                sum = sum_of_floats(address_of(step.src[0], ivec4(0, at.x, matrix)), Floats4(address_of(step.src[1], ivec4(0, at.y, batch))));
            }
            finish_at(ivec4(at, batch), sum);
        }
    }
}
