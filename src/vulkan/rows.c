// The steps that work along rows and columns of floats: ROWS, COLUMN_SUM and UPDATE.
#include "vulkan/steps.h"

enum { SMALLEST_GROUP = 32, LARGEST_GROUP = 512, BAND = 32 };

// Rows that are many get small workgroups, which reduce with fewer barriers; rows that are few need large ones.
static uint32_t row_group_size(const struct lt_vk_recorder *recorder, int64_t length, int64_t n_rows) {
    const int64_t quads_each = n_rows >= 1024 ? 4 : 1;
    const int64_t largest = n_rows >= 1024 ? LT_VK_GROUP : lt_min(LARGEST_GROUP, lt_vk_info(recorder)->max_invocations);
    int64_t size = SMALLEST_GROUP;
    while (size * 4 * quads_each < length && size * 4 <= largest) {
        size *= 4;
    }
    return (uint32_t)size;
}

void lt_vk_rows(struct lt_vk_recorder *recorder, const struct lt_step *step) {
#define ROW_KERNEL(NAME, function) {.name = "vulkan.rows." #function},
    static struct lt_kernel kernels[] = {LT_ROW_FUNCTIONS(ROW_KERNEL)};
    const int64_t *ne = step->dst.ne;
    const int64_t length = step->src[0].data ? step->src[0].ne[0] : ne[0];
    const int64_t piece = step->ints[1] ? lt_min(step->ints[1], length) : length;
    const int32_t own[] = {(int32_t)length, (int32_t)piece, (int32_t)lt_div_up(length, piece)};
    bool has_quads = true;
    for (int i = 0; i < LT_ROW_SOURCES; i++) {
        const struct lt_view *src = &step->src[i];
        has_quads = has_quads && (!src->data || src->ne[0] != length || lt_vk_has_quads(src));
    }
    lt_vk_dispatch_step(
        recorder, step,
        &(struct lt_vk_dispatch){.shader = "rows",
                                 .kernel = &kernels[step->ints[0]],
                                 .constants = {row_group_size(recorder, piece, own[2] * ne[1] * ne[2] * ne[3]),
                                               (uint32_t)step->ints[0], has_quads && length % 4 == 0},
                                 .groups = {own[2] * ne[1], ne[2], ne[3]},
                                 .params = own,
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
