// Products by tiles: chooses the arithmetic, and cuts a step into pieces whose scratch is bounded.
#include "vulkan/product/product.h"

#include "plan/product_parts.h"
#include "vulkan/steps.h"

// For each packed operand and the partial sums. The kernels' 32-bit offsets rely on it too.
#define MOST_SCRATCH ((int64_t)512 << 20)
// The image and the partial sums stay under this where that leaves pieces enough columns to fill a device.
#define USUAL_SCRATCH ((int64_t)64 << 20)
#define MANY_COLUMNS 2048

enum lt_vk_format lt_vk_format_of(const struct lathe_vulkan_info *info, const struct lt_step *step) {
    const bool f32_weights = step->src[0].type == GGML_TYPE_F32;
    const bool marked = step->precision == GGML_PREC_F32;
    if (!lt_vk_uses_matrices(info) || (f32_weights && marked)) {
        return LT_VK_FORMAT_F32;
    }
    return f32_weights || marked ? LT_VK_FORMAT_SPLIT : LT_VK_FORMAT_HALF;
}

static struct lt_kernel *kernel_of(const struct lt_step *step, enum lt_vk_format format) {
    static struct lt_kernel kernels[2][3] = {
        {{.name = "vulkan.matmul.plain"},
         {.name = "vulkan.matmul.coopmat.half"},
         {.name = "vulkan.matmul.coopmat.split"}},
        {{.name = "vulkan.conv.plain"}, {.name = "vulkan.conv.coopmat.half"}, {.name = "vulkan.conv.coopmat.split"}}};
    return &kernels[step->kind == LT_STEP_CONV][format];
}

// The outermost axis of the result that can be cut to shrink the filters, or else the image. -1 when there is none.
static int axis_to_cut(const struct lt_step *step, bool filters) {
    const bool conv = step->kind == LT_STEP_CONV;
    const int row_axis = conv ? 2 : 0;
    for (int axis = GGML_MAX_DIMS - 1; axis >= 0; axis--) {
        const bool of_filters = axis == row_axis || (!conv && axis >= 2 && step->src[0].ne[axis] > 1);
        if ((filters ? of_filters : axis != row_axis) && step->dst.ne[axis] > (axis == row_axis ? LT_VK_ROW_UNIT : 1)) {
            return axis;
        }
    }
    return -1;
}

static int64_t cut_point(const struct lt_step *step, int axis) {
    const int64_t length = step->dst.ne[axis];
    const bool shared = step->kind == LT_STEP_MATMUL && axis >= 2 && step->src[0].ne[axis] > 1;
    const int64_t unit = shared ? length / step->src[0].ne[axis] : length > LT_VK_ROW_UNIT ? LT_VK_ROW_UNIT : 1;
    return lt_div_up(length, unit) / 2 * unit;
}

// The longest axis of the filters along which their sums can be cut, with dst holding them meanwhile. -1 for none.
static int axis_of_sum(const struct lt_step *step) {
    const struct lt_view *filters = &step->src[0];
    int longest = 0;
    for (int axis = 1; axis < 3 && step->kind == LT_STEP_CONV; axis++) {
        longest = filters->ne[axis] > filters->ne[longest] ? axis : longest;
    }
    const bool possible = step->dst.type == GGML_TYPE_F32 && step->program.n_stages < LT_MAX_STAGES;
    return possible && lt_is_float_type(filters->type) && filters->ne[longest] > 1 ? longest : -1;
}

static struct lt_step added_to_dst(const struct lt_step *step) {
    struct lt_step sum = *step;
    sum.program.stages[0] = (struct lt_stage){.formula = LT_FORMULA_ADD, .operand = step->dst};
    memcpy(&sum.program.stages[1], step->program.stages, (size_t)step->program.n_stages * sizeof(struct lt_stage));
    sum.program.n_stages++;
    return sum;
}

