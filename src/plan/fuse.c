#include "plan/fuse.h"

// Indexes the operand of a stage over `dst` as the producer does, if the producer may read it.
static bool adapt_stage(const struct lt_step *producer, const struct lt_view *dst, struct lt_stage *stage) {
    struct lt_view *operand = &stage->operand;
    return !lt_views_overlap(operand, dst) &&
           (!operand->data || producer->kind == LT_STEP_MAP || operand->type == GGML_TYPE_F32) &&
           lt_view_reindex(operand, dst, &producer->dst);
}

static bool append_stages(struct lt_step *producer, const struct lt_map *map) {
    const int64_t first = producer->program.n_stages;
    if (producer->dst.data != map->dst->data || !lt_step_has(producer, LT_STEP_HAS_PROGRAM) || map->n_stages == 0 ||
        first + map->n_stages > LT_MAX_STAGES || producer->dst.type != GGML_TYPE_F32 ||
        map->dst->type != GGML_TYPE_F32 ||
        (producer->kind == LT_STEP_MAP && producer->src[0].data && !lt_is_float_type(producer->src[0].type))) {
        return false;
    }
    const bool swaps = map->src->data && lt_views_coincide(&map->stages[0].operand, map->dst);
    const struct lt_view *value = swaps ? &map->stages[0].operand : map->src;
    if (value->type != GGML_TYPE_F32 || !lt_views_coincide(value, map->dst)) {
        return false;
    }
    struct lt_stage *stages = &producer->program.stages[first];
    memcpy(stages, map->stages, (size_t)map->n_stages * sizeof *stages);
    if (swaps) {
        stages[0].operand = *map->src;
        stages[0].swapped = !stages[0].swapped;
    }
    for (int64_t i = 0; i < map->n_stages; i++) {
        if (!adapt_stage(producer, map->dst, &stages[i])) {
            memset(stages, 0, (size_t)map->n_stages * sizeof *stages);
            return false;
        }
    }
    producer->program.n_stages += map->n_stages;
    return true;
}

// Whether the rows that a step stores, one after another, are those of `view` joined in runs.
static bool has_longer_rows(const struct lt_step *step, const struct lt_view *view) {
    return step->kind == LT_STEP_ROWS && step->dst.data == view->data && step->src[0].ne[0] == step->dst.ne[0] &&
           lt_row_stores_rows(step->ints[0]) && step->program.n_stages == 0 && lt_view_is_dense(&step->dst) &&
           lt_view_is_dense(view) && lt_view_count(view) == lt_view_count(&step->dst) &&
           lt_view_count(view) <= INT32_MAX && step->dst.ne[0] > view->ne[0] && step->dst.ne[0] % view->ne[0] == 0 &&
           step->dst.type == view->type;
}

bool lt_fuse_map(struct lt_step *producer, const struct lt_map *map, unsigned abilities) {
    if (append_stages(producer, map)) {
        return true;
    }
    if (!(abilities & LT_RESHAPED_ROWS) || !has_longer_rows(producer, map->dst)) {
        return false;
    }
    const struct lt_view rows = producer->dst;
    producer->dst = *map->dst;
    const bool fused = append_stages(producer, map);
    producer->dst = fused ? *map->dst : rows;
    return fused;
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
                        unsigned abilities) {
    const bool is_conv = producer->kind == LT_STEP_CONV;
    const bool storable =
        (abilities & LT_NARROW_PRODUCTS) && !is_conv ? lt_is_float_type(to->type) : to->type == GGML_TYPE_F32;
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
