// Convolution on the shared loop nest, with the filters as rows and the pixels as lanes: vectors are read straight
// from a padded copy of the image. This keeps the lanes full with few filters, and writes planes without turning them.
#include <math.h>

#include "cpu/conv.h"
#include "cpu/conv_chunks.h"
#include "cpu/program.h"
#include "cpu/streaming.h"

// In a box. With one chunk no sums are kept, so more filters can share a window.
#define MAX_FILTERS 192
#define MAX_SHALLOW_FILTERS 768
#define MAX_PIXELS 4096
// Estimates are for a second-level cache of this size, since the choice of method decides the bits of the result.
#define CACHE_BYTES ((int64_t)1 << 20)

struct by_pixels {
    struct lt_product product;
    const struct lt_step *step;
    struct lt_step flat; // the same, with the rows of each result image joined into one
    bool has_gaps;       // between the rows of a box, in the lanes or in dst
    struct lt_grid results, taps;
    struct lt_window_layout layout;
};

static int64_t lanes_for(const struct lt_window_layout *layout, const int64_t count[GGML_MAX_DIMS]) {
    return (count[1] - 1) * layout->result_step[1] + count[0];
}

static int64_t count_rows(const struct lt_product *product, int64_t row_block) {
    return lt_grid_box(&((const struct by_pixels *)product)->results, row_block).count[2];
}

static void find_scalars(const struct lt_product *product, int64_t row_block, int64_t chunk, void *staging,
                         struct lt_tiles *tiles) {
    const struct by_pixels *conv = (const struct by_pixels *)product;
    const struct lt_box results = lt_grid_box(&conv->results, row_block);
    const struct lt_box taps = lt_grid_box(&conv->taps, chunk);
    // The last vector reads past the window, into the weights' copy and the offsets.
    float *window = staging;
    float *weights = window + conv->layout.floats;
    int32_t *offsets = (int32_t *)(weights + product->blocks.rows * product->chunk_depth);
    lt_conv_stage_chunk(conv->step, &conv->layout, &results, &taps, window, offsets, tiles);
    tiles->panels = window;
    tiles->panel_stride = LT_KERNELS(lt_gemm_kernels)->panel_width;
    tiles->lanes = lanes_for(&conv->layout, results.count);
    tiles->rows = results.count[2];

    const struct lt_view part = lt_conv_chunk_weights(conv->step, &conv->taps, chunk);
    struct lt_block scalars = lt_block_of_view(&part, (int64_t[]){0, 0, 0, results.first[2]}, 3, 0);
    if (part.type != GGML_TYPE_F32 || part.ne[0] < tiles->depth) {
        for (int64_t run = 0; run < part.ne[1] * part.ne[2]; run++) {
            const int64_t index[] = {0, run % part.ne[1], run / part.ne[1], results.first[2]};
            LT_KERNELS(lt_block_kernels)
                ->load(weights + run * part.ne[0], tiles->depth, lt_block_of_view(&part, index, 3, 0), tiles->rows,
                       part.ne[0]);
        }
        scalars = lt_block_of_floats(weights, tiles->depth);
    }
    lt_tiles_use_scalars(tiles, scalars);
}

static float *find_results(const struct lt_product *product, int64_t row_block, int64_t *stride) {
    const struct by_pixels *conv = (const struct by_pixels *)product;
    const struct lt_view *dst = &conv->step->dst;
    const struct lt_block plane = lt_block_of_view(dst, lt_grid_box(&conv->results, row_block).first, 2, 0);
    *stride = plane.stride / dst->unit;
    return !conv->has_gaps && conv->flat.dst.nb[0] == dst->unit ? (float *)plane.data : NULL;
}

static void finish(const struct lt_product *product, int64_t row_block, int64_t row, int64_t rows, int64_t lane,
                   int64_t lanes, struct lt_block sums) {
    (void)lane;
    const struct by_pixels *conv = (const struct by_pixels *)product;
    const struct lt_box box = lt_grid_box(&conv->results, row_block);
    const int64_t pitch = conv->layout.result_step[1];
    struct lt_region region = {
        {box.first[0], box.first[1], box.first[2] + row, box.first[3]}, 2, 0, rows, box.count[0]};
    if (!conv->has_gaps) {
        const int64_t joined = conv->flat.dst.ne[1] == 1 ? box.first[1] : 0;
        region.first[0] += joined * conv->step->dst.ne[0];
        region.first[1] -= joined;
        region.columns = lanes;
        lt_cpu_store_results(&conv->flat, &region, sums);
    } else if (rows > box.count[1] || conv->step->dst.nb[0] != conv->step->dst.unit) {
        for (int64_t y = 0; y < box.count[1]; y++, region.first[1]++) {
            lt_cpu_store_results(conv->step, &region, lt_block_at(sums, 0, y * pitch));
        }
    } else {
        region.row_axis = 1;
        region.rows = box.count[1];
        for (int64_t i = 0; i < rows; i++, region.first[2]++) {
            lt_cpu_store_results(conv->step, &region, lt_block_of_floats((float *)lt_block_at(sums, i, 0).data, pitch));
        }
    }
}

