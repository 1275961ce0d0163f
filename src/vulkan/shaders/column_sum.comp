#version 460
// A COLUMN_SUM step. A workgroup takes BAND neighbouring results, and its invocations share the rows of each.
#include "step.glsl"

layout(constant_id = 1) const uint BAND = 32;
const uint SHARES = GROUP_SIZE / BAND;

shared float parts[GROUP_SIZE];

void main() {
    ivec4 at = SHARES == 1 ? global_position(step.dst.ne) : unravel(GROUP_ID.x * BAND + LOCAL_ID % BAND, step.dst.ne);
    int first = at.y * step.ints[1];
    int end = at.w == 0 ? min(first + step.ints[1], step.src[0].ne.y) : 0;
    vec4 sums = vec4(0);
    for (int r = first + int(LOCAL_ID / BAND); r < end; r += 4 * int(SHARES)) {
        [[unroll]] for (int i = 0; i < 4; i++) {
            int row = r + i * int(SHARES);
            float value = load_at(SRC(0), ivec4(at.x, min(row, end - 1), at.z, 0));
            sums[i] += row < end ? value : 0;
        }
    }
    float sum = (sums.x + sums.y) + (sums.z + sums.w);
    if (SHARES > 1) {
        parts[LOCAL_ID] = sum;
        barrier();
        for (uint i = 1; LOCAL_ID < BAND && i < SHARES; i++) {
            sum += parts[LOCAL_ID + i * BAND];
        }
    }
    if (LOCAL_ID < BAND && at.w == 0) {
        store_at(DST, at, sum * step.floats[0]);
    }
}
