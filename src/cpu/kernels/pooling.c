#include "cpu/kernels/pooling.h"

#include "cpu/kernels/pool_lanes.h"

// Where column x of the padded row lies among the row's lines.
LT_INLINE int64_t place_of(const struct lt_pool_geometry *g, int64_t stride, int64_t x) {
    return x % stride * g->pitch + x / stride;
}

static void split(const struct lt_pool_geometry *geometry, float *phases, struct lt_plane input) {
    const struct lt_pool_geometry g = *geometry;
    const int64_t stride = g.window.stride[0];
    const int64_t pad = g.window.pad[0];
    for (int64_t y = 0; stride == 2 && y < g.height; y++) {
        for (int64_t j = 0; 2 * j < g.width; j += LT_LANES) {
            float *lines = phases + 2 * y * g.pitch + j;
            vf evens, odds;
            load_pairs(input.data + y * input.pitch + 2 * j, g.width - 2 * j, &evens, &odds);
            v_store_lanes(lines + place_of(&g, 2, pad), evens, (g.width + 1) / 2 - j);
            v_store_lanes(lines + place_of(&g, 2, pad + 1), odds, g.width / 2 - j);
        }
    }
    for (int64_t phase = 0; stride != 2 && phase < lt_min(stride, g.width); phase++) {
        const int64_t count = lt_div_up(g.width - phase, stride);
        float *line = phases + place_of(&g, stride, phase + pad);
        for (int64_t y = 0; y < g.height; y++, line += stride * g.pitch) {
            for (int64_t j = 0; j < count; j++) {
                line[j] = input.data[y * input.pitch + phase + j * stride];
            }
        }
    }
}

