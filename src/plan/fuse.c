#include "plan/fuse.h"

bool lt_fuse_map(struct lt_step *producer, const struct lt_step *map) {
    const int64_t first = producer->program.n_stages;
    const int64_t count = map->program.n_stages;
    const bool is_map = producer->kind == LT_STEP_MAP;
    if (producer->dst.data != map->dst.data || !lt_step_has(producer, LT_STEP_HAS_PROGRAM) || count == 0 ||
        first + count > LT_MAX_STAGES || producer->dst.type != GGML_TYPE_F32 || map->dst.type != GGML_TYPE_F32 ||
        (is_map && producer->src[0].data && !lt_is_float_type(producer->src[0].type))) {
        return false;
    }

    struct lt_stage stages[LT_MAX_STAGES];
    memcpy(stages, map->program.stages, (size_t)count * sizeof *stages);
    struct lt_view value = map->src[0];
    if (lt_views_coincide(&stages[0].operand, &map->dst) && value.data) {
        const struct lt_view other = value;
        value = stages[0].operand;
        stages[0].operand = other;
        stages[0].swapped = !stages[0].swapped;
    }
    if (value.type != GGML_TYPE_F32 || !lt_views_coincide(&value, &map->dst)) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        struct lt_view *operand = &stages[i].operand;
        if (lt_views_overlap(operand, &map->dst) || (operand->data && !is_map && operand->type != GGML_TYPE_F32) ||
            !lt_view_reindex(operand, &map->dst, &producer->dst)) {
            return false;
        }
    }
    memcpy(&producer->program.stages[first], stages, (size_t)count * sizeof *stages);
    producer->program.n_stages += count;
    return true;
}

static bool reads(const struct lt_step *step, const struct lt_view *view) {
    bool overlaps = false;
    for (int i = 0; i < LT_MAX_SOURCES; i++) {
        overlaps = overlaps || lt_views_overlap(&step->src[i], view);
    }
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        overlaps = overlaps || lt_views_overlap(&step->program.stages[i].operand, view);
    }
    return overlaps;
}

bool lt_redirect_result(struct lt_step *producer, const struct lt_view *from, const struct lt_view *to,
                        bool narrow_products) {
    const bool is_conv = producer->kind == LT_STEP_CONV;
    const bool storable = narrow_products && !is_conv ? lt_is_float_type(to->type) : to->type == GGML_TYPE_F32;
    struct lt_view dst = *to;
    if ((!is_conv && producer->kind != LT_STEP_MATMUL) || from->type != GGML_TYPE_F32 || !storable ||
        !lt_view_reindex(&dst, from, &producer->dst) || reads(producer, &dst)) {
        return false;
    }
    // Kernels store runs along either side of their product, and scatter any other layout element by element.
    const int other_side = is_conv ? 2 : 1;
    if (lt_view_count(&dst) > dst.ne[0] && !(dst.ne[0] > 1 && dst.nb[0] == dst.unit) &&
        !(dst.ne[other_side] > 1 && dst.nb[other_side] == dst.unit)) {
        return false;
    }
    producer->dst = dst;
    return true;
}
