// Works out what a tile needs of the device for a product: its grid, its patch and its shared memory.
#include "vulkan/product/product.h"

// Where all terms are equal, their rounding errors add up. These keep that within the promised accuracy: the steps
// that are summed in one run, and those that are summed to a total. Longer sums are split.
#define MOST_STEPS_IN_A_RUN 12
#define MOST_STEPS 256
#define QUAD_BYTES 16
// Workspaces come in few sizes, since each compiles a pipeline.
#define WORKSPACE_UNIT 512
#define STAGED_COLUMN_BYTES 80

bool lt_vk_uses_matrices(const struct lathe_vulkan_info *info) {
    const struct lathe_matrix_shape *shape = &info->matrix_shapes[0];
    return info->cooperative_matrix && 16 % shape->m == 0 && 16 % shape->n == 0 && 16 % shape->k == 0 &&
           shape->m >= 8 && shape->n >= 8 && shape->k >= 8;
}

// Splits and chunks are multiples of this many steps.
static int64_t chunk_unit(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling) {
    if (!tiling->patch) {
        return 1;
    }
    return lt_vk_patch_is_folded(product) ? product->steps : lt_vk_taps(product);
}

// Makes the tile the rectangle that leaves the least to read and to multiply.
static void choose_rectangle(const struct lt_vk_product *product, struct lt_vk_tiling *tiling) {
    int64_t least = INT64_MAX;
    for (int shift = 2; 1 << shift <= tiling->columns; shift++) {
        const int64_t sides[2] = {1 << shift, tiling->columns >> shift};
        int64_t tiles[2];
        int64_t reach[2];
        for (int axis = 0; axis < 2; axis++) {
            tiles[axis] = lt_div_up(product->outputs[axis], sides[axis]);
            reach[axis] = (sides[axis] - 1) * product->pitch[axis] +
                          (product->filters.taps[axis] - 1) * product->tap_pitch[axis] + 1;
            reach[axis] = lt_min(reach[axis], 1 << 16);
        }
        // Each line starts and ends within a sector of memory.
        const int64_t work = tiles[0] * tiles[1] * ((reach[0] + 6) * reach[1] + 4 * tiling->columns);
        if (work < least) {
            least = work;
            tiling->width_shift = shift;
            memcpy(tiling->patch_tiles, tiles, sizeof tiles);
            tiling->patch_width = reach[0];
            tiling->patch_rows = reach[0] * reach[1];
        }
    }
    tiling->column_tiles = tiling->patch_tiles[0] * tiling->patch_tiles[1] * product->image.view.ne[3];
    tiling->quads = tiling->quads && (product->along_rows || product->outputs[0] % 4 == 0);
}

// Shortens the chunks to what fits in `room`.
static void fit_patch(const struct lt_vk_product *product, int64_t room, struct lt_vk_tiling *tiling) {
    tiling->patch_rows = lt_min(tiling->columns, product->columns);
    if (lt_vk_taps(product) > 1) {
        choose_rectangle(product, tiling);
    }
    // Eight lanes read two rows of four quarters, which this puts in different banks.
    tiling->plane = lt_round_up(tiling->patch_rows - 2, 8) + 2;
    const int64_t most = lt_min(tiling->longest_chunk, product->steps) / lt_vk_taps(product);
    const int64_t slabs = lt_min(room / (4 * tiling->plane), most);
    tiling->longest_chunk = slabs * lt_vk_taps(product);
    tiling->workspace = slabs * 4 * tiling->plane;
}

static bool fit_matrices(const struct lt_vk_machine *machine, const struct lt_vk_product *product,
                         struct lt_vk_tiling *tiling) {
    const struct lt_vk_tile *tile = &tiling->tile;
    const int64_t scale_bytes = 8 * (tiling->patch && lt_vk_taps(product) == 1 ? tiling->columns : 4);
    const int64_t staged_bytes =
        machine->direct ? 0 : tiling->columns * tile->spread[0] * tile->parts * STAGED_COLUMN_BYTES;
    const int64_t room = ((int64_t)machine->info->shared_memory - scale_bytes - staged_bytes) / QUAD_BYTES;
    if (tiling->patch) {
        fit_patch(product, room, tiling);
    }
    if (!machine->direct || !tiling->quads || tile->parts > 1) {
        const int64_t lines = product->along_rows ? tiling->columns : tiling->rows;
        tiling->workspace = lt_max(tiling->workspace, tiling->rows * tiling->columns / 4 + lines);
    }
    const bool fits = tiling->workspace <= room && tiling->longest_chunk >= chunk_unit(product, tiling);
    tiling->workspace = lt_clamp(lt_round_up(tiling->workspace, WORKSPACE_UNIT), 1, lt_max(room, 1));
    return fits;
}

bool lt_vk_fit_tile(const struct lt_vk_machine *machine, const struct lt_vk_product *product,
                    const struct lt_vk_tile *tile, bool patch, struct lt_vk_tiling *tiling) {
    const bool plain = product->format == LT_VK_FORMAT_F32;
    const int64_t unit = plain ? 4 : 16;
    *tiling = (struct lt_vk_tiling){.tile = *tile,
                                    .group_size = tile->spread[0] * tile->spread[1] * tile->parts *
                                                  (plain ? 1 : machine->info->subgroup_size),
                                    .rows = unit * tile->own[0] * tile->spread[0],
                                    .columns = unit * tile->own[1] * tile->spread[1],
                                    .longest_chunk = (int64_t)MOST_STEPS * tile->parts,
                                    .quads = product->quads,
                                    .patch = patch};
    tiling->column_tiles = lt_div_up(product->columns, tiling->columns);
    if (tiling->group_size > machine->info->max_invocations || (patch && (plain || !product->patch)) ||
        (patch && lt_vk_taps(product) > 1 && (tiling->columns & (tiling->columns - 1)) != 0)) {
        return false;
    }
    return plain ? (tiling->rows + tiling->columns) * LT_VK_SLAB_BYTES <= machine->info->shared_memory
                 : fit_matrices(machine, product, tiling);
}

// As many equal pieces as pieces of `longest` would be, in whole units.
static int64_t even_piece(int64_t length, int64_t longest, int64_t unit) {
    return lt_round_up(lt_div_up(length, lt_div_up(length, lt_max(1, longest / unit) * unit)), unit);
}

void lt_vk_split_sums(const struct lt_vk_product *product, int64_t splits, struct lt_vk_tiling *tiling) {
    const int64_t unit = chunk_unit(product, tiling);
    const int64_t wanted = lt_round_up(lt_div_up(product->steps, splits), unit);
    tiling->steps_per_split =
        even_piece(product->steps, lt_min(wanted, (int64_t)MOST_STEPS * tiling->tile.parts), unit);
    tiling->splits = lt_div_up(product->steps, tiling->steps_per_split);
    tiling->steps_per_chunk = even_piece(tiling->steps_per_split, tiling->longest_chunk, unit);
    const int64_t own_steps = lt_div_up(tiling->steps_per_split, tiling->tile.parts);
    tiling->totals = product->format != LT_VK_FORMAT_HALF && own_steps > MOST_STEPS_IN_A_RUN;
}
