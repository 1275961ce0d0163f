// Attention in full precision as two products and a softmax, some queries at a time. A GPU's fused kernels for matrix
// units round to halves, while its products keep their accuracy there.
#include "ops/attention_products.h"

#include <math.h>

#include "ops/softmax.h"
#include "plan/attention.h"

#define MOST_SCORES ((int64_t)16 << 20)
// Fewer of each do not repay packing the keys and the values, and the further dispatches.
#define FEWEST_ROWS 32
#define FEWEST_PRODUCTS ((int64_t)64 << 20)

static void add_product(struct lt_plan *plan, struct lt_view dst, struct lt_view cache, struct lt_view columns,
                        const struct lt_program *program) {
    // Either way, the product may take any way that is accurate.
    const enum ggml_prec precision = cache.type == GGML_TYPE_F32 ? GGML_PREC_DEFAULT : GGML_PREC_F32;
    lt_plan_add(
        plan,
        &(struct lt_step){
            .kind = LT_STEP_MATMUL, .precision = precision, .dst = dst, .src = {cache, columns}, .program = *program});
}

static void plan_piece(struct lt_plan *plan, const struct lt_step *step, struct lt_view sinks) {
    const int64_t *ne = step->dst.ne;
    const float scale = step->floats[LT_SCORE_SCALE], cap = step->floats[LT_SOFTCAP];
    const struct lt_view scores =
        lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){step->src[LT_KEYS].ne[1], ne[1], ne[2], ne[3]});
    const struct lt_program capping = {
        cap != 0 ? 2 : 0,
        {{.formula = LT_FORMULA_SCALE, .p = cap != 0 ? scale / cap : 0}, {.formula = LT_FORMULA_TANH}}};
    add_product(plan, scores, step->src[LT_KEYS], step->src[LT_QUERIES], &capping);
    struct lt_rows rows = lt_softmax_rows(scores, cap != 0 ? cap : scale, step->floats[LT_MAX_BIAS]);
    memcpy(rows.src, (struct lt_view[]){scores, step->src[LT_MASK], sinks}, sizeof rows.src);
    lt_plan_row_function(plan, &rows);
    add_product(plan, step->dst, lt_view_permute(step->src[LT_VALUES], 1, 0, 2, 3), scores, &(struct lt_program){0});
}

// Several items go together only where each operand has one for all, or one for each.
static struct lt_step piece_of(const struct lt_step *step, int64_t query, int64_t queries, int64_t item,
                               int64_t items) {
    struct lt_step piece = *step;
    struct lt_view *views[] = {&piece.dst, &piece.src[LT_QUERIES], &piece.src[LT_MASK], &piece.src[LT_KEYS],
                               &piece.src[LT_VALUES]};
    for (size_t i = 0; i < LT_COUNT(views); i++) {
        struct lt_view *view = views[i];
        const bool is_mask = view == &piece.src[LT_MASK], is_cache = i > 2;
        if (view->data && view->ne[3] > 1) {
            const int64_t first = is_mask ? item % view->ne[3] : item * view->ne[3] / step->dst.ne[3];
            *view = lt_view_slice(*view, 3, first, items, 1);
        }
        if (view->data && !is_cache) {
            *view = lt_view_slice(*view, 1, query, queries, 1);
        }
    }
    return piece;
}

bool lt_plan_attention_as_products(struct lt_plan *plan, const struct lt_step *step) {
    const struct lt_view *keys = &step->src[LT_KEYS];
    const int64_t *ne = step->dst.ne;
    const bool may_round =
        step->precision != GGML_PREC_F32 && keys->type == GGML_TYPE_F16 && step->src[LT_VALUES].type == GGML_TYPE_F16;
    if (!(plan->abilities & LT_QUICK_PRODUCTS) || may_round || lt_view_count(&step->dst) == 0) {
        return false;
    }
    const int64_t most_queries = MOST_SCORES / keys->ne[1] / ne[2];
    if (lt_min(ne[1], most_queries) < FEWEST_ROWS || lt_view_count(&step->dst) < FEWEST_PRODUCTS / keys->ne[1]) {
        return false;
    }
    struct lt_view sinks = lt_view_permute(step->src[LT_SINKS], 1, 2, 0, 3);
    if (!sinks.data && step->src[LT_MASK].data) {
        // With a sink, a query that sees no key gets zeros.
        sinks = lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){1, 1, 1, 1});
        lt_plan_fill(plan, sinks, -INFINITY);
    }
    const int64_t queries = lt_even_block(ne[1], most_queries, FEWEST_ROWS);
    int64_t items = lt_even_block(ne[3], most_queries / ne[1], 1);
    for (int i = LT_KEYS; i <= LT_MASK; i++) {
        items = step->src[i].ne[3] > 1 && step->src[i].ne[3] < ne[3] ? 1 : items;
    }
    const size_t used = plan->temporary_used;
    for (int64_t item = 0; item < ne[3]; item += items) {
        for (int64_t query = 0; query < ne[1]; query += queries) {
            const struct lt_step piece =
                piece_of(step, query, lt_min(queries, ne[1] - query), item, lt_min(items, ne[3] - item));
            plan->temporary_used = used;
            plan_piece(plan, &piece, sinks);
        }
    }
    return true;
}
