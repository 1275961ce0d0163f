// Convolution on the shared loop nest. Rows are pixels of the result and lanes its channels; the kernels gather their
// scalars from a padded copy of the image through tables of offsets, so no patch is ever written out.
#include "cpu/conv.h"
#include "cpu/product.h"
#include "cpu/program.h"
#include "cpu/window.h"

#define MAX_ROWS 336

// A grid of equal boxes over three axes; those at the far edges are cut short.
struct grid {
    const int64_t *extent;
    int64_t size[GGML_MAX_DIMS];
    int64_t count[GGML_MAX_DIMS];
};

// Boxes of at most `limit` elements that take the axes whole, in the order given, for as long as they can.
static struct grid make_grid(const int64_t *extent, const int order[3], int64_t limit) {
    struct grid grid = {extent, {1, 1, 1, 1}, {1, 1, 1, 1}};
    for (int i = 0; i < 3; i++) {
        const int axis = order[i];
        grid.size[axis] = lt_even_block(extent[axis], limit, 1);
        grid.count[axis] = lt_div_up(extent[axis], grid.size[axis]);
        limit = grid.count[axis] > 1 ? 1 : limit / grid.size[axis];
    }
    return grid;
}

static int64_t product_of(const int64_t values[GGML_MAX_DIMS]) {
    return values[0] * values[1] * values[2] * values[3];
}

static struct lt_box box_at(const struct grid *grid, int64_t index) {
    struct lt_box box;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        box.first[axis] = index % grid->count[axis] * grid->size[axis];
        box.count[axis] = lt_min(grid->size[axis], grid->extent[axis] - box.first[axis]);
        index /= grid->count[axis];
    }
    return box;
}

struct direct {
    struct lt_product product;
    const struct lt_step *step;
    struct lt_step flat; // the same, with the rows of each result image joined into one
    bool is_flat;
    struct grid results, taps;
    int tap_order[3]; // as the kernel lies in memory
    struct lt_window_layout layout;
};

static int64_t count_rows(const struct lt_product *product, int64_t row_block) {
    return product_of(box_at(&((const struct direct *)product)->results, row_block).count);
}

static void pack(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                 float *panels, int64_t panel_stride) {
    (void)row_block;
    const struct direct *direct = (const struct direct *)product;
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const struct lt_box taps = box_at(&direct->taps, chunk);
    const int *order = direct->tap_order;
    struct lt_view part = direct->step->src[0];
    for (int axis = 0; axis < 3; axis++) {
        part = lt_view_slice(part, axis, taps.first[axis], taps.count[axis], 1);
    }
    part = lt_view_permute(part, order[0], order[1], order[2], 3);
    if (!lt_view_reshape(&part, (int64_t[]){part.ne[0] * part.ne[1] * part.ne[2], 1, 1, part.ne[3]})) {
        lt_view_reshape(&part, (int64_t[]){part.ne[0] * part.ne[1], 1, part.ne[2], part.ne[3]});
    }
    for (int64_t run = 0; run < part.ne[1] * part.ne[2]; run++) {
        const int64_t index[] = {0, run % part.ne[1], run / part.ne[1], lane};
        kernels->pack(panels + run * part.ne[0] * kernels->panel_width, panel_stride,
                      lt_block_of_view(&part, index, 0, 3), part.ne[0], lanes);
    }
}

static int64_t list_offsets(int32_t *offsets, const struct lt_box *box, const int order[3], const int64_t *steps) {
    int64_t length = 0;
    for (int64_t k = 0; k < box->count[order[2]]; k++) {
        for (int64_t j = 0; j < box->count[order[1]]; j++) {
            for (int64_t i = 0; i < box->count[order[0]]; i++) {
                offsets[length++] = (int32_t)(i * steps[order[0]] + j * steps[order[1]] + k * steps[order[2]]);
            }
        }
    }
    return length;
}

static const int result_order[] = {0, 1, 3};

