// The points are 0, 1, -1, 1/2, -2 and infinity, which lose half as many digits as 0, +-1, +-2. Every coefficient is
// a binary fraction, and the one division comes last, so that data of few bits gives exact results.
#include "cpu/kernels/winograd.h"

#include "cpu/simd/simd.h"

enum { TILE = LT_WINOGRAD_TILE, SIDE = LT_WINOGRAD_SIDE, FEW_TILES = LT_WINOGRAD_FEW_TILES };
#define GROUP ((int64_t)LT_WINOGRAD_GROUP)
#define SCALE 225.0F

LT_INLINE vf plus_times(vf a, float factor, vf b) {
    return v_fma(v_set(factor), b, a);
}

// The filter as a polynomial, at one of the points.
LT_INLINE vf filter_at(int point, vf g0, vf g1, vf g2) {
    switch (point) {
    case 0:
        return g0;
    case 1:
        return g0 + g2 + g1;
    case 2:
        return g0 + g2 - g1;
    case 3:
        return plus_times(g0, 0.5F, plus_times(g1, 0.5F, g2));
    case 4:
        return plus_times(g0, -2, plus_times(g1, -2, g2));
    default:
        return g2;
    }
}

LT_INLINE void filter_rows(const float *taps, int64_t channels, int64_t width, int first_row, int n_rows, float *out,
                           int64_t position_stride) {
    for (int64_t channel = 0; channel < channels; channel++, taps += 9 * width, out += width) {
        for (int64_t lane = 0; lane < width; lane += LT_LANES) {
            vf g[9];
            LT_UNROLL
            for (int i = 0; i < 9; i++) {
                g[i] = v_load(taps + i * width + lane);
            }
            float *to = out + lane;
            LT_UNROLL
            for (int row = first_row; row < first_row + n_rows; row++) {
                const vf left = filter_at(row, g[0], g[3], g[6]);
                const vf middle = filter_at(row, g[1], g[4], g[7]);
                const vf right = filter_at(row, g[2], g[5], g[8]);
                LT_UNROLL
                for (int column = 0; column < SIDE; column++, to += position_stride) {
                    v_store(to, filter_at(column, left, middle, right));
                }
            }
        }
    }
}

static void transform_filters(const float *taps, int64_t channels, int64_t width, int first_row, int n_rows, float *out,
                              int64_t position_stride) {
    if (n_rows == SIDE) {
        filter_rows(taps, channels, width, 0, SIDE, out, position_stride);
        return;
    }
    LT_UNROLL
    for (int row = 0; row < SIDE; row++) {
        if (row >= first_row && row < first_row + n_rows) {
            filter_rows(taps, channels, width, row, 1, out + (row - first_row) * position_stride * SIDE,
                        position_stride);
        }
    }
}

// The positions of a row that go at once, with FEW_TILES tiles each, so that their sums stay in registers.
#define FEW_COLUMNS (LT_REGISTERS == 32 ? SIDE : 2)
#define FEW_CHANNELS ((int64_t)LT_WINOGRAD_FEW_CHANNELS)
#define POSITIONS ((int64_t)LT_WINOGRAD_POSITIONS)

// `line` holds the filters with one axis transformed: three vectors for each channel, `pitch` apart.
LT_INLINE void few_columns(const struct lt_winograd_few *few, const float *line, int64_t pitch, const float *tiles,
                           float *out, int first_column, int n_tiles) {
    // Opposite points share a sum.
    static const int columns[SIDE] = {1, 2, 0, 3, 4, 5};
    vf sums[FEW_COLUMNS][FEW_TILES] = {0};
    for (const float *end = tiles + few->channels; tiles < end; tiles++, line += pitch) {
        const vf g0 = v_in_register(v_load(line));
        const vf g1 = v_in_register(v_load(line + GROUP));
        const vf g2 = v_in_register(v_load(line + 2 * GROUP));
        LT_UNROLL
        for (int i = 0; i < FEW_COLUMNS; i++) {
            const vf filter = filter_at(columns[first_column + i], g0, g1, g2);
            LT_UNROLL
            for (int t = 0; t < n_tiles; t++) {
                sums[i][t] =
                    v_fma(v_set(tiles[(t * POSITIONS + columns[first_column + i]) * FEW_CHANNELS]), filter, sums[i][t]);
            }
        }
    }
    LT_UNROLL
    for (int i = 0; i < FEW_COLUMNS * n_tiles; i++) {
        float *to = out + (i / FEW_COLUMNS * POSITIONS + columns[first_column + i % FEW_COLUMNS]) * GROUP;
        v_store(to, sums[i % FEW_COLUMNS][i / FEW_COLUMNS] + v_load(to));
    }
}

