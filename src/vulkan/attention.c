// Chooses the shader and the tiles of an ATTENTION step. shaders/attention.glsl describes the grid.
#include "plan/attention.h"

#include "vulkan/steps.h"

#define SUBGROUPS 4
#define MOST_PLAIN_ROWS 8
// Longer rows of queries and sums do not fit a subgroup's registers.
#define WIDEST_MATRIX_HEAD 256
// Matrix units truncate as they add, which over more keys would show.
#define LONGEST_SPAN 16384
// Fewer keys are not worth the dispatch that joins spans.
#define MOST_UNSPLIT_KEYS 256

struct attention_params {
    uint64_t partials;
    int32_t sharers, span, n_spans, slices;
};

struct tiling {
    struct lt_vk_dispatch dispatch;
    int64_t rows, keys;    // of one workgroup's tile
    int64_t slices;        // workgroups that share a row's result
    int64_t wanted_groups; // enough to fill the device
};

static bool has_octets(const struct lt_view *view) {
    return view->ne[0] % 8 == 0 &&
           ((uintptr_t)view->data | (uint64_t)(view->nb[1] | view->nb[2] | view->nb[3])) % 16 == 0;
}

static bool is_aligned(const struct lt_step *step) {
    return has_octets(&step->src[LT_QUERIES]) && has_octets(&step->src[LT_KEYS]) && has_octets(&step->src[LT_VALUES]);
}

static struct tiling plain_tiling(const struct lathe_vulkan_info *info, const struct lt_step *step, int64_t n_rows) {
    static struct lt_kernel kernel = {.name = "vulkan.attention.plain"};
    const int64_t quads = lt_div_up(step->dst.ne[0], 4);
    uint32_t slice = 8;
    while (slice < lt_min(quads, LT_VK_GROUP)) {
        slice *= 2;
    }
    // Few rows are better spread over the device than sharing their loads.
    const bool is_small =
        n_rows * step->dst.ne[2] * lt_div_up(step->src[LT_KEYS].ne[1], LT_VK_GROUP) <= 8L * info->cores;
    const int64_t rows = is_small ? 1 : lt_even_block(n_rows, MOST_PLAIN_ROWS, 1);
    return (struct tiling){.dispatch = {.shader = "attention",
                                        .kernel = &kernel,
                                        .constants = {LT_VK_GROUP, (uint32_t)rows, (uint32_t)step->src[LT_KEYS].ne[0],
                                                      slice, is_aligned(step), step->floats[LT_SOFTCAP] != 0}},
                           .rows = rows,
                           .keys = LT_VK_GROUP,
                           .slices = lt_div_up(quads, slice),
                           .wanted_groups = 4L * info->cores};
}

static int64_t shared_bytes(const struct lt_step *step, struct lathe_matrix_shape shape, int64_t keys, int64_t rows) {
    const int64_t head = lt_round_up(step->src[LT_KEYS].ne[0], shape.n) + lt_round_up(step->dst.ne[0], shape.n) + 16;
    return 2 * keys * head + rows * (2 * (keys + 8) + 12);
}

static bool suits_matrices(const struct lt_step *step) {
    return step->precision != GGML_PREC_F32 && step->src[LT_KEYS].type == GGML_TYPE_F16 &&
           step->src[LT_VALUES].type == GGML_TYPE_F16 && is_aligned(step) &&
           lt_max(step->src[LT_KEYS].ne[0], step->dst.ne[0]) <= WIDEST_MATRIX_HEAD;
}

static bool direct_tiling(const struct lt_vk_recorder *recorder, const struct lt_step *step, int64_t n_rows,
                          struct tiling *tiling) {
    static struct lt_kernel kernel = {.name = "vulkan.attention.coopmat.direct"};
    const int64_t cores = lt_vk_info(recorder)->cores;
    const int64_t depth = step->src[LT_KEYS].ne[0];
    const int64_t width = step->dst.ne[0];
    // A single subgroup would take longer over a few rows than a plain workgroup does.
    const int64_t fewest_rows = step->src[LT_KEYS].ne[1] > MOST_UNSPLIT_KEYS ? 2 : MOST_PLAIN_ROWS + 1;
    if (!lt_vk_has_direct_fragments(recorder) || !suits_matrices(step) || n_rows < fewest_rows) {
        return false;
    }
    const bool is_narrow = lt_max(depth, width) <= 64;
    const int64_t all_rows = lt_view_count(&step->dst) / width;
    const int64_t bands = is_narrow && n_rows >= 128 && all_rows >= 32 * cores ? 2 : 1;
    const int64_t subgroups = lt_min(SUBGROUPS, lt_div_up(n_rows, 16 * bands));
    const int64_t key_steps = is_narrow ? 2 : 1;
    *tiling =
        (struct tiling){.dispatch = {.shader = "attention_direct_coopmat",
                                     .kernel = &kernel,
                                     .constants = {32 * (uint32_t)subgroups, (uint32_t)bands, (uint32_t)key_steps,
                                                   (uint32_t)depth, (uint32_t)width, step->floats[LT_SOFTCAP] != 0}},
                        .rows = 16 * bands * subgroups,
                        .keys = 16 * key_steps,
                        .slices = 1,
                        .wanted_groups = 8 * cores / subgroups};
    return true;
}

