// Products with a narrow side and short sums, of many items or with a long other side. Memory bounds them.
#include "vulkan/grid.h"
#include "vulkan/product/divisor.h"
#include "vulkan/product/product.h"
#include "vulkan/steps.h"

enum {
    BLOCK = 4,
    MOST_QUADS = 16,        // of a line that are staged at a time
    WORKSPACE_QUADS = 1024, // what every device has
};

// As shaders/narrow.comp reads them.
struct narrow_params {
    struct lt_vk_divisor sharing[2], lines[2], blocks[2], quads;
    int32_t items;
};

struct narrow_tile {
    int64_t lines[2], items, quads; // of a workgroup
    int64_t block[2];               // of an invocation
};

static int64_t blocks_along(const struct narrow_tile *tile, int axis) {
    return lt_div_up(tile->lines[axis], tile->block[axis]);
}

static struct narrow_tile choose_tile(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int narrow = ne[1] < ne[0], wide = 1 - narrow;
    struct narrow_tile tile = {.quads = lt_even_block(lt_div_up(step->src[0].ne[0], 4), MOST_QUADS, 1),
                               .block = {BLOCK, BLOCK}};
    // A block that overhangs the last line reads up to three more.
    const int64_t room = WORKSPACE_QUADS / (tile.quads | 1) - (BLOCK - 1);
    tile.lines[narrow] = ne[narrow];
    const int64_t most = lt_min(room - tile.lines[narrow], LT_VK_GROUP / blocks_along(&tile, narrow) * BLOCK);
    tile.lines[wide] = ne[wide] <= most ? ne[wide] : lt_even_block(ne[wide], most, BLOCK);
    const int64_t per_item = blocks_along(&tile, 0) * blocks_along(&tile, 1);
    tile.items = lt_min(lt_min(ne[2], room / (tile.lines[0] + tile.lines[1])), LT_VK_GROUP / per_item);
    // Smaller blocks, for as long as there are invocations to take them.
    for (int turn = 0; turn < 4; turn++) {
        struct narrow_tile finer = tile;
        finer.block[turn % 2 ? wide : narrow] /= 2;
        const bool fits = blocks_along(&finer, 0) * blocks_along(&finer, 1) * tile.items <= LT_VK_GROUP;
        tile = fits ? finer : tile;
    }
    return tile;
}

static uint32_t count_loads(const struct narrow_tile *tile, int side) {
    return (uint32_t)lt_div_up(tile->items * tile->lines[side] * tile->quads, LT_VK_GROUP);
}

void lt_vk_narrow_product(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.narrow"};
    const int64_t *ne = step->dst.ne;
    const struct narrow_tile tile = choose_tile(step);
    struct narrow_params params = {.quads = lt_vk_divisor(tile.quads), .items = (int32_t)tile.items};
    for (int axis = 0; axis < 2; axis++) {
        params.sharing[axis] = lt_vk_divisor(ne[2 + axis] / step->src[0].ne[2 + axis]);
        params.lines[axis] = lt_vk_divisor(tile.lines[axis]);
        params.blocks[axis] = lt_vk_divisor(blocks_along(&tile, axis));
    }
    const bool quads = lt_vk_all_whole_quads(&(struct lt_step){.dst = step->dst, .program = step->program});
    struct lt_vk_dispatch dispatch = {
        .shader = "narrow",
        .kernel = &kernel,
        .constants = {0, (uint32_t)tile.block[0], (uint32_t)tile.block[1], lt_vk_has_whole_quads(&step->src[0]),
                      lt_vk_has_whole_quads(&step->src[1]), quads, WORKSPACE_QUADS, count_loads(&tile, 0),
                      count_loads(&tile, 1), 4 * tile.quads < step->src[0].ne[0]},
        .grid = {lt_div_up(ne[0], tile.lines[0]), lt_div_up(ne[1], tile.lines[1]), lt_div_up(ne[2], tile.items), ne[3]},
        .params = &params,
        .params_size = sizeof params,
        .flops = 8.0 * (double)step->src[0].ne[0] * (double)lt_view_count(&step->dst)};
    dispatch.groups[0] = lt_vk_positions(dispatch.grid);
    lt_vk_dispatch_step(recorder, step, &dispatch);
}
