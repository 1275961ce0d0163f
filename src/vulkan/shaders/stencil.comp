#version 460
// A DEPTHWISE step, or a CONV step with few weights, of which an invocation takes all the filters.
#include "program.glsl"

// Whether neighbouring invocations follow the channels.
layout(constant_id = 1) const bool CHANNELS_LAST = false;
layout(constant_id = 2) const int FILTER_WIDTH = 1;
layout(constant_id = 3) const int FILTER_HEIGHT = 1;
// An invocation takes this many results along x: 1, or 4 that share their pixels, without dilation along x.
layout(constant_id = 4) const int RUN = 1;
layout(constant_id = 5) const int STRIDE = 1; // along x, for a run of 4
// Both for a CONV; a DEPTHWISE step has 0 and 1.
layout(constant_id = 6) const int CHANNELS = 0;
layout(constant_id = 7) const int FILTERS = 1;
// Neighbouring invocations that share the rows of the filters, within a subgroup.
layout(constant_id = 8) const int SHARES = 1;
// Whether each row is summed by itself first, for the accuracy of many terms.
layout(constant_id = 9) const bool ROW_SUMS = false;
// The taps of a row whose pixels the registers hold at a time.
layout(constant_id = 10) const int SPAN = 1;
// The rows whose loads overlap.
layout(constant_id = 11) const int TOGETHER = 1;
// Where a span's pixels from this one on are whole, aligned quads; 4 or more if they are not.
layout(constant_id = 12) const int FIRST_QUAD = 4;

#define FOR_FILTERS [[unroll]] for (int f = 0; f < FILTERS; f++)

const int REACH = 3 * STRIDE + SPAN;

// False for a row past the filter's last, which counts as zeros.
bool row_exists;

bool has_pixel(ivec4 at) {
    return row_exists && all(lessThan(uvec2(at.xy), uvec2(step.src[1].ne.xy)));
}

float pixel_at(ivec4 at) {
    return has_pixel(at) ? load_at(SRC(1), at) : 0;
}

float weight_at(int u, int v, int channel, int f) {
    float weight = load_at(SRC(0), CHANNELS == 0 ? ivec4(u, v, 0, channel) : ivec4(u, v, channel, f));
    return row_exists ? weight : 0;
}

vec4 sums[FILTERS], totals[FILTERS];

void add_span(ivec4 corner, int first, int v) {
    float pixels[REACH];
    vec4 quad;
    [[unroll]] for (int i = 0; i < REACH; i++) {
        ivec4 at = corner + ivec4(first + i, 0, 0, 0);
        int lane = (i - FIRST_QUAD) & 3;
        bool in_quad = FIRST_QUAD < 4 && i >= FIRST_QUAD && i - lane + 2 <= REACH;
        if (in_quad && lane == 0) {
            quad = has_pixel(at) ? load_quad(SRC1_TYPE, address_of(step.src[1], at)) : vec4(0);
        }
        pixels[i] = in_quad ? quad[lane] : pixel_at(at);
    }
    [[unroll]] for (int u = 0; u < SPAN; u++) {
        vec4 met = vec4(pixels[u], pixels[u + STRIDE], pixels[u + 2 * STRIDE], pixels[u + 3 * STRIDE]);
        bool exists = first + u < FILTER_WIDTH;
        FOR_FILTERS {
            vec4 sum = fma(vec4(weight_at(exists ? first + u : 0, v, corner.z, f)), met, sums[f]);
            sums[f] = exists ? sum : sums[f];
        }
    }
}

void add_tap(ivec4 corner, int u, int v) {
    float pixel = pixel_at(corner + ivec4(u * step.dilation.x, 0, 0, 0));
    FOR_FILTERS sums[f].x = fma(weight_at(u, v, corner.z, f), pixel, sums[f].x);
}

void add_row(ivec4 at, int channel, int v) {
    ivec4 corner = ivec4(at.xy * step.stride - step.pad, at.zw) + ivec4(0, v * step.dilation.y, channel, 0);
    for (int u = 0; u < FILTER_WIDTH; u += SPAN) {
        if (RUN == 4) {
            add_span(corner, u, v);
        } else {
            add_tap(corner, u, v);
        }
    }
    FOR_FILTERS {
        totals[f] = ROW_SUMS ? totals[f] + sums[f] : sums[f];
        sums[f] = ROW_SUMS ? vec4(0) : sums[f];
    }
}

void main() {
    ivec4 at = position_of((uint64_t(GROUP_ID.x) * GROUP_SIZE + LOCAL_ID) / SHARES);
    at = (CHANNELS_LAST ? at.yzxw : at) * ivec4(RUN, 1, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    FOR_FILTERS sums[f] = totals[f] = vec4(0);
    int share = int(LOCAL_ID % SHARES);
    const int rows = max(CHANNELS, 1) * FILTER_HEIGHT;
    for (int first = 0; first < rows; first += TOGETHER * SHARES) {
        [[unroll]] for (int i = 0; i < TOGETHER; i++) {
            int row = first + i * SHARES + share;
            row_exists = rows % (TOGETHER * SHARES) == 0 || row < rows;
            row = row_exists ? row : 0;
            add_row(at, row / FILTER_HEIGHT, row % FILTER_HEIGHT);
        }
    }
    FOR_FILTERS {
        [[unroll]] for (int distance = 1; distance < SHARES; distance *= 2) {
            totals[f] += subgroupShuffleXor(totals[f], distance);
        }
    }
    FOR_FILTERS {
        if (share == f % SHARES) {
            if (RUN == 4) {
                finish4_at(at + ivec4(0, 0, f, 0), totals[f]);
            } else {
                finish_at(at + ivec4(0, 0, f, 0), totals[f].x);
            }
        }
    }
}