static void find_scalars(const struct lt_product *product, int64_t row_block, int64_t chunk, void *staging,
                         struct lt_tiles *tiles) {
    const struct direct *direct = (const struct direct *)product;
    const struct lt_box results = box_at(&direct->results, row_block);
    const struct lt_box taps = box_at(&direct->taps, chunk);
    float *window = staging;
    int32_t *row_offsets = (int32_t *)(window + direct->layout.floats);
    int32_t *depth_offsets = row_offsets + product->blocks.rows;
    lt_window_copy(direct->step, &direct->layout, &results, &taps, window);
    if (!tiles->scalars) {
        tiles->rows = list_offsets(row_offsets, &results, result_order, direct->layout.result_step);
    }
    // Boxes differ in one axis only, so equal depths mean equal tables.
    if (tiles->depth != product_of(taps.count)) {
        tiles->depth = list_offsets(depth_offsets, &taps, direct->tap_order, direct->layout.tap_step);
    }
    tiles->scalars = window;
    tiles->row_offsets = row_offsets;
    tiles->depth_offsets = depth_offsets;
}

static float *find_results(const struct lt_product *product, int64_t row_block, int64_t *stride) {
    const struct direct *direct = (const struct direct *)product;
    const struct lt_box box = box_at(&direct->results, row_block);
    const struct lt_view *dst = &direct->step->dst;
    const bool evenly_spaced =
        direct->is_flat && (box.count[3] == 1 || dst->nb[3] == direct->flat.dst.nb[0] * direct->flat.dst.ne[0]);
    *stride = direct->flat.dst.nb[0] / dst->unit;
    return evenly_spaced && dst->nb[2] == dst->unit
               ? (float *)lt_view_at(dst, box.first[0], box.first[1], 0, box.first[3])
               : NULL;
}

static void finish(const struct lt_product *product, int64_t row_block, int64_t row, int64_t rows, int64_t lane,
                   int64_t lanes, struct lt_block sums) {
    const struct direct *direct = (const struct direct *)product;
    struct lt_box box = box_at(&direct->results, row_block);
    if (direct->is_flat) {
        box = (struct lt_box){{box.first[0] + box.first[1] * direct->step->dst.ne[0], 0, 0, box.first[3]},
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
        lt_cpu_store_results(&direct->flat, &region, lt_block_at(sums, done, 0));
        done += region.rows;
    }
}

bool lt_conv_direct(struct lt_cpu *cpu, const struct lt_step *step) {
    const struct lt_view *kernel = &step->src[0];
    const int64_t *ne = step->dst.ne;
    struct direct direct = {.step = step, .flat = *step, .tap_order = {0, 1, 2}};
    direct.is_flat = lt_reshape_results(&direct.flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    if (kernel->nb[2] == kernel->unit && kernel->ne[2] > 1) {
        memcpy(direct.tap_order, (int[]){2, 0, 1}, sizeof direct.tap_order);
    }

    const struct lt_product_shape shape = {1, ne[0] * ne[1] * ne[3], ne[2],
                                           kernel->ne[0] * kernel->ne[1] * kernel->ne[2]};
    struct lt_product_blocks blocks = lt_product_blocks(cpu, &shape, MAX_ROWS);
    direct.results = make_grid(ne, result_order, blocks.rows + blocks.rows / 8);
    direct.taps = make_grid(kernel->ne, (int[]){0, 1, 2}, LT_CHUNK_DEPTH + LT_CHUNK_DEPTH / 8);
    direct.layout = lt_window_layout(step, direct.results.size, direct.taps.size, false);
    blocks.rows = product_of(direct.results.size);
    direct.product = (struct lt_product){
        .blocks = blocks,
        .lanes = ne[2],
        .row_blocks = product_of(direct.results.count),
        .chunks = product_of(direct.taps.count),
        .chunk_depth = product_of(direct.taps.size),
        .staging_bytes = (size_t)(direct.layout.floats + blocks.rows + product_of(direct.taps.size)) * sizeof(float),
        .same_panels = true,
        .multiply = LT_KERNELS(lt_gemm_kernels)->multiply_gathered_scalars,
        .pack = pack,
        .find_scalars = find_scalars,
        .find_results = find_results,
        .count_rows = count_rows,
        .finish = finish,
    };
    return lt_product_run(cpu, &direct.product);
}