static bool matrix_tiling(const struct lathe_vulkan_info *info, const struct lt_step *step, int64_t n_rows,
                          struct tiling *tiling) {
    static struct lt_kernel kernel = {.name = "vulkan.attention.coopmat"};
    const struct lathe_matrix_shape shape = info->matrix_shapes[0];
    const int64_t depth = step->src[LT_KEYS].ne[0];
    if (!info->cooperative_matrix || !suits_matrices(step) || shape.n != shape.k || shape.n % 8 != 0 ||
        n_rows <= MOST_PLAIN_ROWS || SUBGROUPS * info->subgroup_size > info->max_invocations) {
        return false;
    }
    const int64_t rows = (int64_t)SUBGROUPS * shape.m;
    const int64_t keys = shared_bytes(step, shape, 64, rows) <= info->shared_memory ? 64 : 32;
    *tiling = (struct tiling){.dispatch = {.shader = "attention_coopmat",
                                           .kernel = &kernel,
                                           .constants = {SUBGROUPS * info->subgroup_size, shape.m, shape.n,
                                                         (uint32_t)depth, (uint32_t)step->dst.ne[0],
                                                         step->floats[LT_SOFTCAP] != 0, (uint32_t)keys, SUBGROUPS}},
                              .rows = rows,
                              .keys = keys,
                              .slices = 1,
                              .wanted_groups = 3L * info->cores};
    return keys >= 2L * shape.n && shared_bytes(step, shape, keys, rows) <= info->shared_memory;
}

void lt_vk_attention(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel merge_kernel = {.name = "vulkan.attention.merge"};
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const int64_t sharers = lt_attention_sharers(step);
    const int64_t n_rows = step->dst.ne[1] * sharers;
    const int64_t n_keys = step->src[LT_KEYS].ne[1];
    struct tiling tiling;
    if (!direct_tiling(recorder, step, n_rows, &tiling) && !matrix_tiling(info, step, n_rows, &tiling)) {
        tiling = plain_tiling(info, step, n_rows);
    }
    struct lt_vk_dispatch dispatch = tiling.dispatch;
    dispatch.groups[0] = lt_div_up(n_rows, tiling.rows) * tiling.slices;
    dispatch.groups[2] = step->dst.ne[2] / sharers * step->dst.ne[3];
    const int64_t wanted_spans = lt_clamp(tiling.wanted_groups / (dispatch.groups[0] * dispatch.groups[2]), 1, 32);
    const int64_t span = n_keys <= MOST_UNSPLIT_KEYS
                             ? n_keys
                             : lt_min(LONGEST_SPAN, lt_round_up(lt_div_up(n_keys, wanted_spans), tiling.keys));
    dispatch.groups[1] = lt_div_up(n_keys, span);
    dispatch.flops =
        2.0 * (double)(n_rows * dispatch.groups[2]) * (double)(n_keys * (step->src[LT_KEYS].ne[0] + step->dst.ne[0]));

    struct attention_params params = {0, (int32_t)sharers, (int32_t)span, (int32_t)dispatch.groups[1],
                                      (int32_t)tiling.slices};
    dispatch.params = &params;
    dispatch.params_size = sizeof params;
    if (params.n_spans == 1) {
        lt_vk_dispatch_step(recorder, step, &dispatch);
        return;
    }
    const int64_t quads = lt_div_up(step->dst.ne[0], 4);
    const size_t bytes = (size_t)(n_rows * dispatch.groups[2] * params.n_spans * (quads + 1)) * 4 * sizeof(float);
    char *partials = lt_vk_scratch(recorder, bytes);
    params.partials = (uintptr_t)partials;
    dispatch.writes[0] = lt_vk_range(partials, bytes);
    lt_vk_dispatch_step(recorder, step, &dispatch);
    lt_vk_dispatch_step(
        recorder, &(struct lt_step){.dst = step->dst},
        &(struct lt_vk_dispatch){.shader = "attention_merge",
                                 .kernel = &merge_kernel,
                                 .groups = {lt_div_up(n_rows * quads, LT_VK_GROUP), 1, dispatch.groups[2]},
                                 .params = &params,
                                 .params_size = sizeof params,
                                 .reads = {dispatch.writes[0]}});
}
