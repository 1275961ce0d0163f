#version 460
// A MATMUL with up to four terms. An invocation takes a block of results, from the operands as they lie.
#define OWN_PARAMS Divisor sharing[2];
#include "program.glsl"

layout(constant_id = 1) const int ROWS = 4;
layout(constant_id = 2) const int COLUMNS = 4;
layout(constant_id = 3) const int TERMS = 4;

// Lines past a source's last repeat it.
vec4 terms_at(uint type, View view, ivec4 at) {
    at.y = min(at.y, view.ne.y - 1);
    if (TERMS == 4) {
        return load4_at(type, view, at);
    }
    vec4 terms = vec4(0);
    UNROLLED(k, TERMS) {
        terms[k] = load_at(type, view, ivec4(k, at.yzw));
    }
    return terms;
}

void main() {
    ivec4 at = global_position() * ivec4(4, COLUMNS, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    ivec2 own_batch = ivec2(divide(at.z, step.sharing[0]), divide(at.w, step.sharing[1]));
    vec4 weights[ROWS], inputs[COLUMNS];
    UNROLLED(r, ROWS) {
        weights[r] = terms_at(SRC(0), ivec4(0, at.x + r, own_batch));
    }
    UNROLLED(c, COLUMNS) {
        inputs[c] = terms_at(SRC(1), ivec4(0, at.y + c, at.zw));
    }
    UNROLLED(c, COLUMNS) {
        vec4 sums = vec4(0);
        UNROLLED(r, ROWS) UNROLLED(k, TERMS) {
            sums[r] = fma(weights[r][k], inputs[c][k], sums[r]);
        }
        if (at.y + c < step.dst.ne.y) {
            finish4_at(at + ivec4(0, c, 0, 0), sums);
        }
    }
}
