// Convolution on the shared loop nest. Rows are pixels of the result and lanes its channels; the kernels gather their
// scalars from a padded copy of the image through tables of offsets, so no patch is ever written out.
#include "cpu/conv_by_filters.h"

#include "cpu/conv.h"
#include "cpu/program.h"
#include "cpu/streaming.h"

#define MAX_ROWS 400

static int64_t count_rows(const struct lt_product *product, int64_t row_block) {
    return lt_volume(lt_grid_box(&((const struct lt_by_filters *)product)->results, row_block).count);
}

static void pack(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                 float *panels, int64_t panel_stride) {
    (void)row_block;
    const struct lt_by_filters *conv = (const struct lt_by_filters *)product;
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const struct lt_view part = lt_conv_chunk_weights(conv->step, &conv->taps, chunk);
    for (int64_t run = 0; run < part.ne[1] * part.ne[2]; run++) {
        const int64_t index[] = {0, run % part.ne[1], run / part.ne[1], lane};
        kernels->pack(panels + run * part.ne[0] * kernels->panel_width, panel_stride,
                      lt_block_of_view(&part, index, 0, 3), part.ne[0], lanes);
    }
}

// For weights that lie tap by tap, with the filters side by side.
static bool find_panels(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane,
                        struct lt_tiles *tiles) {
    (void)row_block;
    const struct lt_by_filters *conv = (const struct lt_by_filters *)product;
    const struct lt_view *kernel = &conv->step->src[0];
    const struct lt_box taps = lt_grid_box(&conv->taps, chunk);
    tiles->panels = (const float *)lt_view_at(kernel, taps.first[0], taps.first[1], taps.first[2], lane);
    tiles->panel_stride = LT_KERNELS(lt_gemm_kernels)->panel_width;
    tiles->panel_pitch = kernel->nb[2] / kernel->unit;
    return tiles->lanes % LT_KERNELS(lt_gemm_kernels)->vector_width == 0;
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

void lt_by_filters_stage(const struct lt_by_filters *conv, int64_t row_block, int64_t chunk, float *staging,
                         int64_t window_floats, struct lt_tiles *tiles) {
    const struct lt_box results = lt_grid_box(&conv->results, row_block);
    const struct lt_box taps = lt_grid_box(&conv->taps, chunk);
    int32_t *row_offsets = (int32_t *)(staging + window_floats);
    int32_t *depth_offsets = row_offsets + conv->product.blocks.rows;
    if (!tiles->scalars) {
        tiles->rows = lt_volume(results.count);
        list_rows(row_offsets, &results, conv->layout.result_step);
    }
    lt_conv_stage_chunk(conv->step, &conv->layout, &results, &taps, staging, depth_offsets, tiles);
    const int64_t corner[] = {lt_window_start(conv->step, &results, &taps, 0),
                              lt_window_start(conv->step, &results, &taps, 1)};
    tiles->scalars = conv->layout.floats > 0 ? staging
                                             : (const float *)lt_view_at(&conv->step->src[1], corner[0], corner[1],
                                                                         taps.first[2], results.first[3]);
    tiles->row_offsets = row_offsets;
}

static void find_scalars(const struct lt_product *product, int64_t row_block, int64_t chunk, void *staging,
                         struct lt_tiles *tiles) {
    const struct lt_by_filters *conv = (const struct lt_by_filters *)product;
    lt_by_filters_stage(conv, row_block, chunk, staging, conv->layout.floats, tiles);
}

static struct lt_view image_under(const struct lt_step *step, const struct lt_box *results, const struct lt_box *taps) {
    const struct lt_window *window = &step->window;
    struct lt_view image = lt_view_slice(step->src[1], 2, taps->first[2], taps->count[2], 1);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t stride = window->stride[axis], dilation = window->dilation[axis];
        const int64_t start = lt_window_start(step, results, taps, axis);
        const int64_t sample = taps->count[axis] == 1 ? stride : 1;
        const int64_t span = (results->count[axis] - 1) * stride + (taps->count[axis] - 1) * dilation;
        const struct lt_inside inside = lt_positions_inside(start, sample, span / sample + 1, image.ne[axis]);
        image = lt_view_slice(image, axis, inside.count > 0 ? start + inside.first * sample : 0, inside.count, sample);
    }
    return lt_view_slice(image, 3, results->first[3], results->count[3], 1);
}

// The results that are about to be stored, and the next image, on the guess that the next box is this worker's too.
static void prefetch(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                     struct lt_prefetch *queue) {
    const struct lt_by_filters *conv = (const struct lt_by_filters *)product;
    const struct lt_step *step = conv->step;
    const bool is_last = chunk + 1 == product->chunks;
    if (is_last && lt_worth_prefetching(&step->dst) && !lt_cpu_streams_results(step)) {
        const struct lt_box box = lt_grid_box(&conv->results, row_block);
        struct lt_view written = step->dst;
        for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
            written = lt_view_slice(written, axis, axis == 2 ? lane : box.first[axis],
                                    axis == 2 ? lanes : box.count[axis], 1);
        }
        lt_prefetch_add(queue, written);
    }
    if (row_block + is_last < product->row_blocks && lt_worth_prefetching(&step->src[1])) {
        const struct lt_box next = lt_grid_box(&conv->results, row_block + is_last);
        const struct lt_box taps = lt_grid_box(&conv->taps, is_last ? 0 : chunk + 1);
        lt_prefetch_add(queue, image_under(step, &next, &taps));
    }
}

