// Dispatches the tiles of a product, and the sum of its splits.
#include "vulkan/product/divisor.h"
#include "vulkan/product/product.h"
#include "vulkan/steps.h"

#define BAND_ROWS 1024

// As shaders/tile.glsl reads them.
struct tile_params {
    char *filters, *image, *filter_roots, *image_roots, *partials;
    struct lt_vk_divisor outputs[2], taps[2], extent[2], filter_sharing[2], band_tiles, line_length, columns_per_item;
    int32_t pitch[3];        // rows of the image from one x, y and item of the result to the next
    int32_t tap_offsets[3];  // from one tap across, tap down and slab to the next: in bytes, or in a patch's quarters
    int32_t turn_offsets[2]; // from the last tap across to the next down, and from the last of all to the next slab
    int32_t rows, columns, results, filter_rows, filter_sets, filter_bytes;
    int32_t steps, steps_per_split, steps_per_chunk, splits, band_shift;
    // The rest serve shaders/patch.glsl.
    struct lt_vk_divisor patch_tiles[2], patch_rows, patch_width, steps_per_slab;
    int32_t image_ne[GGML_MAX_DIMS], image_nb[GGML_MAX_DIMS], patch_pitch[2], plane, width_shift;
};

// For an image with lines of `width` rows, whose rows and slabs lie so far apart.
static void locate_taps(const struct lt_vk_product *product, int64_t width, int64_t row_offset, int64_t slab_offset,
                        struct tile_params *params) {
    int32_t walked = 0;
    params->tap_offsets[2] = (int32_t)slab_offset;
    for (int axis = 0; axis < 2; axis++) {
        params->taps[axis] = lt_vk_divisor(product->filters.taps[axis]);
        params->pitch[axis] = (int32_t)(product->pitch[axis] * (axis ? width : 1));
        params->tap_offsets[axis] = (int32_t)(product->tap_pitch[axis] * (axis ? width : 1) * row_offset);
    }
    for (int axis = 0; axis < 2; axis++) {
        walked += (int32_t)(product->filters.taps[axis] - 1) * params->tap_offsets[axis];
        params->turn_offsets[axis] = params->tap_offsets[axis + 1] - walked;
    }
}

static struct lt_range pack_filters(struct lt_vk_recorder *recorder, const struct lt_vk_product *product,
                                    struct tile_params *params) {
    const struct lt_vk_operand *filters = &product->filters;
    const struct lt_vk_packed packed = lt_vk_pack(recorder, filters, product->format);
    params->filters = packed.data;
    params->filter_roots = packed.roots;
    params->filter_rows = (int32_t)filters->extent[0];
    params->filter_sets = (int32_t)filters->extent[1];
    params->filter_bytes = (int32_t)(lt_vk_packed_rows(filters) * LT_VK_SLAB_BYTES);
    for (int axis = 0; axis < 2; axis++) {
        params->filter_sharing[axis] = lt_vk_divisor(product->filter_sharing[axis]);
    }
    return packed.range;
}

static struct lt_range pack_image(struct lt_vk_recorder *recorder, const struct lt_vk_product *product,
                                  struct tile_params *params) {
    const struct lt_vk_operand *image = &product->image;
    const struct lt_vk_packed packed = lt_vk_pack(recorder, image, product->format);
    params->image = packed.data;
    params->image_roots = packed.roots;
    params->pitch[2] = (int32_t)(image->extent[0] * image->extent[1]);
    params->columns_per_item = lt_vk_divisor(product->outputs[0] * product->outputs[1]);
    locate_taps(product, image->extent[0], LT_VK_SLAB_BYTES, lt_vk_packed_rows(image) * LT_VK_SLAB_BYTES, params);
    return packed.range;
}

static struct lt_range locate_patches(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                                      struct tile_params *params) {
    const struct lt_vk_operand *image = &product->image;
    params->image = image->view.data;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        params->image_ne[axis] = (int32_t)image->view.ne[axis];
        params->image_nb[axis] = image->view.ne[axis] > 1 ? (int32_t)image->view.nb[axis] : 0;
    }
    for (int axis = 0; axis < 2; axis++) {
        params->patch_tiles[axis] = lt_vk_divisor(lt_max(1, tiling->patch_tiles[axis]));
        params->patch_pitch[axis] = (int32_t)product->pitch[axis];
    }
    params->patch_rows = lt_vk_divisor(tiling->patch_rows);
    params->patch_width = lt_vk_divisor(lt_max(1, tiling->patch_width));
    params->steps_per_slab = lt_vk_divisor(lt_vk_taps(product));
    params->plane = (int32_t)tiling->plane;
    params->width_shift = tiling->width_shift;
    locate_taps(product, tiling->patch_width, 1, 4 * tiling->plane, params);
    return lt_view_range(&image->view);
}