// In cycles, for one box.
static double box_cost(const struct by_pixels *conv) {
    const struct lt_step *step = conv->step;
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->vector_width;
    const int64_t *size = conv->results.size;
    const double vectors = fmax(1.5, (double)lt_div_up(lanes_for(&conv->layout, size), width));
    const double chunks = (double)lt_volume(conv->taps.count);
    const struct lt_window_axis *axes = conv->layout.axes;
    const int64_t pieces = conv->taps.size[2] * axes[0].pieces * axes[1].pieces;
    const int64_t lines = pieces * (size[1] + (conv->taps.size[1] - 1) / axes[1].pieces * axes[1].shift);
    const int64_t line_vectors = lt_div_up(axes[1].pitch, width);
    const int64_t stride = step->window.stride[0];
    const double copying = step->src[1].nb[0] == step->src[1].unit
                               ? (double)lines * ((double)(line_vectors * (1 + stride)) + 2.5) + 15 * (double)pieces
                               : (double)(8 * stride * conv->layout.floats) / (double)width;
    const double storing = step->dst.nb[0] == step->dst.unit ? 2 * conv->has_gaps : LT_TURNING_CYCLES;
    const double per_chunk =
        vectors * (double)(lt_max(size[2], 3) * (lt_volume(conv->taps.size) + 4)) / 2 + copying +
        (double)(size[2] * lt_volume(conv->taps.size)) / (lt_conv_lies_by_taps(&step->src[0]) ? 3 : 16);
    return chunks * (per_chunk + 500) + vectors * (double)size[2] * storing +
           (double)(conv->has_gaps ? lt_min(size[1], size[2]) : 1) * LT_STORE_CALL_CYCLES;
}

