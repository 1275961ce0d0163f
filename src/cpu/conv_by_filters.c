// Convolution on the shared loop nest. Rows are pixels of the result and lanes its channels; the kernels gather their
// scalars from a padded copy of the image through tables of offsets, so no patch is ever written out.
#include "cpu/conv.h"
#include "cpu/conv_chunks.h"
#include "cpu/product.h"
#include "cpu/program.h"

#define MAX_ROWS 400

struct by_filters {
    struct lt_product product;
    const struct lt_step *step;
    struct lt_step flat; // the same, with the rows of each result image joined into one
    bool is_flat;
    struct lt_grid results, taps;
    struct lt_window_layout layout;
};

static int64_t count_rows(const struct lt_product *product, int64_t row_block) {
    return lt_volume(lt_grid_box(&((const struct by_filters *)product)->results, row_block).count);
}

static void pack(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                 float *panels, int64_t panel_stride) {
    (void)row_block;
    const struct by_filters *conv = (const struct by_filters *)product;
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const struct lt_view part = lt_conv_chunk_weights(conv->step, &conv->taps, chunk);
    for (int64_t run = 0; run < part.ne[1] * part.ne[2]; run++) {
        const int64_t index[] = {0, run % part.ne[1], run / part.ne[1], lane};
        kernels->pack(panels + run * part.ne[0] * kernels->panel_width, panel_stride,
                      lt_block_of_view(&part, index, 0, 3), part.ne[0], lanes);
    }
}

static void list_rows(int32_t *offsets, const struct lt_box *box, const int64_t *steps) {
    for (int64_t n = 0; n < box->count[3]; n++) {
        for (int64_t y = 0; y < box->count[1]; y++) {
            for (int64_t x = 0; x < box->count[0]; x++) {
                *offsets++ = (int32_t)(x * steps[0] + y * steps[1] + n * steps[3]);
            }
        }
    }
}

static void find_scalars(const struct lt_product *product, int64_t row_block, int64_t chunk, void *staging,
                         struct lt_tiles *tiles) {
    const struct by_filters *conv = (const struct by_filters *)product;
    const struct lt_box results = lt_grid_box(&conv->results, row_block);
    const struct lt_box taps = lt_grid_box(&conv->taps, chunk);
    float *window = staging;
    int32_t *row_offsets = (int32_t *)(window + conv->layout.floats);
    int32_t *depth_offsets = row_offsets + product->blocks.rows;
    if (!tiles->scalars) {
        tiles->rows = lt_volume(results.count);
        list_rows(row_offsets, &results, conv->layout.result_step);
    }
    lt_conv_stage_chunk(conv->step, &conv->layout, &results, &taps, window, depth_offsets, tiles);
    tiles->scalars = window;
    tiles->row_offsets = row_offsets;
}

static float *find_results(const struct lt_product *product, int64_t row_block, int64_t *stride) {
    const struct by_filters *conv = (const struct by_filters *)product;
    const struct lt_box box = lt_grid_box(&conv->results, row_block);
    const struct lt_view *dst = &conv->step->dst;
    const bool evenly_spaced =
        conv->is_flat && (box.count[3] == 1 || dst->nb[3] == conv->flat.dst.nb[0] * conv->flat.dst.ne[0]);
    *stride = conv->flat.dst.nb[0] / dst->unit;
    return evenly_spaced && dst->nb[2] == dst->unit
               ? (float *)lt_view_at(dst, box.first[0], box.first[1], 0, box.first[3])
               : NULL;
}

static void finish(const struct lt_product *product, int64_t row_block, int64_t row, int64_t rows, int64_t lane,
                   int64_t lanes, struct lt_block sums) {
    const struct by_filters *conv = (const struct by_filters *)product;
    struct lt_box box = lt_grid_box(&conv->results, row_block);
    if (conv->is_flat) {
        box = (struct lt_box){{box.first[0] + box.first[1] * conv->step->dst.ne[0], 0, 0, box.first[3]},
                              {box.count[0] * box.count[1], 1, 1, box.count[3]}};
    }
    for (int64_t done = 0; done < rows;) {
        const int64_t x = (row + done) % box.count[0];
        const int64_t line = (row + done) / box.count[0];
        const struct lt_region region = {
            {box.first[0] + x, box.first[1] + line % box.count[1], lane, box.first[3] + line / box.count[1]},
            0,
            2,
            lt_min(box.count[0] - x, rows - done),
            lanes};
        lt_cpu_store_results(&conv->flat, &region, lt_block_at(sums, done, 0));
        done += region.rows;
    }
}

double lt_conv_by_filters_cost(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t *size = step->src[0].ne;
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->vector_width;
    const double vectors = (double)lt_div_up(ne[2], width);
    const double depth = (double)(size[0] * size[1] * size[2]);
    const int64_t copied = size[2] * lt_min(size[0], step->window.stride[0]) * lt_min(size[1], step->window.stride[1]);
    // A tile one vector wide waits for its scalars.
    const double per_pixel = (vectors > 1 ? vectors : 1.5) * (depth + 4) / 2 + 2 * (double)copied / (double)width +
                             (step->dst.nb[2] == step->dst.unit ? 0 : vectors * LT_TURNING_CYCLES);
    return per_pixel * (double)(ne[0] * ne[1] * ne[3]) + depth * vectors * 6 + 2000;
}

bool lt_conv_by_filters(struct lt_cpu *cpu, const struct lt_step *step) {
    const struct lt_view *kernel = &step->src[0];
    const int64_t *ne = step->dst.ne;
    struct by_filters conv = {.step = step, .flat = *step};
    conv.is_flat = lt_reshape_results(&conv.flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    const struct lt_product_shape shape = {1, ne[0] * ne[1] * ne[3], ne[2],
                                           kernel->ne[0] * kernel->ne[1] * kernel->ne[2]};
    struct lt_product_blocks blocks = lt_product_blocks(cpu, &shape, MAX_ROWS);
    conv.results = lt_grid_of(ne, (int[]){0, 1, 3}, blocks.rows + blocks.rows / 8);
    conv.taps = lt_conv_chunks(kernel);
    conv.layout = lt_window_layout(step, conv.results.size, conv.taps.size, LT_WINDOW_COMPACT);
    blocks.rows = lt_volume(conv.results.size);
    conv.product = (struct lt_product){
        .blocks = blocks,
        .lanes = ne[2],
        .row_blocks = lt_volume(conv.results.count),
        .chunks = lt_volume(conv.taps.count),
        .chunk_depth = lt_volume(conv.taps.size),
        .staging_bytes = (size_t)(conv.layout.floats + blocks.rows + lt_volume(conv.taps.size)) * sizeof(float),
        .same_panels = true,
        .multiply = LT_KERNELS(lt_gemm_kernels)->multiply_gathered_scalars,
        .pack = pack,
        .find_scalars = find_scalars,
        .find_results = find_results,
        .count_rows = count_rows,
        .finish = finish,
    };
    return lt_product_run(cpu, &conv.product);
}
