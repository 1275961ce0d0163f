#version 460
// Joins the spans of an ATTENTION step, a quad of one row to an invocation.
#include "attention.glsl"

void main() {
    int quads = (step.dst.ne.x + 3) / 4;
    int row = int(GLOBAL_ID / uint(quads)), quad = int(GLOBAL_ID % uint(quads));
    if (row >= n_rows()) {
        return;
    }
    float peak = LOWEST, total = 0;
    vec4 sums = vec4(0);
    // Four spans at a time, so that their loads overlap.
    for (int first = 0; first < step.n_spans; first += 4) {
        [[unroll]] for (int i = 0; i < 4; i++) {
            Floats4 partial = partial_of(row, min(first + i, step.n_spans - 1));
            vec2 state = partial.at[quads].xy;
            float highest = max(peak, state.x);
            float keep = exp2(peak - highest), share = first + i < step.n_spans ? exp2(state.x - highest) : 0;
            vec4 part = partial.at[quad];
            sums = first + i < step.n_spans ? sums * keep + part * share : sums;
            total = total * keep + state.y * share;
            peak = highest;
        }
    }
    store_result(row, quad, sums, total);
}