static float *find_results(const struct lt_product *product, int64_t row_block, int64_t *stride) {
    const struct lt_by_filters *conv = (const struct lt_by_filters *)product;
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
    const struct lt_by_filters *conv = (const struct lt_by_filters *)product;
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

// Not where the channels of a pixel would all meet in a few sets of the cache.
static bool reads_image_in_place(const struct lt_step *step, struct lt_window_layout *layout) {
    return (step->src[1].ne[2] <= 8 || step->src[1].nb[2] % 2048 != 0) && lt_window_in_place(step, layout);
}

static bool reads_weights_in_place(const struct lt_view *kernel) {
    return kernel->type == GGML_TYPE_F32 && lt_conv_lies_by_taps(kernel);
}

double lt_conv_by_filters_cost(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t *size = step->src[0].ne;
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->vector_width;
    const double vectors = (double)lt_div_up(ne[2], width);
    const double depth = (double)(size[0] * size[1] * size[2]);
    const int64_t copied = size[2] * lt_min(size[0], step->window.stride[0]) * lt_min(size[1], step->window.stride[1]);
    // A tile one vector wide waits for its scalars.
    const double per_pixel = (vectors > 1 ? vectors : 1.5) * (depth + 4) / 2 +
                             (step->src[1].nb[2] == step->src[1].unit ? 2 : 4) * (double)copied / (double)width;
    // Results are turned in squares, of which a short line leaves most empty.
    const bool is_flat = step->dst.nb[1] == ne[0] * step->dst.nb[0];
    const int64_t lines = ne[3] * (is_flat ? 1 : ne[1]), length = ne[0] * (is_flat ? ne[1] : 1);
    const double turning =
        step->dst.nb[2] == step->dst.unit ? 0 : vectors * (double)lt_round_up(length, width) * LT_TURNING_CYCLES;
    return per_pixel * (double)(ne[0] * ne[1] * ne[3]) + (double)lines * (turning + LT_STORE_CALL_CYCLES) +
           depth * vectors * (reads_weights_in_place(&step->src[0]) ? 3 : 6) + 2000;
}

void lt_by_filters_init(struct lt_by_filters *conv, const struct lt_cpu *cpu, const struct lt_step *step,
                        enum lt_window_order order, int64_t max_rows, int64_t unit) {
    const struct lt_view *kernel = &step->src[0];
    const int64_t *ne = step->dst.ne;
    conv->step = step;
    conv->flat = *step;
    conv->is_flat = lt_reshape_results(&conv->flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    const struct lt_product_shape shape = {1, ne[0] * ne[1] * ne[3], ne[2],
                                           kernel->ne[0] * kernel->ne[1] * kernel->ne[2]};
    struct lt_product_blocks blocks = lt_product_blocks(cpu, &shape, max_rows);
    conv->results = lt_grid_of(ne, (int[]){0, 1, 3}, blocks.rows + blocks.rows / 8);
    if (conv->results.count[0] > 1) {
        lt_grid_cut(&conv->results, 0, lt_min(ne[0], lt_round_up(conv->results.size[0], unit)));
    }
    conv->taps = lt_conv_chunks(kernel);
    if (order != LT_WINDOW_COMPACT || !reads_image_in_place(step, &conv->layout)) {
        conv->layout = lt_window_layout(step, conv->results.size, conv->taps.size, order);
    }
    blocks.rows = lt_volume(conv->results.size);
    const bool in_place = reads_weights_in_place(kernel);
    conv->product = (struct lt_product){
        .blocks = blocks,
        .lanes = ne[2],
        .row_blocks = lt_volume(conv->results.count),
        .chunks = lt_volume(conv->taps.count),
        .chunk_depth = lt_volume(conv->taps.size),
        .staging_bytes = (size_t)(conv->layout.floats + blocks.rows + lt_volume(conv->taps.size)) * sizeof(float),
        .streams = lt_cpu_streams_sums(step, shape.depth),
        .strip_rows = LT_STRIP_ROWS,
        .same_panels = !in_place,
        .find_panels = in_place ? find_panels : NULL,
        .multiply = LT_KERNELS(lt_gemm_kernels)->multiply_gathered_scalars,
        .pack = pack,
        .find_scalars = find_scalars,
        .prefetch = in_place || step->window.dilation[1] > 1 ? NULL : prefetch,
        .find_results = find_results,
        .count_rows = count_rows,
        .finish = finish,
    };
}

bool lt_conv_by_filters(struct lt_cpu *cpu, const struct lt_step *step) {
    struct lt_by_filters conv;
    lt_by_filters_init(&conv, cpu, step, LT_WINDOW_COMPACT, MAX_ROWS, 1);
    return lt_product_run(cpu, &conv.product);
}
