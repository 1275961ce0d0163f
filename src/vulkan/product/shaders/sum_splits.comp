#version 460
// Adds up the partial sums of a product that was split along its steps, in a fixed order, and finishes it.
#include "tile.glsl"

// Invocations that share the splits of one quad.
layout(constant_id = 4) const uint LANES = 1;
const uint QUADS = GROUP_SIZE / LANES;

shared vec4 lane_sums[GROUP_SIZE];

void main() {
    uint quad = GROUP_ID.x * QUADS + LOCAL_ID % QUADS, line = divide(quad, step.quads_per_line);
    ivec2 at = ivec2((quad - line * step.quads_per_line.value) * 4, line);
    int row = ALONG_ROWS ? at.x : at.y, column = ALONG_ROWS ? at.y : at.x;
    vec4 sum = vec4(0);
    for (uint first = LOCAL_ID / QUADS; first < step.splits && at.y < step.lines; first += 8 * LANES) {
        vec4 parts[8];
        UNROLLED(i, 8) {
            uint split = first + i * LANES;
            parts[i] = split < step.splits ? partial_quad(row, column, split).at[0] : vec4(0);
        }
        sum += parts[0] + parts[1] + parts[2] + parts[3] + parts[4] + parts[5] + parts[6] + parts[7];
    }
    if (LANES > 1) {
        lane_sums[LOCAL_ID] = sum;
        barrier();
        for (uint lane = 1; lane < LANES && LOCAL_ID < QUADS; lane++) {
            sum += lane_sums[lane * QUADS + LOCAL_ID];
        }
    }
    if (LOCAL_ID < QUADS && at.y < step.lines) {
        finish4_at(dst_position(row, column), sum);
    }
}
