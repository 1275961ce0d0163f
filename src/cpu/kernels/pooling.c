#include "cpu/kernels/pooling.h"

#include "cpu/simd/simd.h"
#include "math/functions.h"

// Where column x of the padded row lies among the row's lines.
LT_INLINE int64_t place_of(const struct lt_pool_geometry *g, int64_t stride, int64_t x) {
    return x % stride * g->pitch + x / stride;
}

static void split(const struct lt_pool_geometry *geometry, float *phases, struct lt_plane input) {
    const struct lt_pool_geometry g = *geometry;
    const int64_t stride = g.window.stride[0];
    for (int64_t phase = 0; phase < lt_min(stride, g.width); phase++) {
        const int64_t count = lt_div_up(g.width - phase, stride);
        float *line = phases + place_of(&g, stride, phase + g.window.pad[0]);
        const float *row = input.data + phase;
        for (int64_t y = 0; y < g.height; y++, line += stride * g.pitch, row += input.pitch) {
            for (int64_t j = 0; stride == 2 && j < count; j += LT_LANES) {
                const int64_t left = g.width - phase - 2 * j;
                const vf low = v_load_as(GGML_TYPE_F32, row + 2 * j, left);
                const vf high =
                    left > LT_LANES ? v_load_as(GGML_TYPE_F32, row + 2 * j + LT_LANES, left - LT_LANES) : low;
                v_store_as(GGML_TYPE_F32, line + j, v_evens(low, high), count - j);
            }
            for (int64_t j = 0; stride == 1 && j < count; j += LT_LANES) {
                v_store_as(GGML_TYPE_F32, line + j, v_load_as(GGML_TYPE_F32, row + j, count - j), count - j);
            }
            for (int64_t j = 0; stride > 2 && j < count; j++) {
                line[j] = row[j * stride];
            }
        }
    }
}

static void join(const struct lt_pool_geometry *geometry, float *restrict plane, const float *restrict phases) {
    const struct lt_pool_geometry g = *geometry;
    const int64_t stride = g.window.stride[0];
    const int64_t pad = g.window.pad[0];
    for (int64_t y = 0; stride == 2 && y < g.height; y++) {
        const float *evens = phases + 2 * y * g.pitch + place_of(&g, 2, pad);
        const float *odds = phases + 2 * y * g.pitch + place_of(&g, 2, pad + 1);
        // What runs past a row is overwritten by the next.
        for (int64_t j = 0; 2 * j < g.width; j += LT_LANES) {
            float *pairs = plane + y * g.width + 2 * j;
            for (int64_t lane = 0; lane < LT_LANES; lane++) {
                pairs[2 * lane] = evens[j + lane];
                pairs[2 * lane + 1] = odds[j + lane];
            }
        }
    }
    for (int64_t phase = 0; stride != 2 && phase < lt_min(stride, g.width); phase++) {
        const float *line = phases + place_of(&g, stride, phase + pad);
        for (int64_t y = 0; y < g.height; y++, line += stride * g.pitch) {
            for (int64_t x = phase, j = 0; x < g.width; x += stride, j++) {
                plane[y * g.width + x] = line[j];
            }
        }
    }
}

// A vector of neighbouring windows, with the rows that they have in the plane.
struct windows {
    int64_t x, first_row, end_row;
};

// Runs a statement with the offset `tap` of each tap of the windows, row by row.
#define FOR_TAPS(g, windows, statement)                                                                 \
    for (int64_t row = (windows).first_row; row < (windows).end_row; row++) {                           \
        for (int64_t u = 0, phase = 0, shift = 0; u < (g).window.size[0]; u++) {                        \
            const int64_t tap = (row * (g).window.stride[0] + phase) * (g).pitch + (windows).x + shift; \
            statement;                                                                                  \
            shift += ++phase == (g).window.stride[0];                                                   \
            phase = phase == (g).window.stride[0] ? 0 : phase;                                          \
        }                                                                                               \
    }

