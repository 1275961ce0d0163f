// Dispatches the tiles of a product, and the sum of its splits.
#include <stdlib.h>

#include "vulkan/product/product.h"

// As shaders/tile.glsl reads them.
struct tile_params {
    char *filters, *image, *filter_scales, *image_scales, *partials;
    int32_t pitch[3], tap_bytes[3];
    int32_t outputs[2], taps[2], filter_sharing[2];
    int32_t rows, columns, filter_rows, filter_sets, filter_bytes;
    int32_t steps, steps_per_split, splits, row_tiles, column_tiles, band;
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

static struct tile_params locate(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling) {
    const struct lt_vk_operand *filters = &product->filters;
    const int64_t steps_per_split = lt_div_up(product->steps, tiling->splits);
    return (struct tile_params){
        .pitch = {(int32_t)product->pitch[0], (int32_t)product->pitch[1],
                  (int32_t)(product->image.extent[0] * product->image.extent[1])},
        .tap_bytes = {(int32_t)(product->tap_pitch[0] * LT_VK_SLAB_BYTES),
                      (int32_t)(product->tap_pitch[1] * LT_VK_SLAB_BYTES),
                      (int32_t)(lt_vk_packed_rows(&product->image) * LT_VK_SLAB_BYTES)},
        .outputs = {(int32_t)product->outputs[0], (int32_t)product->outputs[1]},
        .taps = {(int32_t)filters->taps[0], (int32_t)filters->taps[1]},
        .filter_sharing = {(int32_t)product->filter_sharing[0], (int32_t)product->filter_sharing[1]},
        .rows = (int32_t)product->rows,
        .columns = (int32_t)product->columns,
        .filter_rows = (int32_t)filters->extent[0],
        .filter_sets = (int32_t)filters->extent[1],
        .filter_bytes = (int32_t)(lt_vk_packed_rows(filters) * LT_VK_SLAB_BYTES),
        .steps = (int32_t)product->steps,
        .steps_per_split = (int32_t)steps_per_split,
        .splits = (int32_t)lt_div_up(product->steps, steps_per_split),
        .row_tiles = (int32_t)lt_div_up(product->rows, tiling->rows),
        .column_tiles = (int32_t)lt_div_up(product->columns, tiling->columns),
        .band = (int32_t)lt_div_up(1024, tiling->rows)};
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
    struct tile_params params = locate(product, tiling);
    params.filters = filters.data;
    params.filter_scales = filters.scales;
    params.image = image.data;
    params.image_scales = image.scales;

    struct lt_step ending;
    const bool along_rows = orient(step, product->columns, &ending);
    const double terms = (double)(product->steps * lt_vk_slab_channels(product->format));
    struct lt_vk_dispatch dispatch = {
        .shader = tiling->shader,
        .kernel = kernel,
        .constants = {tiling->group_size, along_rows, params.splits > 1, params.taps[0] * params.taps[1] > 1},
        .groups = {(int64_t)params.row_tiles * params.column_tiles, params.splits, product->batches},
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
    const int64_t quads =
        along_rows ? lt_div_up(product->rows, 4) * product->columns : product->columns / 4 * product->rows;
    const size_t bytes = (size_t)(quads * params.splits * product->batches) * 4 * sizeof(float);
    params.partials = lt_vk_scratch(recorder, bytes);
    dispatch.writes[0] = lt_vk_range(params.partials, bytes);
    lt_vk_dispatch_step(recorder, &(struct lt_step){0}, &dispatch);
    sum_splits(recorder, &ending, &dispatch, quads);
}
