// Wide products, on the shared loop nest.
#include "cpu/matmul.h"
#include "cpu/product.h"
#include "cpu/program.h"
#include "cpu/streaming.h"

#define MAX_ROWS 516
#define MAX_UNPACKED_ROWS 192
// Fewer leave no arithmetic to hide the fetches behind.
#define MIN_FETCHING_ROWS 8

struct tiled {
    struct lt_product product;
    const struct lt_step *step;
    int side;
    int64_t blocks_per_batch;
    bool stages_scalars;
    bool fetches[2]; // each source ahead of its use
};

struct rows {
    int64_t batch, first, count;
};

static struct rows rows_of(const struct tiled *tiled, int64_t row_block) {
    const int64_t size = tiled->product.blocks.rows;
    const int64_t first = row_block % tiled->blocks_per_batch * size;
    return (struct rows){row_block / tiled->blocks_per_batch, first,
                         lt_min(size, tiled->step->dst.ne[1 - tiled->side] - first)};
}

static int64_t count_rows(const struct lt_product *product, int64_t row_block) {
    return rows_of((const struct tiled *)product, row_block).count;
}

static int64_t depth_of(const struct tiled *tiled, int64_t chunk) {
    return lt_min(tiled->product.chunk_depth, tiled->step->src[0].ne[0] - chunk * tiled->product.chunk_depth);
}

static void pack(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                 float *panels, int64_t panel_stride) {
    const struct tiled *tiled = (const struct tiled *)product;
    const struct lt_block factor = lt_matmul_factor(tiled->step, tiled->side, rows_of(tiled, row_block).batch);
    const struct lt_block part = lt_block_at(factor, lane, chunk * product->chunk_depth);
    LT_KERNELS(lt_gemm_kernels)->pack(panels, panel_stride, lt_block_transposed(part), depth_of(tiled, chunk), lanes);
}

static void pack_quantized(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane,
                           int64_t lanes, float *panels, int64_t panel_stride) {
    const struct tiled *tiled = (const struct tiled *)product;
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const struct lt_block factor = lt_matmul_factor(tiled->step, 0, rows_of(tiled, row_block).batch);
    const struct ggml_type_traits *traits = ggml_get_type_traits(factor.type);
    const struct lt_block part = lt_block_at(factor, lane, chunk * product->chunk_depth / traits->blck_size);
    float rows[LT_MOST_LANES * LT_CHUNK_DEPTH];
    for (int64_t first = 0; first < lanes; first += kernels->vector_width) {
        const int64_t count = lt_min(kernels->vector_width, lanes - first);
        for (int64_t i = 0; i < count; i++) {
            traits->to_float(lt_block_at(part, first + i, 0).data, rows + i * LT_CHUNK_DEPTH, depth_of(tiled, chunk));
        }
        kernels->pack(panels + first / kernels->panel_width * panel_stride + first % kernels->panel_width, panel_stride,
                      lt_block_transposed(lt_block_of_floats(rows, LT_CHUNK_DEPTH)), depth_of(tiled, chunk), count);
    }
}

static bool find_panels(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane,
                        struct lt_tiles *tiles) {
    const struct tiled *tiled = (const struct tiled *)product;
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const struct lt_block factor = lt_matmul_factor(tiled->step, tiled->side, rows_of(tiled, row_block).batch);
    tiles->panels = (const float *)lt_block_at(factor, lane, chunk * product->chunk_depth).data;
    tiles->panel_stride = kernels->panel_width;
    tiles->panel_pitch = factor.step / (int64_t)sizeof(float);
    // The kernels read whole vectors, which is safe where more of the factor follows.
    return tiles->lanes % kernels->vector_width == 0 ||
           (chunk < product->chunks - 1 && tiles->panel_pitch >= kernels->vector_width);
}

// Packing pays when many rows reuse it, or when the steps of the depth would crowd into a few sets of the cache.
static bool reads_panels_in_place(const struct lt_view *panels, int64_t rows, int64_t chunk_depth) {
    return panels->type == GGML_TYPE_F32 && panels->nb[1] == panels->unit && rows <= MAX_UNPACKED_ROWS &&
           (panels->nb[0] % 2048 != 0 || chunk_depth <= 32);
}

static void find_scalars(const struct lt_product *product, int64_t row_block, int64_t chunk, void *staging,
                         struct lt_tiles *tiles) {
    const struct tiled *tiled = (const struct tiled *)product;
    const struct rows rows = rows_of(tiled, row_block);
    const struct lt_block factor = lt_matmul_factor(tiled->step, 1 - tiled->side, rows.batch);
    struct lt_block part = lt_block_at(factor, rows.first, chunk * product->chunk_depth);
    tiles->rows = rows.count;
    tiles->depth = depth_of(tiled, chunk);
    if (tiled->stages_scalars) {
        const int64_t pitch = lt_odd_lines(product->chunk_depth);
        LT_KERNELS(lt_block_kernels)->load(staging, pitch, part, tiles->rows, tiles->depth);
        part = lt_block_of_floats(staging, pitch);
    }
    lt_tiles_use_scalars(tiles, part);
}

static struct lt_region region_of(const struct tiled *tiled, int64_t row_block) {
    const struct rows rows = rows_of(tiled, row_block);
    const int64_t *ne = tiled->step->dst.ne;
    struct lt_region region = {.first = {0, 0, rows.batch % ne[2], rows.batch / ne[2]},
                               .row_axis = 1 - tiled->side,
                               .column_axis = tiled->side};
    region.first[region.row_axis] = rows.first;
    return region;
}

