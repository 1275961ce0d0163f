// Convolution by Winograd's F(2, 3) along x alone, which suits what F(4x4, 3x3) does not: one-dimensional and strided
// kernels, and few channels.
//
// The taps of a kernel's row fall into groups of up to three that lie a stride apart. A group of n taps gives two
// neighbouring results from n + 1 multiplications. Those of all groups add up in four products, which are direct
// convolutions with the filters as lanes, on sums and differences of the window.
#include <math.h>

#include "cpu/conv.h"
#include "cpu/conv_by_filters.h"
#include "cpu/kernels/pairs.h"

#define MAX_WIDTH 32   // of the kernel
#define MAX_SPACING 16 // the stride or the dilation along x
#define MIN_ROWS 96
#define MAX_ROWS 800
// The copies of the window share the second-level cache with the sums and the panels.
#define WINDOW_FLOATS 40960
// The products of this many pairs and one panel stay in the first-level cache.
#define BATCH_PAIRS 24
// Four shallow products run this much slower than one deep one.
#define SHORT_SUM_PENALTY 1.09
#define MAX_PANEL_WIDTH 64

// One multiplication: of a weighted sum of taps with a copy of the window, some steps from the group's first tap.
struct term {
    int product;
    enum lt_pair_copy copy;
    int steps;
    int tap, n_taps; // within the group
    float factors[3];
};

// For groups of one, two and three taps.
static const struct term recipes[3][LT_PAIR_PRODUCTS] = {
    {{0, LT_PAIR_PLAIN, 0, 0, 1, {1}}, {3, LT_PAIR_PLAIN, 1, 0, 1, {1}}},
    {{0, LT_PAIR_RISE, 0, 0, 1, {-1}}, {1, LT_PAIR_PLAIN, 1, 0, 2, {1, 1}}, {3, LT_PAIR_RISE, 1, 1, 1, {1}}},
    {{0, LT_PAIR_FALL, 0, 0, 1, {1}},
     {1, LT_PAIR_SUM, 1, 0, 3, {0.5F, 0.5F, 0.5F}},
     {2, LT_PAIR_RISE, 1, 0, 3, {0.5F, -0.5F, 0.5F}},
     {3, LT_PAIR_FALL, 1, 2, 1, {-1}}},
};

// Those of one row of the kernel, by product.
struct terms {
    struct placed_term {
        const struct term *term;
        int64_t group; // its first tap
    } of[LT_PAIR_PRODUCTS][MAX_WIDTH];
    int64_t counts[LT_PAIR_PRODUCTS], total;
    int n_copies;
};

struct in_pairs {
    struct lt_by_filters direct;
    struct terms terms;
    int64_t copy_floats, step; // in the window: from a copy to the next, and from a tap of a group to the next
    atomic_bool *met_non_finite;
};

static void list_terms(const struct lt_step *step, struct terms *terms) {
    const int64_t width = step->src[0].ne[0], stride = step->window.stride[0];
    memset(terms->counts, 0, sizeof terms->counts);
    terms->total = 0;
    for (int64_t tap = 0; tap < width; tap++) {
        const int64_t size = lt_min(3, lt_div_up(width - tap, stride));
        for (int64_t i = 0; tap / stride % 3 == 0 && i <= size; i++, terms->total++) {
            const struct term *term = &recipes[size - 1][i];
            terms->of[term->product][terms->counts[term->product]++] = (struct placed_term){term, tap};
        }
    }
    terms->n_copies = terms->counts[2] > 0 ? LT_PAIR_COPIES : LT_PAIR_RISE + 1;
}

// The depth of a chunk goes by product, row of the kernel, channel and term.
static void pack(const struct lt_product *product, int64_t row_block, int64_t chunk, int64_t lane, int64_t lanes,
                 float *panels, int64_t panel_stride) {
    (void)row_block;
    const struct in_pairs *conv = (const struct in_pairs *)product;
    const struct lt_step *step = conv->direct.step;
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->vector_width, pitch = LT_KERNELS(lt_gemm_kernels)->panel_width;
    const struct lt_view part = lt_conv_chunk_weights(step, &conv->direct.taps, chunk);
    const struct lt_box box = lt_grid_box(&conv->direct.taps, chunk);
    const bool channels_first = lt_conv_has_channels_first(&step->src[0]);
    const int64_t tap_step = width * (channels_first ? box.count[2] : 1);
    for (int64_t first = 0; first < lanes; first += width) {
        _Alignas(LT_CACHE_LINE) float taps[LT_CONV_CHUNK_TAPS * LT_MOST_LANES];
        if (lanes - first < width) {
            memset(taps, 0, sizeof taps);
        }
        lt_conv_load_weights(&part, lane + first, lt_min(width, lanes - first), taps, width);
        float *out = panels + first / pitch * panel_stride + first % pitch;
        for (int64_t line = 0; line < LT_PAIR_PRODUCTS * box.count[1]; line++) {
            const int64_t p = line / box.count[1], count = conv->terms.counts[p];
            for (int64_t i = 0; i < count; i++) {
                const struct placed_term *placed = &conv->terms.of[p][i];
                const int64_t tap = line % box.count[1] * box.count[0] + placed->group +
                                    placed->term->tap * (int64_t)step->window.stride[0];
                LT_KERNELS(lt_pair_kernels)
                    ->transform_weights(&(struct lt_pair_weights){
                        .out = out + i * pitch,
                        .taps = taps + tap * tap_step,
                        .factors = placed->term->factors,
                        .count = box.count[2],
                        .out_pitch = count * pitch,
                        .tap_pitch = width * (channels_first ? 1 : box.count[0] * box.count[1]),
                        .tap_step = tap_step * step->window.stride[0],
                        .n_taps = placed->term->n_taps});
            }
            out += box.count[2] * count * pitch;
        }
    }
}