// For sums that neither fit in scratch nor can be cut.
static void run_unpacked(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.matmul.long"}, {.name = "vulkan.conv.long"}};
    const bool conv = step->kind == LT_STEP_CONV;
    const int64_t *ne = step->src[0].ne;
    const int64_t results = lt_view_count(&step->dst);
    // A load for each multiplication makes it far slower than its flops.
    const double flops = 64.0 * (double)results * (double)(conv ? ne[0] * ne[1] * ne[2] : ne[0]);
    const struct lt_vk_dispatch dispatch = {.shader = "long_sum",
                                            .kernel = &kernels[conv],
                                            .constants = {0, conv},
                                            .groups = {results},
                                            .grid = LT_VK_SHAPE(step->dst.ne),
                                            .flops = flops};
    lt_vk_dispatch_step(recorder, step, &dispatch);
}

// Runs the step if its scratch is small enough. Otherwise returns the bytes of what is too large, and whether that is
// the filters.
static int64_t run_if_it_fits(struct lt_vk_recorder *recorder, const struct lt_step *step, bool *filters) {
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const int64_t most = lt_min(MOST_SCRATCH, (int64_t)info->max_buffer / 8);
    const struct lt_vk_product product = lt_vk_describe_product(step, lt_vk_format_of(info, step));
    const struct lt_vk_machine machine = {info, lt_vk_has_direct_fragments(recorder)};
    const struct lt_vk_tiling tiling = lt_vk_choose_tiling(&machine, &product);
    const int64_t filter_bytes = lt_vk_packed_bytes(&product.filters, product.format);
    const int64_t image_bytes = tiling.patch ? 0 : lt_vk_packed_bytes(&product.image, product.format);
    const int64_t partial_bytes = tiling.splits > 1 ? tiling.splits * lt_view_count(&step->dst) * 4 : 0;
    // Each piece packs again the filters that are not kept.
    const int64_t usual = lt_max(USUAL_SCRATCH, product.keeps_filters ? 0 : filter_bytes);
    const int64_t allowed = product.columns * product.batches >= MANY_COLUMNS ? lt_min(most, usual) : most;
    *filters = filter_bytes > most;
    if (*filters || lt_max(image_bytes, partial_bytes) > allowed) {
        return *filters ? filter_bytes : lt_max(image_bytes, partial_bytes);
    }
    lt_vk_begin_step(recorder);
    lt_vk_tiled_product(recorder, step, &product, &tiling, kernel_of(step, product.format));
    return 0;
}

// With `continued`, dst holds the earlier terms of the sums.
// NOLINTNEXTLINE(misc-no-recursion): each level halves an axis
static void run_in_pieces(struct lt_vk_recorder *recorder, const struct lt_step *step, bool continued) {
    const struct lt_step whole = continued ? added_to_dst(step) : *step;
    bool filters = false;
    const int64_t bytes = run_if_it_fits(recorder, &whole, &filters);
    if (bytes == 0) {
        return;
    }
    const int axis = axis_to_cut(step, filters);
    const int sum_axis = axis_of_sum(step);
    // Few results, as in a gradient of weights, are cheaper to read again than an operand is to pack again.
    if (sum_axis >= 0 && (axis < 0 || (lt_view_count(&step->dst) * 64 <= bytes && !lt_vk_is_weights(&step->src[0])))) {
        const int64_t length = step->src[0].ne[sum_axis];
        const int64_t middle = length > LT_VK_ROW_UNIT ? lt_round_up(length / 2, 32) : length / 2;
        struct lt_step part = lt_product_terms(step, sum_axis, 0, middle);
        part.program.n_stages = 0;
        run_in_pieces(recorder, &part, continued);
        part = lt_product_terms(step, sum_axis, middle, length - middle);
        run_in_pieces(recorder, &part, true);
    } else if (axis >= 0) {
        const int64_t middle = cut_point(step, axis);
        struct lt_step part = lt_product_part(step, axis, 0, middle);
        run_in_pieces(recorder, &part, continued);
        part = lt_product_part(step, axis, middle, step->dst.ne[axis] - middle);
        run_in_pieces(recorder, &part, continued);
    } else {
        run_unpacked(recorder, &whole);
    }
}

void lt_vk_product_in_pieces(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    run_in_pieces(recorder, step, false);
}
