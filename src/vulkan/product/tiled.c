// Dispatches the tiles of a product, and the sum of its splits.
#include <stdlib.h>

#include "vulkan/product/divisor.h"
#include "vulkan/product/product.h"
#include "vulkan/steps.h"

#define BAND_ROWS 1024

// As shaders/tile.glsl reads them.
struct tile_params {
    char *filters, *image, *filter_scales, *image_scales, *partials;
    struct lt_vk_divisor outputs[2], taps[2], extent[2], filter_sharing[2];
    struct lt_vk_divisor band_tiles, quads_per_line, columns_per_scale;
    int32_t pitch[3], tap_bytes[3], turn_bytes[2];
    int32_t rows, columns, lines, filter_rows, filter_sets, filter_bytes;
    int32_t steps, steps_per_split, splits, band_shift;
};

// Gives `ending` the step's result and program in an order of tile.glsl. Returns whether that is ALONG_ROWS.
static bool orient(const struct lt_step *step, int64_t columns, struct lt_step *ending) {
    *ending = (struct lt_step){.dst = step->dst, .program = step->program};
    struct lt_view *views[1 + LT_MAX_STAGES] = {&ending->dst};
    int count = 1;
    for (int i = 0; i < ending->program.n_stages; i++) {
        if (ending->program.stages[i].operand.data) {
            views[count++] = &ending->program.stages[i].operand;
        }
    }
    bool flat = true; // whether x and y can be one axis
    for (int i = 0; i < count; i++) {
        *views[i] = step->kind == LT_STEP_MATMUL ? lt_view_permute(*views[i], 1, 2, 0, 3) : *views[i];
        flat = flat && (views[i]->ne[1] == 1 || views[i]->nb[1] == views[i]->ne[0] * views[i]->nb[0]);
    }
    for (int i = 0; i < count && flat; i++) {
        views[i]->ne[0] *= views[i]->ne[1];
        views[i]->ne[1] = 1;
    }
    const struct lt_view *dst = &ending->dst;
    const bool along_rows = dst->ne[0] % 4 != 0 || columns % 4 != 0 || llabs(dst->nb[2]) < llabs(dst->nb[0]);
    for (int i = 0; i < count && along_rows; i++) {
        *views[i] = lt_view_permute(*views[i], 2, 0, 1, 3);
    }
    return along_rows;
}

static void locate_operands(const struct lt_vk_product *product, struct tile_params *params) {
    const struct lt_vk_operand *filters = &product->filters;
    int32_t walked = 0;
    params->tap_bytes[2] = (int32_t)(lt_vk_packed_rows(&product->image) * LT_VK_SLAB_BYTES);
    for (int axis = 0; axis < 2; axis++) {
        params->outputs[axis] = lt_vk_divisor(product->outputs[axis]);
        params->taps[axis] = lt_vk_divisor(filters->taps[axis]);
        params->filter_sharing[axis] = lt_vk_divisor(product->filter_sharing[axis]);
        params->pitch[axis] = (int32_t)product->pitch[axis];
        params->tap_bytes[axis] = (int32_t)(product->tap_pitch[axis] * LT_VK_SLAB_BYTES);
    }
    for (int axis = 0; axis < 2; axis++) {
        walked += (int32_t)(filters->taps[axis] - 1) * params->tap_bytes[axis];
        params->turn_bytes[axis] = params->tap_bytes[axis + 1] - walked;
    }
    params->pitch[2] = (int32_t)(product->image.extent[0] * product->image.extent[1]);
    params->columns_per_scale = lt_vk_divisor(product->outputs[0] * product->outputs[1]);
    params->filter_rows = (int32_t)filters->extent[0];
    params->filter_sets = (int32_t)filters->extent[1];
    params->filter_bytes = (int32_t)(lt_vk_packed_rows(filters) * LT_VK_SLAB_BYTES);
}

