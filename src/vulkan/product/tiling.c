// Chooses a product's kernel, tile and splits from its shape and the device.
#include <stdio.h>
#include <stdlib.h>

#include "vulkan/product/product.h"

// Longer sums are split for the sake of their accuracy.
#define MOST_STEPS 1024
#define STEPS_PER_TOTAL 16

bool lt_vk_uses_matrices(const struct lathe_vulkan_info *info) {
    const struct lathe_matrix_shape *shape = &info->matrix_shapes[0];
    return info->cooperative_matrix && 16 % shape->m == 0 && 16 % shape->n == 0 && 16 % shape->k == 0 &&
           shape->n >= 8 && shape->k >= 8;
}

static int64_t count_groups(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling) {
    return lt_div_up(product->rows, tiling->rows) * lt_div_up(product->columns, tiling->columns) * product->batches;
}

static void choose_splits(const struct lt_vk_product *product, struct lt_vk_tiling *tiling, int64_t wanted) {
    const int64_t splits = lt_min(wanted / count_groups(product, tiling), product->steps / 8);
    tiling->splits = lt_max(splits, lt_div_up(product->steps, MOST_STEPS));
}

static int over[8];
static bool override(const char *name) {
    const char *text = getenv(name);
    return text && sscanf(text, "%d,%d,%d,%d,%d,%d", over, over + 1, over + 2, over + 3, over + 4, over + 5) == 6;
}

static struct lt_vk_tiling plain_tiling(const struct lathe_vulkan_info *info, const struct lt_vk_product *product) {
    uint32_t t[5] = {2, 2, product->rows > 64 && info->max_invocations >= 256 ? 16 : 8, 16, 1};
    const bool forced = override("X_PLAIN");
    for (int i = 0; i < 5 && forced; i++)
        t[i] = over[i];
    struct lt_vk_tiling tiling = {.shader = "tile_plain",
                                  .group_size = t[2] * t[3],
                                  .constants = {t[0], t[1], t[2], t[3], t[4]},
                                  .rows = 4L * t[0] * t[2],
                                  .columns = 4L * t[1] * t[3]};
    choose_splits(product, &tiling, info->cores * 512 / tiling.group_size);
    if (forced && over[5])
        tiling.splits = over[5];
    return tiling;
}

static struct lt_vk_tiling matrix_tiling(const struct lt_vk_recorder *recorder, const struct lt_vk_product *product) {
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const bool direct = lt_vk_has_direct_fragments(recorder);
    uint32_t t[5] = {product->rows > 32 ? 4 : 2, product->columns > 16 ? 2 : 1, product->rows > 64 ? 2 : 1, 4, 1};
    if (!direct) {
        t[0] = info->subgroup_size >= 32 ? t[0] : 2;
        t[1] = info->subgroup_size >= 16 ? t[1] : 1;
        t[3] = 2;
        while (t[2] * t[3] * (t[0] + t[1]) * 16 * 80 > info->shared_memory ||
               t[2] * t[3] * info->subgroup_size > info->max_invocations) {
            t[t[2] > 1 ? 2 : 3] /= 2;
        }
    }
    while (t[2] * t[3] * info->subgroup_size > info->max_invocations)
        t[3] /= 2;
    const bool forced = override("X_TILE");
    for (int i = 0; i < 5 && forced; i++)
        t[i] = over[i];
    const bool split = product->format == LT_VK_FORMAT_SPLIT;
    const struct lathe_matrix_shape *shape = &info->matrix_shapes[0];
    struct lt_vk_tiling tiling = {.shader = direct ? "tile_direct_coopmat" : "tile_staged_coopmat",
                                  .group_size = t[2] * t[3] * info->subgroup_size,
                                  .constants = {t[0], t[1], t[2], t[3], split, 0, direct ? t[4] : info->subgroup_size,
                                                shape->m, shape->n, shape->k},
                                  .rows = 16L * t[0] * t[2],
                                  .columns = 16L * t[1] * t[3]};
    choose_splits(product, &tiling, info->cores * 8 / (t[2] * t[3]));
    if (forced && over[5])
        tiling.splits = over[5];
    tiling.constants[5] =
        split && lt_div_up(product->steps, tiling.splits) > 40 && !getenv("X_NOTOTAL") ? STEPS_PER_TOTAL : 0;
    return tiling;
}

struct lt_vk_tiling lt_vk_choose_tiling(const struct lt_vk_recorder *recorder, const struct lt_vk_product *product) {
    return product->format == LT_VK_FORMAT_F32 ? plain_tiling(lt_vk_info(recorder), product)
                                               : matrix_tiling(recorder, product);
}
