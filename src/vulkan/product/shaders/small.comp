#version 460
// A MATMUL with few rows and terms. An invocation takes a block of results, from the operands as they lie.
#define OWN_PARAMS Divisor sharing[2];
#include "program.glsl"

layout(constant_id = 1) const int ROWS = 4;
layout(constant_id = 2) const int COLUMNS = 4;
// Whether both sources have quads, and no partial one.
layout(constant_id = 3) const bool WHOLE = false;

vec4 terms_at(uint type, View view, ivec4 at) {
    at.y = min(at.y, view.ne.y - 1);
    return WHOLE ? load_quad(type, address_of(view, at)) : load4_at(type, view, at);
}

void main() {
    ivec4 at = global_position() * ivec4(4, COLUMNS, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    ivec2 own_batch = ivec2(divide(at.z, step.sharing[0]), divide(at.w, step.sharing[1]));
    vec4 sums[COLUMNS];
    UNROLLED(c, COLUMNS) {
        sums[c] = vec4(0);
    }
    for (int k = 0; k < step.src[0].ne.x; k += 4) {
        vec4 weights[ROWS], inputs[COLUMNS];
        UNROLLED(r, ROWS) {
            weights[r] = terms_at(SRC(0), ivec4(k, at.x + r, own_batch));
        }
        UNROLLED(c, COLUMNS) {
            inputs[c] = terms_at(SRC(1), ivec4(k, at.y + c, at.zw));
        }
        UNROLLED(c, COLUMNS) UNROLLED(r, ROWS) UNROLLED(i, 4) {
            sums[c][r] = fma(weights[r][i], inputs[c][i], sums[c][r]);
        }
    }
    UNROLLED(c, COLUMNS) {
        if (at.y + c < step.dst.ne.y) {
            finish4_at(at + ivec4(0, c, 0, 0), sums[c]);
        }
    }
}
