// Products of many columns or batch items with so few rows and terms that a tile would be mostly padding.
#include "vulkan/product/divisor.h"
#include "vulkan/product/product.h"
#include "vulkan/steps.h"

enum { MOST_ROWS = 16, MOST_TERMS = 32, FEWEST_COLUMNS = 1024, BLOCK = 4 };

bool lt_vk_small_product(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.small"};
    const int64_t *ne = step->dst.ne;
    const int64_t length = step->src[0].ne[0];
    if (ne[0] > MOST_ROWS || length > MOST_TERMS || ne[1] * ne[2] * ne[3] < FEWEST_COLUMNS ||
        !lt_is_float_type(step->src[0].type)) {
        return false;
    }
    const bool whole = lt_vk_has_quads(&step->src[0]) && lt_vk_has_quads(&step->src[1]) && length % 4 == 0;
    // More columns reuse the rows, but spread the loads of single elements over more lines of the cache.
    const int64_t columns = lt_even_block(ne[1], whole ? 2 * BLOCK : ne[0] * length <= 16 ? 1 : BLOCK, 1);
    const struct lt_vk_divisor sharing[] = {lt_vk_divisor(ne[2] / step->src[0].ne[2]),
                                            lt_vk_divisor(ne[3] / step->src[0].ne[3])};
    const struct lt_vk_dispatch dispatch = {.shader = "small",
                                            .kernel = &kernel,
                                            .constants = {0, (uint32_t)lt_min(ne[0], BLOCK), (uint32_t)columns, whole},
                                            .grid = {lt_div_up(ne[0], BLOCK), lt_div_up(ne[1], columns), ne[2], ne[3]},
                                            .params = sharing,
                                            .params_size = sizeof sharing};
    lt_vk_dispatch_step(recorder, step, &dispatch);
    return true;
}
