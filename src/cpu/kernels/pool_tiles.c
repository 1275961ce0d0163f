#include "cpu/kernels/pool_tiles.h"

#include "cpu/kernels/pool_lanes.h"

// The four taps of a vector of 2x2 tiles, and their maxima.
LT_INLINE vf load_tiles(const float *top, int64_t width, int64_t count, vf taps[4]) {
    load_pairs(top, count, &taps[0], &taps[1]);
    load_pairs(top + width, count, &taps[2], &taps[3]);
    return v_larger(v_larger(taps[0], taps[1]), v_larger(taps[2], taps[3]));
}

// From `count` elements of a row and of the next.
LT_INLINE vf pool_pairs(bool mean, const float *top, int64_t width, int64_t count) {
    const int64_t rest = count - LT_LANES;
    for (int64_t i = 0; i < count; i += LT_LANES) {
        lt_fetch(top + i, LT_FETCH_DISTANCE);
        lt_fetch(top + width + i, LT_FETCH_DISTANCE);
    }
    const vf low = pooled_with(mean, v_load_lanes(top, count), v_load_lanes(top + width, count));
    const vf high =
        rest > 0 ? pooled_with(mean, v_load_lanes(top + LT_LANES, rest), v_load_lanes(top + width + LT_LANES, rest))
                 : low;
    const vf result = pooled_with(mean, v_evens(low, high), v_odds(low, high));
    return mean ? result * 0.25F : result;
}

LT_INLINE void pool_tiles_as(bool mean, float *pooled, const float *input, int64_t width, int64_t rows) {
    for (int64_t y = 0; y < rows; y++, input += 2 * width, pooled += width / 2) {
        FOR_VECTORS(0, width / 2, v_store_lanes(pooled + i, pool_pairs(mean, input + 2 * i, width, 2 * lanes), lanes))
    }
}

static void pool_tiles(bool mean, float *pooled, const float *input, int64_t width, int64_t rows) {
    mean ? pool_tiles_as(true, pooled, input, width, rows) : pool_tiles_as(false, pooled, input, width, rows);
}

static void spread_tiles(float *shares, const float *grad, const float *input, int64_t width, int64_t rows) {
    for (int64_t y = 0; y < rows; y++) {
        // Right to left, as the top row's last vector runs into the start of the bottom row.
        for (int64_t j = (width / 2 - 1) / LT_LANES * LT_LANES; j >= 0; j -= LT_LANES) {
            const int64_t top = 2 * y * width + 2 * j;
            vf part = v_load_lanes(grad + y * (width / 2) + j, width / 2 - j);
            const vf quarter = part * 0.25F;
            vf taps[4] = {quarter, quarter, quarter, quarter};
            if (input) {
                const vf most = load_tiles(input + top, width, width - 2 * j, taps);
                LT_UNROLL
                for (int tap = 0; tap < 4; tap++) {
                    taps[tap] = claim(taps[tap], most, &part);
                }
            }
            store_pairs(shares + top, width - 2 * j, taps[0], taps[1]);
            store_pairs(shares + top + width, width - 2 * j, taps[2], taps[3]);
        }
    }
}

const struct lt_pool_tile_kernels LT_FOR_ISA(lt_pool_tile_kernels) = {pool_tiles, spread_tiles};
