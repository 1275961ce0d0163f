#version 460
// A POOL_BACK step. An invocation sums what one element gets from its windows or, where the windows tile the plane,
// serves all elements of one window.
#include "pooling.glsl"
#include "program.glsl"

layout(constant_id = 6) const bool TILES = false;

struct Share {
    float gradient;
    ivec2 winner;
};

Share share_of(ivec4 window) {
    Share share = Share(load_at(SRC(0), window), ivec2(0));
    if (POOLING == POOL_MAX) {
        maximum(step.src[1], window, share.winner);
    } else {
        share.gradient /= divisor(window.xy, step.dst.ne.xy);
    }
    return share;
}

float received(Share share, ivec2 place) {
    return POOLING != POOL_MAX || place == share.winner ? share.gradient : 0;
}

void main() {
    ivec4 at = global_position();
    if (at.w >= step.dst.ne.w) {
        return;
    }
    if (TILES) {
        Share share = share_of(at);
        FOR_TAPS {
            ivec2 place = at.xy * STRIDE + ivec2(u, v);
            finish_at(ivec4(place, at.zw), received(share, place));
        }
        return;
    }
    ivec2 padded = at.xy + step.pad;
    ivec2 first = max(padded - SIZE + STRIDE, 0) / STRIDE, last = min(padded / STRIDE, step.src[0].ne.xy - 1);
    float sum = 0;
    for (int y = first.y; y <= last.y; y++) {
        for (int x = first.x; x <= last.x; x++) {
            sum += received(share_of(ivec4(x, y, at.zw)), at.xy);
        }
    }
    finish_at(at, sum);
}