// For each row, how far its partner lies, or 0 where it has none.
static void list_partners(int32_t *partners, const struct lt_box *box, int32_t dilation) {
    const int64_t width = box->count[0];
    for (int64_t x = 0, place = 0; x < width; x++, place = place + 1 < 2 * dilation ? place + 1 : 0) {
        partners[x] = place >= dilation ? -dilation : x + dilation < width ? dilation : 0;
    }
    for (int64_t row = width; row < lt_volume(box->count); row += width) {
        memcpy(partners + row, partners, (size_t)width * sizeof *partners);
    }
}

static void list_depth(const struct in_pairs *conv, const struct lt_box *taps, int32_t *offsets) {
    const struct lt_window_layout *layout = &conv->direct.layout;
    for (int64_t line = 0; line < LT_PAIR_PRODUCTS * taps->count[1]; line++) {
        const int64_t p = line / taps->count[1], count = conv->terms.counts[p];
        for (int64_t i = 0; i < count; i++) {
            const struct placed_term *placed = &conv->terms.of[p][i];
            const int64_t offset = placed->term->copy * conv->copy_floats + placed->term->steps * conv->step +
                                   lt_window_tap(layout, placed->group, line % taps->count[1]);
            for (int64_t c = 0; c < taps->count[2]; c++) {
                offsets[c * count + i] = (int32_t)(offset + c * layout->channel_step);
            }
        }
        offsets += taps->count[2] * count;
    }
}

// From the offsets of the rows to their partners, past the direct method's tables.
static int64_t partners_offset(const struct in_pairs *conv) {
    return conv->direct.product.blocks.rows + lt_volume(conv->direct.taps.size);
}

// The depth in `tiles` stays that of the direct method.
static void find_scalars(const struct lt_product *product, int64_t row_block, int64_t chunk, void *staging,
                         struct lt_tiles *tiles) {
    const struct in_pairs *conv = (const struct in_pairs *)product;
    const int64_t last_depth = tiles->depth;
    lt_by_filters_stage(&conv->direct, row_block, chunk, staging, conv->terms.n_copies * conv->copy_floats, tiles);
    LT_KERNELS(lt_pair_kernels)->transform_window(staging, conv->copy_floats, conv->step, conv->terms.n_copies);
    int32_t *partners = (int32_t *)tiles->row_offsets + partners_offset(conv),
            *offsets = partners + product->blocks.rows;
    if (last_depth == 0) {
        const struct lt_box results = lt_grid_box(&conv->direct.results, row_block);
        list_partners(partners, &results, conv->direct.step->window.dilation[0]);
    }
    if (last_depth != tiles->depth) {
        const struct lt_box taps = lt_grid_box(&conv->direct.taps, chunk);
        list_depth(conv, &taps, offsets);
    }
    tiles->depth_offsets = offsets;
}

struct batch {
    int64_t count;
    int32_t offsets[BATCH_PAIRS], rows[BATCH_PAIRS][2];
};

static void multiply_batch(const struct in_pairs *conv, const struct lt_tiles *tiles, struct batch *batch) {
    const struct lt_gemm_kernels *gemm = LT_KERNELS(lt_gemm_kernels);
    const int64_t width = gemm->panel_width, lines = tiles->depth / conv->direct.taps.size[0];
    _Alignas(LT_CACHE_LINE) float products[LT_PAIR_PRODUCTS][BATCH_PAIRS * MAX_PANEL_WIDTH];
    struct lt_tiles part = {.rows = batch->count,
                            .scalars = tiles->scalars,
                            .row_offsets = batch->offsets,
                            .panel_pitch = width,
                            .out_stride = width,
                            .later = tiles->later};
    for (int64_t lane = 0; lane < tiles->lanes; lane += width) {
        part.lanes = lt_min(width, tiles->lanes - lane);
        part.panels = tiles->panels + lane / width * tiles->panel_stride;
        part.depth_offsets = tiles->depth_offsets;
        for (int p = 0; p < LT_PAIR_PRODUCTS; p++) {
            part.depth = lines * conv->terms.counts[p];
            part.out = products[p];
            gemm->multiply_gathered_scalars(&part);
            part.panels += part.depth * width;
            part.depth_offsets += part.depth;
        }
        const struct lt_pair_results results = {.products = products[0],
                                                .product_stride = LT_COUNT(products[0]),
                                                .pitch = width,
                                                .rows = batch->rows,
                                                .count = batch->count,
                                                .lanes = part.lanes,
                                                .addend = tiles->addend ? tiles->addend + lane : NULL,
                                                .out = tiles->out + lane,
                                                .addend_stride = tiles->addend_stride,
                                                .out_stride = tiles->out_stride};
        if (!LT_KERNELS(lt_pair_kernels)->transform_results(&results)) {
            atomic_store(conv->met_non_finite, true);
        }
    }
}

