#include "cpu/kernels/gemm.h"

#include "cpu/simd/loops.h"

// The sums of a tile, one row of the panel and a scalar must fit in the registers.
#define TILE_VECTORS (LT_REGISTERS / 8)
#define PANEL_WIDTH ((int64_t)TILE_VECTORS * LT_LANES)

enum mode { DENSE, GATHERED_SCALARS, GATHERED_PANELS, DISTANCES };

struct position {
    int64_t row, lane;
    const char *prefetch;
};

LT_INLINE void store_tile(const struct lt_tiles *tiles, struct position at, vf sums[LT_TILE_ROWS][TILE_VECTORS],
                          int rows, int vectors, int64_t last_lanes) {
    if (tiles->addend) {
        const float *addend = tiles->addend + at.row * tiles->addend_stride + at.lane;
        LT_UNROLL
        for (int r = 0; r < rows; r++, addend += tiles->addend_stride) {
            LT_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                sums[r][v] += v_load_lanes(addend + v * LT_LANES, v == vectors - 1 ? last_lanes : LT_LANES);
            }
        }
    }
    const int64_t stride = tiles->out_stride;
    float *out = tiles->out + at.row * stride + at.lane;
    if (vectors == TILE_VECTORS && last_lanes >= LT_LANES && tiles->streams) {
        LT_UNROLL
        for (int r = 0; r < rows; r++, out += stride) {
            LT_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                v_stream(out + v * LT_LANES, sums[r][v]);
            }
        }
        return;
    }
    LT_UNROLL
    for (int r = 0; r < rows; r++, out += stride) {
        LT_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            v_store_lanes(out + v * LT_LANES, sums[r][v], v == vectors - 1 ? last_lanes : LT_LANES);
        }
    }
}

LT_INLINE void tile(const struct lt_tiles *tiles, struct position at, enum mode mode, int rows, int vectors) {
    vf sums[LT_TILE_ROWS][TILE_VECTORS];
    const float *scalars[LT_TILE_ROWS];
    LT_UNROLL
    for (int r = 0; r < rows; r++) {
        scalars[r] = tiles->scalars +
                     (mode == GATHERED_SCALARS ? tiles->row_offsets[at.row + r] : (at.row + r) * tiles->row_stride);
        LT_UNROLL
        for (int v = 0; v < vectors; v++) {
            sums[r][v] = v_set(0);
        }
    }

    const float *panel = tiles->panels + at.lane / PANEL_WIDTH * tiles->panel_stride;
    const int32_t *offsets = tiles->depth_offsets;
    const int64_t depth = tiles->depth;
    const int64_t depth_stride = tiles->depth_stride;
    const int64_t pitch = tiles->panel_pitch;
    const int64_t prefetch_step = at.prefetch ? LT_CACHE_LINE : 0;
    uintptr_t prefetch = (uintptr_t)(at.prefetch ? at.prefetch : (const char *)panel);
    // Those of a planar image each lie in a line of their own. A narrower tile has no load to spare.
    const bool fetches_scalars = mode == GATHERED_SCALARS && 2 * vectors > TILE_VECTORS;
    const int64_t later_row = lt_min(at.row + 2 * (int64_t)LT_TILE_ROWS - 1, tiles->rows - 1);
    const float *later_scalars = fetches_scalars ? tiles->scalars + tiles->row_offsets[later_row] : NULL;
    for (int64_t k = 0; k < depth; k++, prefetch += (uintptr_t)prefetch_step) {
        const float *lanes = panel + (mode == GATHERED_PANELS ? offsets[k] : k * pitch);
        const int64_t offset = mode == GATHERED_SCALARS ? offsets[k] : k * depth_stride;
        vf across[TILE_VECTORS];
        LT_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            across[v] = v_load(lanes + v * LT_LANES);
        }
        if (mode == DENSE) {
            __builtin_prefetch((const void *)prefetch, 0, 2);
        } else if (fetches_scalars) {
            __builtin_prefetch(later_scalars + offset, 0, 2);
        }
        LT_UNROLL
        for (int r = 0; r < rows; r++) {
            const vf scalar = v_set(scalars[r][offset]);
            LT_UNROLL
            for (int v = 0; v < vectors; v++) {
                const vf difference = scalar - across[v];
                sums[r][v] = mode == DISTANCES ? v_fma(difference, difference, sums[r][v])
                                               : v_fma(scalar, across[v], sums[r][v]);
            }
        }
    }
    store_tile(tiles, at, sums, rows, vectors, tiles->lanes - at.lane - (int64_t)(vectors - 1) * LT_LANES);
}