static float *find_results(const struct lt_product *product, int64_t row_block, int64_t *stride) {
    const struct tiled *tiled = (const struct tiled *)product;
    const struct lt_region region = region_of(tiled, row_block);
    const struct lt_block results =
        lt_block_of_view(&tiled->step->dst, region.first, region.row_axis, region.column_axis);
    *stride = results.stride / (int64_t)sizeof(float);
    return results.step == sizeof(float) ? (float *)results.data : NULL;
}

static void finish(const struct lt_product *product, int64_t row_block, int64_t row, int64_t rows, int64_t lane,
                   int64_t lanes, struct lt_block sums) {
    const struct tiled *tiled = (const struct tiled *)product;
    struct lt_region region = region_of(tiled, row_block);
    region.first[region.row_axis] += row;
    region.first[region.column_axis] = lane;
    region.rows = rows;
    region.columns = lanes;
    lt_cpu_store_results(tiled->step, &region, sums);
}

static struct lt_view view_of(struct lt_block block, int64_t rows, int64_t columns) {
    return (struct lt_view){.data = block.data,
                            .ne = {columns, rows, 1, 1},
                            .nb = {block.step, block.stride},
                            .type = block.type,
                            .unit = (int32_t)ggml_type_size(block.type)};
}

// The next chunk, or the first of the next block, on the guess that it is this worker's too.
static void prefetch(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                     struct lt_prefetch *queue) {
    const struct tiled *tiled = (const struct tiled *)product;
    const struct lt_step *step = tiled->step;
    const bool is_last = chunk + 1 == product->chunks;
    chunk = is_last ? 0 : chunk + 1;
    lane = !is_last ? lane : lane + lanes < product->lanes ? lane + lanes : 0;
    row_block += is_last && lane == 0;
    if (row_block == product->row_blocks) {
        return;
    }
    const struct rows rows = rows_of(tiled, row_block);
    const int64_t k = chunk * product->chunk_depth;
    if (tiled->fetches[tiled->side]) {
        const struct lt_block panels = lt_block_at(lt_matmul_factor(step, tiled->side, rows.batch), lane, k);
        lt_prefetch_add(queue, view_of(panels, lt_min(lanes, product->lanes - lane), depth_of(tiled, chunk)));
    }
    if (tiled->fetches[1 - tiled->side] && lane == 0) {
        const struct lt_block scalars = lt_block_at(lt_matmul_factor(step, 1 - tiled->side, rows.batch), rows.first, k);
        lt_prefetch_add(queue, view_of(scalars, rows.count, depth_of(tiled, chunk)));
    }
}

// With few rows the panels' source is all that counts, and memory is fastest in a few long runs.
static int64_t most_depth(const struct lt_view *panels, int64_t rows) {
    const bool streams = rows <= 16 && panels->nb[1] == panels->unit && panels->ne[1] >= 256;
    return streams ? lt_clamp(panels->ne[0] / LT_CHUNK_DEPTH, 16, LT_CHUNK_DEPTH) : LT_CHUNK_DEPTH;
}

bool lt_matmul_tiled(struct lt_cpu *cpu, const struct lt_step *step, int side) {
    const struct lt_view *panels = &step->src[side];
    const struct lt_view *scalars = &step->src[1 - side];
    const struct lt_product_shape shape = {lt_matmul_batches(step), scalars->ne[1], panels->ne[1], panels->ne[0]};
    struct tiled tiled = {.step = step, .side = side};
    tiled.stages_scalars = scalars->type != GGML_TYPE_F32 || lt_lies_far_apart(scalars);
    const struct lt_product_blocks blocks =
        lt_product_blocks(cpu, &shape, tiled.stages_scalars ? MAX_ROWS / 2 : MAX_ROWS);
    const int64_t chunk_depth = lt_min(shape.depth, lt_even_block(shape.depth, most_depth(panels, shape.rows),
                                                                  lt_max(16, ggml_blck_size(panels->type))));
    for (int i = 0; i < 2; i++) {
        tiled.fetches[i] = (i == side || shape.depth <= LT_CHUNK_DEPTH) && shape.rows >= MIN_FETCHING_ROWS &&
                           lt_is_float_type(step->src[i].type) && lt_comes_from_afar(&step->src[i]);
    }
    tiled.blocks_per_batch = lt_div_up(shape.rows, blocks.rows);
    tiled.product = (struct lt_product){
        .blocks = blocks,
        .lanes = shape.lanes,
        .row_blocks = shape.batches * tiled.blocks_per_batch,
        .chunks = lt_div_up(shape.depth, chunk_depth),
        .chunk_depth = chunk_depth,
        .staging_bytes = tiled.stages_scalars ? (size_t)(blocks.rows * lt_odd_lines(chunk_depth)) * sizeof(float) : 0,
        .same_panels = panels->ne[2] * panels->ne[3] == 1,
        .streams = lt_cpu_streams_sums(step, shape.depth),
        .strip_rows = LT_STRIP_ROWS,
        .multiply = LT_KERNELS(lt_gemm_kernels)->multiply,
        .pack = ggml_is_quantized(panels->type) ? pack_quantized : pack,
        .find_panels = reads_panels_in_place(panels, shape.rows, chunk_depth) ? find_panels : NULL,
        .find_scalars = find_scalars,
        .prefetch = tiled.fetches[0] || tiled.fetches[1] ? prefetch : NULL,
        .find_results = find_results,
        .count_rows = count_rows,
        .finish = finish,
    };
    return lt_product_run(cpu, &tiled.product);
}