static void join(const struct lt_pool_geometry *geometry, float *plane, const float *phases) {
    const struct lt_pool_geometry g = *geometry;
    const int64_t stride = g.window.stride[0];
    const int64_t pad = g.window.pad[0];
    for (int64_t y = 0; stride == 2 && y < g.height; y++) {
        for (int64_t j = 0; 2 * j < g.width; j += LT_LANES) {
            const float *lines = phases + 2 * y * g.pitch + j;
            store_pairs(plane + y * g.width + 2 * j, g.width - 2 * j, v_load(lines + place_of(&g, 2, pad)),
                        v_load(lines + place_of(&g, 2, pad + 1)));
        }
    }
    for (int64_t phase = 0; stride != 2 && phase < lt_min(stride, g.width); phase++) {
        const int64_t count = lt_div_up(g.width - phase, stride);
        const float *line = phases + place_of(&g, stride, phase + pad);
        for (int64_t y = 0; y < g.height; y++, line += stride * g.pitch) {
            for (int64_t j = 0; j < count; j++) {
                plane[y * g.width + phase + j * stride] = line[j];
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
            v_store_lanes(pooled.data + y * pooled.pitch + windows.x, result, g->pooled_width - windows.x);
        }
    }
}

LT_INLINE void spread_plane(const struct lt_pool_geometry *g, float *shares, struct lt_plane grad,
                            const float *phases) {
    for (int64_t y = 0; y < g->pooled_height; y++) {
        for (struct windows windows = windows_of_row(g, y); windows.x < g->pooled_width; windows.x += LT_LANES) {
            vf part = v_load_lanes(grad.data + y * grad.pitch + windows.x, g->pooled_width - windows.x);
            if (g->pooling == LT_POOL_MAX) {
                const vf most = maxima(g, windows, phases);
                FOR_TAPS(*g, windows,
                         v_store(shares + tap, v_load(shares + tap) + claim(v_load(phases + tap), most, &part)))
            } else {
                part /= divisors(g, windows);
                FOR_TAPS(*g, windows, v_store(shares + tap, v_load(shares + tap) + part))
            }
        }
    }
}

static void pool(const struct lt_pool_geometry *geometry, struct lt_plane pooled, const float *phases) {
    const struct lt_pool_geometry g = *geometry;
    pool_plane(&g, pooled, phases);
}

static void spread(const struct lt_pool_geometry *geometry, float *shares, struct lt_plane grad, const float *phases) {
    const struct lt_pool_geometry g = *geometry;
    // The usual overlapping window is compiled with its width and stride as constants, which unrolls its taps.
    if (g.window.stride[0] == 2 && g.window.size[0] == 3) { // NOLINT(bugprone-branch-clone)
        spread_plane(&g, shares, grad, phases);
    } else {
        spread_plane(&g, shares, grad, phases);
    }
}

LT_INLINE vf pool_column(bool mean, const float *from, int64_t pitch, int64_t rows, int64_t lanes) {
    vf result = v_load_lanes(from, lanes);
    for (int64_t row = 1; row < rows; row++) {
        lt_fetch(from + row * pitch, LT_FETCH_DISTANCE);
        result = pooled_with(mean, result, v_load_lanes(from + row * pitch, lanes));
    }
    return mean ? result : v_first_or(result, lanes, v_set(-LT_INFINITY));
}

// `rows` is a constant for the usual windows. The line is written in whole vectors, with padding past its end.
LT_INLINE void pool_rows(bool mean, float *line, const float *from, int64_t pitch, int64_t rows, int64_t width) {
    FOR_VECTORS(0, width, v_store(line + i, pool_column(mean, from + i, pitch, rows, lanes)));
}

LT_INLINE void pool_down(const struct lt_pool_geometry *g, bool mean, float *lines, struct lt_plane input) {
    for (int64_t y = 0; y < g->pooled_height; y++, lines += g->window.stride[0] * g->pitch) {
        const struct windows windows = windows_of_row(g, y);
        const int64_t rows = windows.end_row - windows.first_row;
        if (rows == g->window.size[1]) {
            pool_rows(mean, lines, input.data + windows.first_row * input.pitch, input.pitch, g->window.size[1],
                      g->width);
        } else if (rows > 0) {
            pool_rows(mean, lines, input.data + windows.first_row * input.pitch, input.pitch, rows, g->width);
        }
    }
}

LT_INLINE vf load_tap(const float *from, int64_t stride, int64_t u) {
    if (stride == 1) {
        return v_load(from + u);
    }
    const vf low = v_load(from + (u & -2)), high = v_load(from + (u & -2) + LT_LANES);
    return u % 2 ? v_odds(low, high) : v_evens(low, high);
}

LT_INLINE vf pool_windows(const struct lt_pool_geometry *g, bool mean, int64_t y, int64_t x, const float *line) {
    const int64_t stride = g->window.stride[0];
    vf result = load_tap(line + x * stride, stride, 0);
    for (int64_t u = 1; u < g->window.size[0]; u++) {
        result = pooled_with(mean, result, load_tap(line + x * stride, stride, u));
    }
    struct windows windows = windows_of_row(g, y);
    windows.x = x;
    return mean ? result / divisors(g, windows) : result;
}

LT_INLINE void pool_across(const struct lt_pool_geometry *g, bool mean, struct lt_plane pooled, const float *lines) {
    for (int64_t y = 0; y < g->pooled_height;
         y++, lines += g->window.stride[0] * g->pitch, pooled.data += pooled.pitch) {
        FOR_VECTORS(0, g->pooled_width, v_store_lanes(pooled.data + i, pool_windows(g, mean, y, i, lines), lanes))
    }
}

// The stride along x is a constant here, and so is a size above 0.
LT_INLINE void pool_both_ways(struct lt_pool_geometry g, int32_t size, int32_t stride, struct lt_plane pooled,
                              struct lt_plane input, float *lines) {
    g.window.stride[0] = stride;
    if (size > 0) {
        g.window.size[0] = g.window.size[1] = size;
    }
    float *aligned = lines + lt_round_up(g.window.pad[0], LT_POOL_SLACK / 2);
    if (g.pooling == LT_POOL_MAX) {
        pool_down(&g, false, aligned, input);
        pool_across(&g, false, pooled, aligned - g.window.pad[0]);
    } else {
        pool_down(&g, true, aligned, input);
        pool_across(&g, true, pooled, aligned - g.window.pad[0]);
    }
}

static void pool_separably(const struct lt_pool_geometry *g, struct lt_plane pooled, struct lt_plane input,
                           float *lines) {
    const int32_t size = g->window.size[0] == g->window.size[1] ? g->window.size[0] : 0;
    if (g->window.stride[0] == 1) {
        size == 3 ? pool_both_ways(*g, 3, 1, pooled, input, lines) : pool_both_ways(*g, 0, 1, pooled, input, lines);
    } else if (size == 2) {
        pool_both_ways(*g, 2, 2, pooled, input, lines);
    } else {
        size == 3 ? pool_both_ways(*g, 3, 2, pooled, input, lines) : pool_both_ways(*g, 0, 2, pooled, input, lines);
    }
}

const struct lt_pooling_kernels LT_FOR_ISA(lt_pooling_kernels) = {split, pool, spread, join, pool_separably};
