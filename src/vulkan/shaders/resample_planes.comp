#version 460
// A RESAMPLE step along axes 0 and 1. An invocation takes a few results, one below the other.
#include "step.glsl"

layout(constant_id = 1) const int TAPS_X = 1;
layout(constant_id = 2) const int TAPS_Y = 1;
layout(constant_id = 3) const int RESULTS = 1;

float weighted(float weight, float value, float sum) {
    return weight != 0 ? fma(weight, value, sum) : sum;
}

float weights[TAPS_X];

float along_x(ivec4 first) {
    Floats values = Floats(address_of(step.src[0], first));
    float sum = 0;
    UNROLLED(u, TAPS_X) {
        sum = weighted(weights[u], values.at[u], sum);
    }
    return sum;
}

void main() {
    ivec4 ne = step.dst.ne, at = global_position();
    if (at.w >= ne.w) {
        return;
    }
    at.y *= RESULTS;
    uint64_t across = address_of(step.src[1], ivec4(0, at.x, 0, 0));
    int first_x = Ints(across).at[0];
    UNROLLED(u, TAPS_X) {
        weights[u] = Floats(across).at[1 + u];
    }
    float results[RESULTS];
    UNROLLED(i, RESULTS) {
        uint64_t down = address_of(step.src[2], ivec4(0, min(at.y + i, ne.y - 1), 0, 0));
        int first_y = Ints(down).at[0];
        results[i] = 0;
        UNROLLED(v, TAPS_Y) {
            results[i] = weighted(Floats(down).at[1 + v], along_x(ivec4(first_x, first_y + v, at.zw)), results[i]);
        }
    }
    UNROLLED(i, RESULTS) {
        if (at.y + i < ne.y) {
            store_at(DST, at + ivec4(0, i, 0, 0), results[i]);
        }
    }
}
