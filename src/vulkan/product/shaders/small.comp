#version 460
// A MATMUL with up to eight terms. An invocation takes a row or a quad of rows in a few columns, from the operands as
// they lie. Its columns lie far apart, so that neighbouring invocations write neighbours, however short a column is.
#define OWN_PARAMS Divisor sharing[2];
#include "program.glsl"

layout(constant_id = 1) const int ROWS = 4;
layout(constant_id = 2) const int COLUMNS = 4;
layout(constant_id = 3) const int TERMS = 4;
// Whether both sources have quads, and no partial one.
layout(constant_id = 4) const bool WHOLE = false;

// Lines past a source's last repeat it.
mat2x4 terms_at(uint type, View view, int line, ivec2 batch) {
    ivec4 at = ivec4(0, min(line, view.ne.y - 1), batch);
    mat2x4 terms = mat2x4(0);
    UNROLLED(q, (WHOLE ? TERMS / 4 : 0)) {
        terms[q] = load_quad(type, address_of(view, at) + q * (type == TYPE_F32 ? 16 : 8));
    }
    UNROLLED(k, (WHOLE ? 0 : TERMS)) {
        terms[k / 4][k % 4] = load_at(type, view, ivec4(k, at.yzw));
    }
    return terms;
}

void main() {
    ivec4 at = global_position() * ivec4(ROWS, 1, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    int apart = int(step.grid.lengths[1].value);
    ivec2 own_batch = ivec2(divide(at.z, step.sharing[0]), divide(at.w, step.sharing[1]));
    mat2x4 weights[ROWS], inputs[COLUMNS];
    UNROLLED(r, ROWS) {
        weights[r] = terms_at(SRC(0), at.x + r, own_batch);
    }
    UNROLLED(c, COLUMNS) {
        inputs[c] = terms_at(SRC(1), at.y + c * apart, at.zw);
    }
    UNROLLED(c, COLUMNS) {
        vec4 sums = vec4(0);
        UNROLLED(r, ROWS) UNROLLED(k, TERMS) {
            sums[r] = fma(weights[r][k / 4][k % 4], inputs[c][k / 4][k % 4], sums[r]);
        }
        ivec4 place = at + ivec4(0, c * apart, 0, 0);
        if (place.y < step.dst.ne.y) {
            if (ROWS == 1) {
                finish_at(place, sums.x);
            } else {
                finish4_at(place, sums);
            }
        }
    }
}
