#include "cpu/streaming.h"

#include "cpu/kernels/chain.h"

// A result this large would not stay in the last-level cache beside its sources.
#define MIN_STREAMED_BYTES ((int64_t)12 << 20)
// A pass over memory has no work to hide the slower stores behind, and no operand that it would keep in the cache.
#define MIN_STREAMED_PASS_BYTES ((int64_t)28 << 20)
// A shallower product is such a pass.
#define MIN_HIDING_DEPTH 24

static int64_t result_bytes(const struct lt_step *step) {
    return lt_view_count(&step->dst) * step->dst.unit;
}

bool lt_reads_results(const struct lt_step *step) {
    bool reads = false;
    for (int i = 0; i < LT_MAX_SOURCES; i++) {
        reads = reads || step->src[i].data == step->dst.data;
    }
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        reads = reads || step->program.stages[i].operand.data == step->dst.data;
    }
    return reads;
}

bool lt_has_whole_lines(const struct lt_view *dst) {
    uintptr_t bits = (uintptr_t)dst->data | (uintptr_t)(dst->ne[0] * dst->unit);
    for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
        bits |= dst->ne[axis] > 1 ? (uintptr_t)dst->nb[axis] : 0;
    }
    return bits % LT_CACHE_LINE == 0;
}

bool lt_cpu_streams_results(const struct lt_step *step) {
    const bool is_pass = step->kind != LT_STEP_CONV && step->kind != LT_STEP_MATMUL;
    return result_bytes(step) >= (is_pass ? MIN_STREAMED_PASS_BYTES : MIN_STREAMED_BYTES) && !lt_reads_results(step);
}

bool lt_cpu_streams_sums(const struct lt_step *step, int64_t depth) {
    return step->program.n_stages == 0 &&
           result_bytes(step) >= (depth < MIN_HIDING_DEPTH ? MIN_STREAMED_PASS_BYTES : MIN_STREAMED_BYTES);
}

// The hardware's own prefetcher keeps up with cheap formulas and divisions in the cache.
bool lt_gains_by_fetching(const struct lt_step *step) {
    bool gains = result_bytes(step) >= MIN_STREAMED_BYTES;
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        const enum lt_formula formula = step->program.stages[i].formula;
        gains = gains || (!lt_is_cheap(formula) && formula != LT_FORMULA_DIV);
    }
    return gains && step->kind == LT_STEP_MAP;
}