LT_INLINE void few_tiles(const struct lt_winograd_few *few, const float *line, int64_t pitch, int64_t position,
                         int n_tiles) {
    for (int64_t lane = 0; lane < GROUP; lane += LT_LANES) {
        LT_UNROLL
        for (int column = 0; column < SIDE; column += FEW_COLUMNS) {
            few_columns(few, line + lane, pitch, few->tiles + position * FEW_CHANNELS,
                        few->sums + position * GROUP + lane, column, n_tiles);
        }
    }
}

LT_INLINE void filter_line(const struct lt_winograd_few *few, int row, float *line) {
    const float *taps = few->taps;
    for (int64_t channel = few->channels; channel > 0; channel--, taps += 9 * GROUP, line += 3 * GROUP) {
        LT_UNROLL
        for (int64_t i = 0; i < 3 * GROUP; i += LT_LANES) {
            v_store(line + i,
                    filter_at(row, v_load(taps + i), v_load(taps + 3 * GROUP + i), v_load(taps + 6 * GROUP + i)));
        }
    }
}

static void multiply_few(const struct lt_winograd_few *few) {
    _Alignas(LT_CACHE_LINE) float transformed[FEW_CHANNELS * 3 * GROUP];
    for (int row = 0; row < SIDE; row++) {
        LT_UNROLL
        for (int point = 1; point < SIDE - 1; point++) {
            if (row == point) {
                filter_line(few, point, transformed);
            }
        }
        // At 0 and at infinity a filter is its first and its last taps.
        const float *line = row == 0 ? few->taps : (row == SIDE - 1 ? few->taps + 6 * GROUP : transformed);
        const int64_t pitch = (line == transformed ? 3 : 9) * GROUP;
        for (int64_t tile = 0; tile < few->n_tiles; tile += FEW_TILES) {
            const int64_t position = tile * POSITIONS + (int64_t)row * SIDE;
            lt_prefetch_some(few->later);
            LT_UNROLL
            for (int count = 1; count <= FEW_TILES; count++) {
                if (lt_min(few->n_tiles - tile, FEW_TILES) == count) {
                    few_tiles(few, line, pitch, position, count);
                }
            }
        }
    }
}

LT_INLINE void image_line(vf d[SIDE]) {
    const vf odd = d[3] - d[1];
    const vf even = d[4] - d[2];
    const vf sum = d[3] + d[2];
    const vf difference = d[3] - d[2];
    d[0] = plus_times(d[0] - d[2] + even, 1.5F, odd);
    d[5] = plus_times(d[5] - d[3] - odd, 1.5F, even);
    d[1] = plus_times(even + odd, 1.5F, sum);
    d[2] = plus_times(even - odd, 1.5F, difference);
    d[3] = plus_times(even, 2, odd);
    d[4] = plus_times(even, -0.5F, odd);
}

LT_INLINE void image_column(const float *top, int64_t pitch, vf column[SIDE]) {
    LT_UNROLL
    for (int y = 0; y < SIDE; y++) {
        column[y] = v_in_register(v_load(top + y * pitch));
    }
    image_line(column);
}