LT_INLINE struct windows windows_of_row(const struct lt_pool_geometry *g, int64_t y) {
    const int64_t top = y * g->window.stride[1] - g->window.pad[1];
    return (struct windows){0, lt_max(top, 0), lt_min(top + g->window.size[1], g->height)};
}

LT_INLINE vf maxima(const struct lt_pool_geometry *g, struct windows windows, const float *phases) {
    vf most = v_set(-LT_INFINITY);
    FOR_TAPS(*g, windows, most = v_larger(most, v_load(phases + tap)))
    return most;
}

LT_INLINE vf divisors(const struct lt_pool_geometry *g, struct windows windows) {
    if (g->pooling == LT_POOL_MEAN) {
        return v_set((float)g->window.size[0] * (float)g->window.size[1]);
    }
    const int64_t left = windows.x * g->window.stride[0] - g->window.pad[0];
    const vf offsets = v_iota() * (float)g->window.stride[0];
    const vf columns = v_min(v_set((float)g->window.size[0]), (float)(g->width - left) - offsets) -
                       v_max(v_set(0), (float)-left - offsets);
    return v_max(columns * (float)lt_max(windows.end_row - windows.first_row, 0), v_set(1));
}

LT_INLINE void pool_plane(const struct lt_pool_geometry *g, struct lt_plane pooled, const float *phases) {
    for (int64_t y = 0; y < g->pooled_height; y++) {
        for (struct windows windows = windows_of_row(g, y); windows.x < g->pooled_width; windows.x += LT_LANES) {
            vf result = v_set(0);
            if (g->pooling == LT_POOL_MAX) {
                result = maxima(g, windows, phases);
            } else {
                FOR_TAPS(*g, windows, result += v_load(phases + tap))
                result /= divisors(g, windows);
            }
            v_store_as(GGML_TYPE_F32, pooled.data + y * pooled.pitch + windows.x, result, g->pooled_width - windows.x);
        }
    }
}

// The first of equal maxima takes all of the gradient.
LT_INLINE void offer(float *share, vf value, vf most, vf *unclaimed) {
    const vmask loses = v_less(value, most);
    v_store(share, v_load(share) + v_select(loses, v_set(0), *unclaimed));
    *unclaimed = v_select(loses, *unclaimed, v_set(0));
}

LT_INLINE void spread_plane(const struct lt_pool_geometry *g, float *shares, struct lt_plane grad,
                            const float *phases) {
    for (int64_t y = 0; y < g->pooled_height; y++) {
        for (struct windows windows = windows_of_row(g, y); windows.x < g->pooled_width; windows.x += LT_LANES) {
            vf part = v_load_as(GGML_TYPE_F32, grad.data + y * grad.pitch + windows.x, g->pooled_width - windows.x);
            if (g->pooling == LT_POOL_MAX) {
                const vf most = maxima(g, windows, phases);
                FOR_TAPS(*g, windows, offer(shares + tap, v_load(phases + tap), most, &part))
            } else {
                part /= divisors(g, windows);
                FOR_TAPS(*g, windows, v_store(shares + tap, v_load(shares + tap) + part))
            }
        }
    }
}

// The usual windows are compiled with their width and stride as constants, which unrolls their taps.
#define FOR_WINDOW(geometry, call)                                 \
    struct lt_pool_geometry g = *(geometry);                       \
    if (g.window.stride[0] == 2 && g.window.size[0] == 2) {        \
        call;                                                      \
    } else if (g.window.stride[0] == 2 && g.window.size[0] == 3) { \
        call;                                                      \
    } else {                                                       \
        call;                                                      \
    }

static void pool(const struct lt_pool_geometry *geometry, struct lt_plane pooled, const float *phases) {
    FOR_WINDOW(geometry, pool_plane(&g, pooled, phases)) // NOLINT(bugprone-branch-clone)
}

static void spread(const struct lt_pool_geometry *geometry, float *shares, struct lt_plane grad, const float *phases) {
    FOR_WINDOW(geometry, spread_plane(&g, shares, grad, phases)) // NOLINT(bugprone-branch-clone)
}

const struct lt_pooling_kernels LT_FOR_ISA(lt_pooling_kernels) = {split, pool, spread, join};