// Returns the number of tiles, of which a last band that is not full has some empty.
static int64_t lay_out_grid(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                            struct tile_params *params) {
    const int64_t row_tiles = lt_div_up(product->rows, tiling->rows);
    const int64_t column_tiles = lt_div_up(product->columns, tiling->columns);
    int64_t band = 1;
    while (band * tiling->rows < BAND_ROWS && band < row_tiles) {
        band *= 2;
        params->band_shift++;
    }
    params->band_tiles = lt_vk_divisor(band * column_tiles);
    params->rows = (int32_t)product->rows;
    params->columns = (int32_t)product->columns;
    params->steps = (int32_t)product->steps;
    params->steps_per_split = (int32_t)lt_div_up(product->steps, tiling->splits);
    params->splits = (int32_t)lt_div_up(product->steps, params->steps_per_split);
    return lt_round_up(row_tiles, band) * column_tiles;
}

static void locate_results(const struct lt_view *dst, bool along_rows, struct tile_params *params) {
    params->extent[0] = lt_vk_divisor(dst->ne[along_rows]);
    params->extent[1] = lt_vk_divisor(dst->ne[along_rows + 1]);
    params->quads_per_line = lt_vk_divisor(lt_div_up(along_rows ? params->rows : params->columns, 4));
    params->lines = along_rows ? params->columns : params->rows;
}

static void sum_splits(struct lt_vk_recorder *recorder, const struct lt_step *ending,
                       const struct lt_vk_dispatch *tiles, int64_t quads) {
    static struct lt_kernel kernel = {.name = "vulkan.sum_splits"};
    const int64_t splits = tiles->groups[1];
    const uint32_t lanes = splits > 64 ? 16 : splits > 16 ? 4 : 1;
    const struct lt_vk_dispatch dispatch = {.shader = "sum_splits",
                                            .kernel = &kernel,
                                            .constants = {[1] = tiles->constants[1], [4] = lanes},
                                            .groups = {lt_div_up(quads * lanes, LT_VK_GROUP), 1, tiles->groups[2]},
                                            .params = tiles->params,
                                            .params_size = tiles->params_size,
                                            .reads = {tiles->writes[0]}};
    lt_vk_dispatch_step(recorder, ending, &dispatch);
}

void lt_vk_tiled_product(struct lt_vk_recorder *recorder, const struct lt_step *step,
                         const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                         struct lt_kernel *kernel) {
    const struct lt_vk_packed filters = lt_vk_pack(recorder, &product->filters, product->format);
    const struct lt_vk_packed image = lt_vk_pack(recorder, &product->image, product->format);
    struct tile_params params = {
        .filters = filters.data, .filter_scales = filters.scales, .image = image.data, .image_scales = image.scales};
    struct lt_step ending;
    const bool along_rows = orient(step, product->columns, &ending);
    const int64_t tiles = lay_out_grid(product, tiling, &params);
    locate_operands(product, &params);
    locate_results(&ending.dst, along_rows, &params);
    const bool short_epilogue =
        params.splits > 1 || (lt_vk_all_whole_quads(&ending) && ending.program.n_stages <= 3 && !getenv("X_ROLL"));
    const double terms = (double)(product->steps * lt_vk_slab_channels(product->format));
    struct lt_vk_dispatch dispatch = {.shader = tiling->shader,
                                      .kernel = kernel,
                                      .constants = {tiling->group_size, along_rows, params.splits > 1,
                                                    product->image.scaled_by_item, [14] = short_epilogue},
                                      .groups = {tiles, params.splits, product->batches},
                                      .params = &params,
                                      .params_size = sizeof params,
                                      .reads = {filters.range, image.range},
                                      .flops = 2 * terms * (double)lt_view_count(&step->dst)};
    memcpy(&dispatch.constants[4], tiling->constants, sizeof tiling->constants);
    memcpy(dispatch.shape, step->dst.ne, sizeof dispatch.shape);
    if (params.splits == 1) {
        lt_vk_dispatch_step(recorder, &ending, &dispatch);
        return;
    }
    const int64_t quads = (int64_t)params.quads_per_line.value * params.lines;
    const size_t bytes = (size_t)(quads * params.splits * product->batches) * 4 * sizeof(float);
    params.partials = lt_vk_scratch(recorder, bytes);
    dispatch.writes[0] = lt_vk_range(params.partials, bytes);
    lt_vk_dispatch_step(recorder, &(struct lt_step){0}, &dispatch);
    sum_splits(recorder, &ending, &dispatch, quads);
}