// Neighbouring tiles share two columns, which are transformed once.
static void image_strip(const float *window, int64_t pitch, int64_t tiles, struct lt_winograd_tiles out) {
    vf columns[SIDE][SIDE];
    image_column(window, pitch, columns[0]);
    image_column(window + GROUP, pitch, columns[1]);
    for (int64_t tile = 0; tile < tiles; tile++, window += TILE * GROUP) {
        LT_UNROLL
        for (int x = 2; x < SIDE; x++) {
            image_column(window + x * GROUP, pitch, columns[x]);
        }
        float *to = out.data + tile * out.tile_stride;
        LT_UNROLL
        for (int y = 0; y < SIDE; y++) {
            vf row[SIDE] = {columns[0][y], columns[1][y], columns[2][y], columns[3][y], columns[4][y], columns[5][y]};
            columns[0][y] = row[4];
            columns[1][y] = row[5];
            image_line(row);
            LT_UNROLL
            for (int x = 0; x < SIDE; x++, to += out.position_stride) {
                v_store(to, row[x]);
            }
        }
    }
}

static void transform_image(const float *window, int64_t tiles_x, int64_t tiles_y, struct lt_winograd_tiles out) {
    const int64_t pitch = (tiles_x * TILE + 2) * GROUP;
    for (int64_t y = 0; y < tiles_y; y++) {
        for (int64_t lane = 0; lane < GROUP; lane += LT_LANES) {
            const struct lt_winograd_tiles strip = {out.data + y * tiles_x * out.tile_stride + lane, out.tile_stride,
                                                    out.position_stride};
            image_strip(window + y * TILE * pitch + lane, pitch, tiles_x, strip);
        }
    }
}

// 15 times the four results.
LT_INLINE void result_line(const vf m[SIDE], vf out[TILE]) {
    const vf even = (m[1] - m[2]) * 5.0F;
    const vf odd = (m[1] + m[2]) * 5.0F;
    out[0] = plus_times(plus_times(even + m[4], -16, m[3]), 15, m[0]);
    out[1] = plus_times(plus_times(odd, -8, m[3]), -2, m[4]);
    out[2] = plus_times(even, 4, m[4] - m[3]);
    out[3] = plus_times(plus_times(plus_times(odd, -2, m[3]), -8, m[4]), 15, m[5]);
}

// Returns 0, or NaN when a result is not finite.
LT_INLINE vf result_tile(const float *sums, int64_t position_stride, float *pixels, int64_t pitch, int64_t width,
                         int64_t height) {
    vf rows[SIDE][TILE];
    LT_UNROLL
    for (int y = 0; y < SIDE; y++) {
        vf row[SIDE];
        LT_UNROLL
        for (int x = 0; x < SIDE; x++, sums += position_stride) {
            row[x] = v_in_register(v_load(sums));
        }
        result_line(row, rows[y]);
    }
    vf total = v_set(0);
    LT_UNROLL
    for (int x = 0; x < TILE; x++) {
        vf column[TILE];
        result_line((const vf[]){rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x], rows[5][x]}, column);
        total += (column[0] + column[1]) + (column[2] + column[3]);
        LT_UNROLL
        for (int y = 0; y < TILE; y++) {
            if (x < width && y < height) {
                v_store(pixels + y * pitch + x * GROUP, column[y] / SCALE);
            }
        }
    }
    return total * 0.0F;
}

static bool transform_results(struct lt_winograd_tiles sums, int64_t tiles_x, int64_t width, int64_t height,
                              float *pixels) {
    const int64_t pitch = width * GROUP;
    vf check = v_set(0);
    for (int64_t y = 0; y < height; y += TILE, sums.data += tiles_x * sums.tile_stride) {
        const float *tile = sums.data;
        for (int64_t x = 0; x < width; x += TILE, tile += sums.tile_stride) {
            for (int64_t lane = 0; lane < GROUP; lane += LT_LANES) {
                float *corner = pixels + y * pitch + x * GROUP + lane;
                if (x + TILE <= width && y + TILE <= height) {
                    check += result_tile(tile + lane, sums.position_stride, corner, pitch, TILE, TILE);
                } else {
                    check += result_tile(tile + lane, sums.position_stride, corner, pitch, width - x, height - y);
                }
            }
        }
    }
    return v_reduce_sum(check) == 0;
}

const struct lt_winograd_kernels LT_FOR_ISA(lt_winograd_kernels) = {transform_filters, transform_image,
                                                                    transform_results, multiply_few};
