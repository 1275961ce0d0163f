// The steps that work along rows and columns of floats: ROWS, COLUMN_SUM and UPDATE.
#include "vulkan/grid.h"
#include "vulkan/steps.h"

enum { LARGEST_GROUP = 512, BAND = 32, HELD_EACH = 16, SECTOR_TEAM = 8, MANY_ROWS = 16384 };

// The invocations that share a row, as an exponent of two. Where rows are many, small teams reduce with less waiting;
// where they are few, large teams keep the device busy.
static uint32_t team_shift(const struct lathe_vulkan_info *info, int64_t length, int64_t n_rows) {
    const int64_t quads = lt_div_up(length, 4);
    const int64_t fewest = lt_max(lt_div_up(length, HELD_EACH), lt_min(quads, SECTOR_TEAM));
    const int64_t team = lt_max(fewest, lt_min(lt_min(quads, LT_VK_GROUP), (int64_t)info->cores * 512 / n_rows));
    const int64_t most = lt_min(info->max_invocations, fewest > LARGEST_GROUP ? 2 * LARGEST_GROUP : LARGEST_GROUP);
    return (uint32_t)lt_clamp((int64_t)lt_vk_log2_up(most + 1) - 1, 0, lt_vk_log2_up(team));
}

void lt_vk_rows(struct lt_vk_recorder *recorder, const struct lt_step *step) {
#define ROW_KERNEL(NAME, function) {.name = "vulkan.rows." #function},
    static struct lt_kernel kernels[] = {LT_ROW_FUNCTIONS(ROW_KERNEL)};
    const struct lathe_vulkan_info *info = lt_vk_info(recorder);
    const int64_t *ne = step->dst.ne;
    const int64_t length = step->src[0].data ? step->src[0].ne[0] : ne[0];
    const int64_t piece = step->ints[1] ? lt_min(step->ints[1], length) : length;
    const struct lt_vk_grid rows = lt_vk_grid(lt_div_up(length, piece), ne[1], ne[2], ne[3]);
    const uint32_t shift = team_shift(info, piece, rows.count);
    const struct {
        struct lt_vk_grid rows;
        uint32_t length, piece, team_shift;
    } own = {rows, (uint32_t)length, (uint32_t)piece, shift};
    uint32_t full_sources = 0;
    bool quads = length % 4 == 0 && piece % 4 == 0;
    for (int i = 0; i < LT_ROW_SOURCES; i++) {
        const struct lt_view *src = &step->src[i];
        if (src->data && src->ne[0] == length) {
            full_sources |= 1U << i;
            quads = quads && lt_vk_has_quads(src);
        }
    }
    // A row that one source alone makes up still fits in registers at twice the length.
    const int64_t needed = lt_div_up(piece, 4 << shift);
    const uint32_t each = needed <= 2 ? (uint32_t)needed : needed > 4 && needed <= 8 && full_sources == 1 ? 8 : 4;
    // Short rows are mostly overhead, which a constant team cuts. Few rows are not worth another pipeline.
    const uint32_t fixed_team = rows.count >= MANY_ROWS && 1 << shift < LT_VK_GROUP ? 1 << shift : 0;
    const uint32_t group = (uint32_t)lt_max(LT_VK_GROUP, 1 << shift);
    lt_vk_dispatch_step(recorder, step,
                        &(struct lt_vk_dispatch){.shader = "rows",
                                                 .kernel = &kernels[step->ints[0]],
                                                 .constants = {group, (uint32_t)step->ints[0], quads, needed <= each,
                                                               info->subgroup_min_size, full_sources, each, fixed_team},
                                                 .groups = {lt_div_up(rows.count, group >> shift)},
                                                 .params = &own,
                                                 .params_size = sizeof own});
}

void lt_vk_column_sum(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "vulkan.column_sum"};
    const int64_t count = lt_view_count(&step->dst);
    // Invocations share a column where the columns alone would leave the device idle.
    const bool shares = step->src[0].ne[1] >= 16 && count < 65536;
    const uint32_t size =
        shares && lt_vk_info(recorder)->max_invocations >= LARGEST_GROUP ? LARGEST_GROUP : LT_VK_GROUP;
    const uint32_t band = shares ? BAND : size;
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){
            .shader = "column_sum", .kernel = &kernel, .constants = {size, band}, .groups = {lt_div_up(count, band)}});
}

void lt_vk_update(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.update.sgd"}, {.name = "vulkan.update.adamw"}};
    struct lt_vk_dispatch dispatch = {.shader = "update",
                                      .kernel = &kernels[step->src[2].data != NULL],
                                      .groups = {lt_div_up(step->dst.ne[0], 4 * (int64_t)LT_VK_GROUP)}};
    for (int i = 0; i < 2 && step->src[2 + i].data; i++) {
        dispatch.writes[i] = lt_view_range(&step->src[2 + i]);
    }
    lt_vk_dispatch_step(recorder, step, &dispatch);
}