// A row keeps its side of its pair even where the other lies outside `tiles`, so its bits do not depend on the cuts.
static void multiply(const struct lt_product *product, const struct lt_tiles *tiles) {
    const struct in_pairs *conv = (const struct in_pairs *)product;
    const int32_t *partners = tiles->row_offsets + partners_offset(conv);
    struct batch batch;
    batch.count = 0;
    for (int32_t row = 0; row < tiles->rows; row++) {
        const int32_t other = row + partners[row];
        if (other >= row || other < 0) {
            batch.offsets[batch.count] = tiles->row_offsets[row] - (other < 0 ? (int32_t)conv->step : 0);
            batch.rows[batch.count][0] = other < 0 ? -1 : row;
            batch.rows[batch.count++][1] = other < 0 ? row : other > row && other < tiles->rows ? other : -1;
        }
        if (batch.count == BATCH_PAIRS || (batch.count > 0 && row == tiles->rows - 1)) {
            multiply_batch(conv, tiles, &batch);
            batch.count = 0;
        }
    }
}

// For each result, in all the copies and chunks.
static int64_t window_floats(const struct lt_step *step, const struct terms *terms) {
    const int64_t *size = step->src[0].ne;
    return size[2] * step->window.stride[0] * lt_min(size[1], step->window.stride[1]) * terms->n_copies;
}

double lt_conv_in_pairs_cost(const struct lt_step *step) {
    const int64_t *size = step->src[0].ne, *ne = step->dst.ne;
    const int64_t stride = step->window.stride[0], dilation = step->window.dilation[0];
    if (!lt_conv_may_transform(step) || size[0] <= stride || size[0] > MAX_WIDTH ||
        lt_conv_lies_by_taps(&step->src[0]) || size[0] * size[1] > LT_CONV_CHUNK_TAPS || lt_min(stride, dilation) > 1 ||
        lt_max(stride, dilation) > MAX_SPACING) {
        return INFINITY;
    }
    struct terms terms;
    list_terms(step, &terms);
    const double width = (double)LT_KERNELS(lt_gemm_kernels)->vector_width;
    const double vectors = ceil((double)ne[2] / width), lines = (double)(size[1] * size[2]);
    const int64_t pairs = ne[0] / (2 * dilation) * dilation + lt_min(ne[0] % (2 * dilation), dilation);
    const double saved =
        vectors * lines * ((double)size[0] - SHORT_SUM_PENALTY * (double)(terms.total * pairs) / (double)ne[0]) / 2;
    const double chunks = (double)lt_conv_chunks(&step->src[0]).count[2];
    const double copied = (double)window_floats(step, &terms);
    return lt_conv_by_filters_cost(step) + lines * (double)terms.total * vectors * 10 +
           (double)(ne[0] * ne[1] * ne[3]) * (vectors * chunks * 6 + 2 * copied / width - saved);
}

bool lt_conv_in_pairs(struct lt_cpu *cpu, const struct lt_step *step, bool *finite) {
    atomic_bool met_non_finite = false;
    struct in_pairs conv;
    struct lt_product *product = &conv.direct.product;
    const int64_t dilation = step->window.dilation[0], tile = 2 * dilation * LT_TILE_ROWS;
    list_terms(step, &conv.terms);
    const int64_t floats = window_floats(step, &conv.terms) / lt_conv_chunks(&step->src[0]).count[2];
    lt_by_filters_init(&conv.direct, cpu, step, LT_WINDOW_UNBROKEN,
                       lt_clamp(WINDOW_FLOATS / floats, MIN_ROWS, MAX_ROWS), tile);
    conv.met_non_finite = &met_non_finite;
    conv.step = conv.direct.layout.result_step[0] * dilation;
    // A row without a partner still reads a step further.
    conv.copy_floats = lt_odd_lines(conv.direct.layout.floats + conv.step);
    product->chunk_depth = product->chunk_depth / step->src[0].ne[0] * conv.terms.total;
    product->strip_rows = lt_round_up(product->strip_rows, tile);
    product->staging_bytes = sizeof(float) * (size_t)(conv.terms.n_copies * conv.copy_floats + partners_offset(&conv) +
                                                      product->blocks.rows + product->chunk_depth);
    product->multiply_in_parts = multiply;
    product->pack = pack;
    product->find_scalars = find_scalars;
    const bool ran = lt_product_run(cpu, product);
    *finite = !atomic_load(&met_non_finite);
    return ran;
}
