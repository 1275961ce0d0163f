#version 460
// A COLUMN_SUM step. A workgroup takes runs of neighbouring results, and SHARES invocations share the rows of each.
#include "step.glsl"

layout(constant_id = 1) const uint RUN = 32;
layout(constant_id = 2) const uint SHARES = 1;
const uint RUNS = GROUP_SIZE / (RUN * SHARES);

shared float parts[GROUP_SIZE];

void main() {
    uint share = LOCAL_ID / RUN % SHARES, run = LOCAL_ID / (RUN * SHARES);
    ivec4 at = position_of((uint64_t(GROUP_ID.x) * RUNS + run) * RUN + LOCAL_ID % RUN);
    bool has_result = at.w == 0 && run < RUNS;
    int first = at.y * step.ints[1];
    int end = has_result ? min(first + step.ints[1], step.src[0].ne.y) : 0;
    vec4 sums = vec4(0);
    for (int r = first + int(share); r < end; r += 8 * int(SHARES)) {
        [[unroll]] for (int i = 0; i < 8; i++) {
            int row = r + i * int(SHARES);
            float value = load_at(SRC(0), ivec4(at.x, min(row, end - 1), at.z, 0));
            sums[i % 4] += row < end ? value : 0;
        }
    }
    float sum = (sums.x + sums.y) + (sums.z + sums.w);
    if (SHARES > 1) {
        parts[LOCAL_ID] = sum;
        barrier();
        for (uint i = 1; share == 0 && has_result && i < SHARES; i++) {
            sum += parts[LOCAL_ID + i * RUN];
        }
    }
    if (share == 0 && has_result) {
        store_at(DST, at, sum * step.floats[0]);
    }
}
