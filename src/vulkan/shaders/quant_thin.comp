#version 460
// A MATMUL step of few columns with quantized weights, or a ROUTED step with any. A workgroup takes ROWS rows and
// COLUMNS columns, and each of its invocations QUADS quads of one group of weights at a time.
#include "program.glsl"
#include "quant.glsl"

layout(constant_id = 1) const int ROWS = 1;
layout(constant_id = 2) const int COLUMNS = 1;
layout(constant_id = 3) const int QUADS = 2;
layout(constant_id = 4) const bool ALIGNED = false; // the columns are F32 and whole quads

shared float partial[GROUP_SIZE / 4 * ROWS * COLUMNS];

float sums[ROWS * COLUMNS];

void add_products(ivec2 corner, ivec2 batch, ivec2 matrix) {
    const lt_layout l = layout_of(SRC0_TYPE);
    const uint sharers = uint(l.group / 4 / QUADS);
    for (uint piece = LOCAL_ID; piece / sharers * uint(l.group) < uint(step.src[0].ne.x); piece += GROUP_SIZE) {
        uint first = piece / sharers * uint(l.group) + piece % sharers * 4;
        QuantGroup groups[ROWS];
        [[unroll]] for (int r = 0; r < ROWS && l.bytes > 0; r++) {
            groups[r] = quant_group(SRC0_TYPE, address_of(step.src[0], ivec4(0, min(corner.x + r, step.dst.ne.x - 1), matrix)), first);
        }
        [[unroll]] for (uint quad = 0; quad < QUADS; quad++) {
            uint k = first + quad * sharers * 4;
            vec4 weights[ROWS];
            [[unroll]] for (int r = 0; r < ROWS; r++) {
                weights[r] = l.bytes > 0 ? quant_quad(SRC0_TYPE, groups[r], k)
                                         : load4_at(SRC(0), ivec4(k, min(corner.x + r, step.dst.ne.x - 1), matrix));
            }
            [[unroll]] for (int c = 0; c < COLUMNS; c++) {
                ivec4 at = ivec4(0, min(corner.y + c, step.dst.ne.y - 1), batch);
                vec4 x = ALIGNED ? Floats4(address_of(step.src[1], at)).at[k / 4] : load4_at(SRC(1), ivec4(k, at.yzw));
                [[unroll]] for (int r = 0; r < ROWS; r++) {
                    vec4 w = weights[r];
                    sums[c * ROWS + r] = fma(w.x, x.x, fma(w.y, x.y, fma(w.z, x.z, fma(w.w, x.w, sums[c * ROWS + r]))));
                }
            }
        }
    }
}

void main() {
    ivec2 corner = ivec2(GROUP_ID.xy) * ivec2(ROWS, COLUMNS);
    ivec2 batch = ivec2(GROUP_ID.z % uint(step.dst.ne.z), GROUP_ID.z / uint(step.dst.ne.z));
    ivec2 matrix = SRC2_TYPE == TYPE_ABSENT ? batch / (step.dst.ne.zw / step.src[0].ne.zw)
                                            : ivec2(Ints(address_of(step.src[2], ivec4(batch, 0, 0))).at[0], 0);
    bool exists = uint(matrix.x) < uint(step.src[0].ne.z);
    [[unroll]] for (int i = 0; i < ROWS * COLUMNS; i++) {
        sums[i] = exists ? 0 : NOT_A_NUMBER;
    }
    if (exists) {
        add_products(corner, batch, matrix);
    }
    [[unroll]] for (int i = 0; i < ROWS * COLUMNS; i++) {
        float sum = subgroupAdd(sums[i]);
        if (subgroupElect()) {
            partial[gl_SubgroupID * ROWS * COLUMNS + i] = sum;
        }
    }
    barrier();
    for (uint i = LOCAL_ID; i < ROWS * COLUMNS; i += GROUP_SIZE) {
        float sum = 0;
        for (uint s = 0; s < gl_NumSubgroups; s++) {
            sum += partial[s * ROWS * COLUMNS + i];
        }
        ivec2 at = corner + ivec2(i % ROWS, i / ROWS);
        if (all(lessThan(at, step.dst.ne.xy))) {
            finish_at(ivec4(at, batch), sum);
        }
    }
}