LT_INLINE void tile_of_rows(const struct lt_tiles *tiles, struct position at, enum mode mode, int rows) {
    const int64_t lanes = tiles->lanes - at.lane;
    if (TILE_VECTORS > 2 && lanes > 3 * (int64_t)LT_LANES) {
        tile(tiles, at, mode, rows, TILE_VECTORS);
    } else if (TILE_VECTORS > 2 && lanes > 2 * (int64_t)LT_LANES) {
        tile(tiles, at, mode, rows, TILE_VECTORS - 1);
    } else if (lanes > LT_LANES) {
        tile(tiles, at, mode, rows, 2);
    } else {
        tile(tiles, at, mode, rows, 1);
    }
}

LT_INLINE void all_tiles(const struct lt_tiles *tiles, enum mode mode) {
    int64_t fetched = 0;
    for (int64_t row = 0, rows; row < tiles->rows; row += rows) {
        // Two middling tiles are faster than a full one and a sliver.
        const int64_t left = tiles->rows - row;
        rows = left > LT_TILE_ROWS && left < LT_TILE_ROWS + 3 ? 4 : lt_min(left, LT_TILE_ROWS);
        for (int64_t lane = 0; lane < tiles->lanes; lane += PANEL_WIDTH, fetched += tiles->depth * LT_CACHE_LINE) {
            const struct position at = {row, lane, fetched < tiles->prefetch_bytes ? tiles->prefetch + fetched : NULL};
            if (tiles->later) {
                lt_prefetch_some(tiles->later);
            }
#define CASE(n)                           \
    case n:                               \
        tile_of_rows(tiles, at, mode, n); \
        break;
            switch (rows) {
                CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) default : tile_of_rows(tiles, at, mode, LT_TILE_ROWS);
            }
        }
    }
}

LT_INLINE void shallow_rows(struct lt_tiles tiles, int depth) {
    vf panel[LT_SHALLOW_DEPTH] = {0};
    LT_UNROLL
    for (int k = 0; k < depth; k++) {
        panel[k] = v_load(tiles.panels + k * tiles.panel_pitch);
    }
    for (int64_t row = 0; row < tiles.rows; row++, tiles.scalars += tiles.row_stride, tiles.out += tiles.out_stride) {
        vf sum = v_set(0);
        LT_UNROLL
        for (int k = 0; k < depth; k++) {
            sum = v_fma(v_set(tiles.scalars[k * tiles.depth_stride]), panel[k], sum);
        }
        v_store_n(tiles.out, sum, tiles.lanes);
    }
}

static void multiply(const struct lt_tiles *tiles) {
    if (tiles->depth <= LT_SHALLOW_DEPTH && tiles->lanes <= LT_LANES && !tiles->addend) {
        LT_UNROLL
        for (int depth = 1; depth <= LT_SHALLOW_DEPTH; depth++) {
            if (depth == tiles->depth) {
                shallow_rows(*tiles, depth);
                return;
            }
        }
    }
    all_tiles(tiles, DENSE);
}

static void multiply_gathered_scalars(const struct lt_tiles *tiles) {
    all_tiles(tiles, GATHERED_SCALARS);
}

static void multiply_gathered_panels(const struct lt_tiles *tiles) {
    all_tiles(tiles, GATHERED_PANELS);
}

static void squared_distances(const struct lt_tiles *tiles) {
    all_tiles(tiles, DISTANCES);
}

static void pack(float *panels, int64_t panel_stride, struct lt_block from, int64_t depth, int64_t lanes) {
    for (int64_t lane = 0; lane < lanes; lane += PANEL_WIDTH, panels += panel_stride) {
        const int64_t width = lt_min(PANEL_WIDTH, lanes - lane);
        for (int64_t k = 0; width % LT_LANES != 0 && k < depth; k++) {
            v_store(panels + k * PANEL_WIDTH + width / LT_LANES * LT_LANES, v_set(0));
        }
        LT_FOR_ISA(lt_block_kernels).load(panels, PANEL_WIDTH, lt_block_at(from, 0, lane), depth, width);
    }
}

const struct lt_gemm_kernels LT_FOR_ISA(lt_gemm_kernels) = {
    LT_LANES, PANEL_WIDTH, pack, multiply, multiply_gathered_scalars, multiply_gathered_panels, squared_distances};
