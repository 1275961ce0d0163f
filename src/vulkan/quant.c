#include "vulkan/quant.h"

#define MOST_THIN_COLUMNS 8
#define MOST_FEW_COLUMNS 16
// The elements of the sum that a subgroup of quant_few_coopmat takes at a time.
#define TURN 256

void lt_vk_decode(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.decode"};
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "decode", .kernel = &kernel, .grid = LT_VK_RUNS(step->dst.ne, 8)});
}

void lt_vk_quantize(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.quantize"};
    const int64_t block = ggml_blck_size(step->dst.type);
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "quantize", .kernel = &kernel, .grid = LT_VK_RUNS(step->dst.ne, block)});
}

static void multiply_thin(struct lt_vk_recorder *recorder, const struct lt_step *step, struct lt_kernel *kernel) {
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0];
    const int64_t columns = lt_even_block(ne[1], MOST_THIN_COLUMNS, 1);
    const int64_t quads = columns == 1 ? 4 : 2;
    // Rows share the loads of the columns, but a small matrix needs all the workgroups it can get.
    const int64_t rows = ne[0] * ne[2] * ne[3] < 8L * info->cores ? 1 : 4;
    uint32_t group = 32;
    while (group < LT_VK_GROUP && group * 4L * quads < depth) {
        group *= 2;
    }
    const bool aligned = step->src[1].type == GGML_TYPE_F32 && lt_vk_has_quads(&step->src[1]) && depth % 32 == 0;
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "quant_thin",
                                 .kernel = kernel,
                                 .constants = {group, (uint32_t)rows, (uint32_t)columns, (uint32_t)quads, aligned},
                                 .groups = {lt_div_up(ne[0], rows), lt_div_up(ne[1], columns), ne[2] * ne[3]},
                                 .flops = 8.0 * (double)lt_view_count(&step->dst) * (double)depth});
}

void lt_vk_routed(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.routed"};
    multiply_thin(recorder, step, &kernel);
}

static bool multiply_few(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.quant_few"};
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0];
    if (!lt_vk_has_direct_fragments(recorder) || step->precision == GGML_PREC_F32 || ne[1] < 2 ||
        ne[1] > MOST_FEW_COLUMNS || step->src[1].type != GGML_TYPE_F32 || !lt_vk_has_quads(&step->src[1])) {
        return false;
    }
    const int64_t sets = lt_div_up(ne[1], 8) * ne[2] * ne[3];
    const int64_t subgroups = lt_even_block(lt_div_up(depth, TURN), 8, 1);
    lt_vk_dispatch_step(recorder, step,
                        &(struct lt_vk_dispatch){.shader = "quant_few_coopmat",
                                                 .kernel = &kernel,
                                                 .constants = {32 * (uint32_t)subgroups, depth % TURN == 0},
                                                 .groups = {lt_div_up(ne[0], 16), lt_div_up(ne[1], 8), ne[2] * ne[3]},
                                                 .flops = 64.0 * (double)(ne[0] * sets) * (double)depth});
    return true;
}

bool lt_vk_quant_thin_product(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.matmul.quant_thin"};
    if (!ggml_is_quantized(step->src[0].type)) {
        return false;
    }
    if (multiply_few(recorder, step)) {
        return true;
    }
    const bool is_thin = step->dst.ne[1] <= MOST_THIN_COLUMNS;
    if (is_thin) {
        multiply_thin(recorder, step, &kernel);
    }
    return is_thin;
}

void lt_vk_custom(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    (void)recorder, (void)step; // lt_vk_supports_step refuses the kind
}