// Returns the number of tiles, of which a last band that is not full has some empty.
static int64_t lay_out_grid(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                            struct tile_params *params) {
    const int64_t row_tiles = lt_div_up(product->rows, tiling->rows);
    int64_t band = 1;
    while (band * tiling->rows < BAND_ROWS && band < row_tiles) {
        band *= 2;
        params->band_shift++;
    }
    params->band_tiles = lt_vk_divisor(band * tiling->column_tiles);
    params->steps = (int32_t)product->steps;
    params->steps_per_split = (int32_t)tiling->steps_per_split;
    params->steps_per_chunk = (int32_t)tiling->steps_per_chunk;
    params->splits = (int32_t)tiling->splits;
    return lt_round_up(row_tiles, band) * tiling->column_tiles;
}

static void locate_results(const struct lt_vk_product *product, struct tile_params *params) {
    for (int axis = 0; axis < 2; axis++) {
        params->outputs[axis] = lt_vk_divisor(product->outputs[axis]);
        params->extent[axis] = lt_vk_divisor(product->ending.dst.ne[product->along_rows + axis]);
    }
    params->rows = (int32_t)product->rows;
    params->columns = (int32_t)product->columns;
    params->results = (int32_t)lt_min(product->rows * product->columns, INT32_MAX);
    params->line_length = lt_vk_divisor(product->along_rows ? product->rows : product->columns);
}

// The constants of shaders/tile.glsl, of matrices.glsl and of the kernels themselves.
static void specialize(const struct lt_vk_recorder *recorder, const struct lt_vk_product *product,
                       const struct lt_vk_tiling *tiling, struct lt_vk_dispatch *dispatch) {
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const struct lt_vk_tile *tile = &tiling->tile;
    const bool partial = tiling->splits > 1;
    const uint32_t constants[] = {tiling->group_size,
                                  product->along_rows,
                                  partial,
                                  lt_vk_taps(product) > 1,
                                  tiling->quads,
                                  tiling->quads && (partial || product->ending.program.n_stages <= 3),
                                  tile->own[0],
                                  tile->own[1],
                                  tile->spread[0],
                                  tile->spread[1],
                                  tile->parts,
                                  tile->depth,
                                  tile->ahead,
                                  product->format == LT_VK_FORMAT_SPLIT,
                                  tiling->totals,
                                  tiling->patch ? product->patch : 0,
                                  (uint32_t)tiling->workspace,
                                  info->subgroup_size,
                                  info->matrix_shapes[0].m,
                                  info->matrix_shapes[0].n,
                                  info->matrix_shapes[0].k,
                                  product->ending.dst.ne[product->along_rows] == product->columns * product->batches,
                                  lt_vk_has_low_filters(product)};
    memcpy(dispatch->constants, constants, sizeof constants);
    dispatch->shader = product->format == LT_VK_FORMAT_F32    ? "tile_plain"
                       : lt_vk_has_direct_fragments(recorder) ? "tile_direct_coopmat"
                                                              : "tile_staged_coopmat";
}

static void sum_splits(struct lt_vk_recorder *recorder, const struct lt_vk_product *product,
                       const struct lt_vk_dispatch *tiles) {
    static struct lt_kernel kernel = {.name = "vulkan.sum_splits"};
    const int64_t splits = tiles->groups[1];
    const uint32_t lanes = splits > 64 ? 16 : splits > 16 ? 4 : 1;
    const int64_t places = product->rows * product->columns / (product->quads ? 4 : 1);
    const struct lt_vk_dispatch dispatch = {.shader = "sum_splits",
                                            .kernel = &kernel,
                                            .constants = {[1] = product->along_rows, [4] = product->quads, [6] = lanes},
                                            .groups = {lt_div_up(places * lanes, LT_VK_GROUP), 1, product->batches},
                                            .params = tiles->params,
                                            .params_size = tiles->params_size,
                                            .reads = {tiles->writes[0]}};
    lt_vk_dispatch_step(recorder, &product->ending, &dispatch);
}

void lt_vk_tiled_product(struct lt_vk_recorder *recorder, const struct lt_step *step,
                         const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                         struct lt_kernel *kernel) {
    struct tile_params params = {0};
    const double terms = (double)(product->steps * lt_vk_slab_channels(product->format));
    struct lt_vk_dispatch dispatch = {
        .kernel = kernel,
        .groups = {lay_out_grid(product, tiling, &params), tiling->splits, product->batches},
        .params = &params,
        .params_size = sizeof params,
        .flops = 2 * terms * (double)lt_view_count(&step->dst)};
    dispatch.reads[0] = pack_filters(recorder, product, &params);
    dispatch.reads[1] =
        tiling->patch ? locate_patches(product, tiling, &params) : pack_image(recorder, product, &params);
    locate_results(product, &params);
    specialize(recorder, product, tiling, &dispatch);
    memcpy(dispatch.shape, step->dst.ne, sizeof dispatch.shape);
    if (tiling->splits == 1) {
        lt_vk_dispatch_step(recorder, &product->ending, &dispatch);
        return;
    }
    const size_t bytes = (size_t)(lt_view_count(&step->dst) * tiling->splits) * sizeof(float);
    params.partials = lt_vk_scratch(recorder, bytes);
    dispatch.writes[0] = lt_vk_range(params.partials, bytes);
    lt_vk_dispatch_step(recorder, &(struct lt_step){.window = product->ending.window}, &dispatch);
    sum_splits(recorder, product, &dispatch);
}