static void start(struct by_pixels *conv, const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    conv->step = step;
    conv->flat = *step;
    lt_reshape_results(&conv->flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    conv->taps = lt_conv_chunks(&step->src[0]);
    conv->results = lt_grid_of(ne, (int[]){0, 1, 3}, 1);
    const int64_t most = lt_volume(conv->taps.count) > 1 ? MAX_FILTERS : MAX_SHALLOW_FILTERS;
    lt_grid_cut(&conv->results, 2, lt_min(ne[2], lt_even_block(ne[2], most, LT_TILE_ROWS)));
}

// The shapes take 1, 2/3, 1/2 and 2/5 of the room, each with and without gaps between its rows.
static int64_t share_for(int64_t room, int shape) {
    return room * 2 / (2 + shape / 2);
}

static int64_t most_pixels(const struct by_pixels *conv, int shape) {
    // The sums and the window take up to a quarter of the cache.
    const int64_t *taps = conv->taps.size;
    const int32_t *stride = conv->step->window.stride;
    const int64_t sums = lt_min(conv->results.size[2], lt_volume(conv->taps.count) > 1 ? MAX_FILTERS : LT_STRIP_ROWS);
    const int64_t copies = (shape % 2 ? taps[0] : lt_min(taps[0], stride[0])) * lt_min(taps[1], stride[1]);
    const int64_t floats_per_pixel = sums + taps[2] * lt_min(lt_min(taps[0] * taps[1], 4) * 2, copies * 3) / 2;
    return share_for(lt_clamp(CACHE_BYTES / 4 / (int64_t)sizeof(float) / floats_per_pixel,
                              2 * LT_KERNELS(lt_gemm_kernels)->panel_width, MAX_PIXELS),
                     shape);
}

static void set_box(struct by_pixels *conv, int shape, int64_t limit) {
    const int64_t *ne = conv->step->dst.ne;
    const int64_t width = ne[0] > limit ? lt_even_block(ne[0], limit, LT_KERNELS(lt_gemm_kernels)->panel_width) : ne[0];
    const int64_t height = lt_even_block(ne[1], limit / width, 1);
    lt_grid_cut(&conv->results, 0, lt_min(width, ne[0]));
    lt_grid_cut(&conv->results, 1, height);
    conv->layout =
        lt_window_layout(conv->step, conv->results.size, conv->taps.size, shape % 2 ? LT_WINDOW_FLAT : LT_WINDOW_ROWS);
    conv->has_gaps = height > 1 && (conv->layout.result_step[1] != ne[0] || width != ne[0] || conv->flat.dst.ne[1] > 1);
}

static double shared_cost(const struct by_pixels *conv, int n_threads) {
    return box_cost(conv) * (double)lt_div_up(lt_volume(conv->results.count), n_threads);
}

// Where the boxes are too few to keep the threads equally busy, cuts them further: by filters, by pixels or by both.
static void share_out(struct by_pixels *conv, int shape, int n_threads) {
    const int64_t boxes = lt_volume(conv->results.count);
    if (boxes % n_threads == 0 || boxes > 8 * (int64_t)n_threads) {
        return;
    }
    const int64_t parts = lt_max(2, n_threads / boxes);
    const int64_t filters = conv->results.size[2], pixels = conv->results.size[0] * conv->results.size[1];
    struct by_pixels trial = *conv;
    double least = shared_cost(conv, n_threads);
    for (int64_t by_pixels = 1; by_pixels <= parts; by_pixels *= 2) {
        lt_grid_cut(&trial.results, 2, lt_div_up(filters, parts / by_pixels));
        set_box(&trial, shape,
                by_pixels > 1
                    ? lt_div_up(pixels, by_pixels) + (conv->results.size[1] > 1 ? conv->results.size[0] - 1 : 0)
                    : pixels);
        if (shared_cost(&trial, n_threads) < least) {
            least = shared_cost(&trial, n_threads);
            *conv = trial;
        }
    }
}

static double cost_of(const struct lt_pixel_boxes *boxes, int shape, int n_threads) {
    return boxes->costs[shape] * (double)lt_div_up(boxes->counts[shape], n_threads);
}

static int best_shape(const struct lt_pixel_boxes *boxes, int n_threads, int64_t cache_bytes) {
    int best = LT_PIXEL_BOX_SHAPES - 1;
    for (int shape = best - 1; shape >= 0 && share_for(CACHE_BYTES, shape) <= lt_max(cache_bytes, CACHE_BYTES * 2 / 5);
         shape--) {
        best = cost_of(boxes, shape, n_threads) <= cost_of(boxes, best, n_threads) ? shape : best;
    }
    return best;
}

double lt_conv_by_pixels_cost(const struct lt_step *step, struct lt_pixel_boxes *boxes) {
    struct by_pixels conv;
    start(&conv, step);
    for (int shape = 0; shape < LT_PIXEL_BOX_SHAPES; shape++) {
        set_box(&conv, shape, most_pixels(&conv, shape));
        boxes->costs[shape] = box_cost(&conv);
        boxes->counts[shape] = lt_volume(conv.results.count);
    }
    return cost_of(boxes, best_shape(boxes, 1, CACHE_BYTES), 1);
}

bool lt_conv_by_pixels(struct lt_cpu *cpu, const struct lt_step *step, const struct lt_pixel_boxes *boxes) {
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const struct lt_view *kernel = &step->src[0];
    const double cycles = (double)lt_view_count(&step->dst) / (double)kernels->vector_width *
                          (double)(kernel->ne[0] * kernel->ne[1] * kernel->ne[2] + 4);
    const int n_threads = lt_cpu_threads_for(cpu, cycles < 1e15 ? (int64_t)cycles : INT64_MAX);
    struct by_pixels conv;
    start(&conv, step);
    const int shape = best_shape(boxes, n_threads, lt_cpu_level2_bytes());
    set_box(&conv, shape, most_pixels(&conv, shape));
    share_out(&conv, shape, n_threads);
    const int64_t lanes = lanes_for(&conv.layout, conv.results.size);
    const int64_t depth = lt_volume(conv.taps.size);
    conv.product = (struct lt_product){
        .blocks = {n_threads, conv.results.size[2], 1, 1},
        .lanes = lanes,
        .row_blocks = lt_volume(conv.results.count),
        .chunks = lt_volume(conv.taps.count),
        .chunk_depth = depth,
        .staging_bytes =
            (size_t)(conv.layout.floats + (conv.results.size[2] + 1) * depth + kernels->vector_width) * sizeof(float),
        .streams = lt_cpu_streams_sums(step, depth),
        .strip_rows = LT_STRIP_ROWS,
        .multiply = kernels->multiply_gathered_panels,
        .find_scalars = find_scalars,
        .find_results = find_results,
        .count_rows = count_rows,
        .finish = finish,
    };
    return lt_product_run(cpu, &conv.product);
}
