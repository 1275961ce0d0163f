// MATMUL and CONV steps: picks the kernel. Tiles take what none of the others does.
#include "vulkan/product/product.h"
#include "vulkan/quant.h"
#include "vulkan/steps.h"

enum {
    // With less to move, latency is all that counts, and the thin and the tiled kernels wait less.
    FEWEST_ELEMENTS = 1 << 16,
    MOST_NARROW_TERMS = 1024,
    // The thin kernel reads at full speed with up to this many columns.
    FEW_COLUMNS = 5,
    // An item with no longer side, and sums at most twice as long, would leave most of a workgroup of theirs idle.
    SMALL_SIDE = 64,
    // The weights of a product with more columns, beyond which matrix units are faster.
    FEW_WEIGHTS = 600,
    // With more, the kernels that stage their operands store quads faster than the small one does.
    MOST_TERMS_OF_QUADS = 5,
};

static bool moves_many_floats(const struct lt_step *step) {
    return lt_is_float_type(step->src[0].type) &&
           lt_view_count(&step->dst) + lt_view_count(&step->src[0]) + lt_view_count(&step->src[1]) >= FEWEST_ELEMENTS;
}

static bool is_small(const struct lt_step *step) {
    const int64_t terms = step->src[0].ne[0];
    const bool suits_tiles = step->dst.ne[0] % 4 == 0 && step->dst.ne[1] > FEW_COLUMNS && terms > MOST_TERMS_OF_QUADS;
    return terms <= LT_VK_SMALL_TERMS && !suits_tiles;
}

static bool is_narrow(const struct lathe_vulkan_info *info, const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t terms = step->src[0].ne[0], narrow = lt_min(ne[0], ne[1]), wide = lt_max(ne[0], ne[1]);
    if (step->src[0].nb[0] != step->src[0].unit || step->src[1].nb[0] != step->src[1].unit ||
        terms > MOST_NARROW_TERMS || narrow > LT_VK_NARROW_SIDE) {
        return false;
    }
    if (terms < LT_VK_SMALL_TERMS || (wide <= SMALL_SIDE && terms <= 2 * SMALL_SIDE)) {
        return true;
    }
    if (narrow <= LT_VK_THIN_COLUMNS) {
        const bool fills_device = wide * ne[2] * ne[3] >= 16 * (int64_t)info->cores;
        return narrow > FEW_COLUMNS && fills_device && !(wide > SMALL_SIDE && lt_vk_suits_matrices(info, step));
    }
    return ne[0] * terms <= FEW_WEIGHTS;
}

void lt_vk_matmul(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    if (moves_many_floats(step) && is_small(step)) {
        lt_vk_small_product(recorder, step);
    } else if (moves_many_floats(step) && is_narrow(lt_vk_info(recorder), step)) {
        lt_vk_narrow_product(recorder, step);
    } else if (!lt_vk_quant_thin_product(recorder, step) && !lt_vk_thin_product(recorder, step)) {
        lt_vk_product_in_pieces(recorder, step);
    }
}

void lt_vk_conv(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    if (!lt_vk_small_conv(recorder, step)) {
        lt_vk_product_in_pieces(recorder, step);
    }
}
