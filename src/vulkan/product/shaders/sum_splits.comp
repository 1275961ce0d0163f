#version 460
// Adds up the partial sums of a product that was split along its steps, in a fixed order, and finishes it.
#include "tile.glsl"

// Invocations that share the splits of one quad, or single result.
layout(constant_id = 6) const uint LANES = 1;
const uint PLACES = GROUP_SIZE / LANES;

shared vec4 lane_sums[GROUP_SIZE];

vec4 partial_sum(uint result, uint split) {
    uint64_t address = partial_address(result, split);
    return QUADS ? Floats4(address).at[0] : vec4(Floats(address).at[0]);
}

void main() {
    uint result = (GROUP_ID.x * PLACES + LOCAL_ID % PLACES) * (QUADS ? 4 : 1);
    vec4 sum = vec4(0);
    for (uint first = LOCAL_ID / PLACES; first < step.splits && result < step.results; first += 8 * LANES) {
        vec4 parts[8];
        UNROLLED(i, 8) {
            uint split = first + i * LANES;
            parts[i] = split < step.splits ? partial_sum(result, split) : vec4(0);
        }
        sum += parts[0] + parts[1] + parts[2] + parts[3] + parts[4] + parts[5] + parts[6] + parts[7];
    }
    if (LANES > 1) {
        lane_sums[LOCAL_ID] = sum;
        barrier();
        for (uint lane = 1; lane < LANES && LOCAL_ID < PLACES; lane++) {
            sum += lane_sums[lane * PLACES + LOCAL_ID];
        }
    }
    if (LOCAL_ID < PLACES && result < step.results) {
        int line = int(divide(result, step.line_length)), along = int(result - line * step.line_length.value);
        ivec4 at = ALONG_ROWS ? dst_position(along, line) : dst_position(line, along);
        if (QUADS) {
            finish4_at(at, sum);
        } else {
            finish_at(at, sum.x);
        }
    }
}
