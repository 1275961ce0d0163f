#version 460
// A FOLD step, a pixel of a few channels to an invocation.
#include "program.glsl"

layout(constant_id = 1) const int WIDTH = 1;
layout(constant_id = 2) const int HEIGHT = 1;
layout(constant_id = 3) const int STRIDE_X = 1;
layout(constant_id = 4) const int STRIDE_Y = 1;
layout(constant_id = 5) const bool DILATED = false;
layout(constant_id = 6) const int CHANNELS = 1;

// Without dilation only every stride-th tap can land on a result.
const int SKIP_X = DILATED ? 1 : STRIDE_X, SKIP_Y = DILATED ? 1 : STRIDE_Y;

void main() {
    ivec4 at = global_position() * ivec4(1, 1, CHANNELS, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    const uvec2 stride = uvec2(STRIDE_X, STRIDE_Y);
    ivec2 padded = at.xy + step.pad;
    ivec2 first = ivec2(uvec2(max(padded, 0)) % uvec2(SKIP_X, SKIP_Y));
    vec4 sums = vec4(0);
    for (int j = 0; j < (HEIGHT + SKIP_Y - 1) / SKIP_Y; j++) {
        for (int i = 0; i < (WIDTH + SKIP_X - 1) / SKIP_X; i++) {
            ivec2 tap = first + ivec2(i * SKIP_X, j * SKIP_Y), corner = padded - tap * step.dilation;
            uvec2 origin = uvec2(corner) / stride;
            bool lands = tap.x < WIDTH && tap.y < HEIGHT && min(corner.x, corner.y) >= 0 &&
                         origin * stride == uvec2(corner) && all(lessThan(origin, uvec2(step.src[0].ne.xy)));
            UNROLLED(c, CHANNELS) {
                int plane = ((c == 0 ? at.z : min(at.z + c, step.dst.ne.z - 1)) * HEIGHT + tap.y) * WIDTH + tap.x;
                sums[c] += lands ? load_at(SRC(0), ivec4(origin, plane, at.w)) : 0;
            }
        }
    }
    UNROLLED(c, CHANNELS) {
        if (c == 0 || at.z + c < step.dst.ne.z) {
            finish_at(at + ivec4(0, 0, c, 0), sums[c]);
        }
    }
}
