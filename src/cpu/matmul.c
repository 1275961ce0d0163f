// The MATMUL step: choosing a method.
#include "cpu/matmul.h"

#include "cpu/kernels/gemm.h"
#include "cpu/program.h"

#define MAX_THIN_COLUMNS 18
#define MAX_SMALL_PRODUCTS 1200
#define MAX_COPIED_THIN_FLOATS ((int64_t)1 << 19)

// Where one matrix serves the whole batch, the items are just more columns.
static bool fold_batch(struct lt_step *step) {
    const int64_t columns = step->dst.ne[1] * lt_matmul_batches(step);
    struct lt_view second = step->src[1];
    if (!lt_view_reshape(&second, (int64_t[]){second.ne[0], columns, 1, 1}) ||
        !lt_reshape_results(step, (int64_t[]){step->dst.ne[0], columns, 1, 1})) {
        return false;
    }
    step->src[1] = second;
    return true;
}

static bool streams_well(const struct lt_step *step, int side) {
    const struct lt_view *streamed = &step->src[side];
    const struct lt_view *held = &step->src[1 - side];
    const bool in_place = held->type == GGML_TYPE_F32 && held->nb[0] == held->unit;
    // Each dot product ends in a sum across lanes, which only a long one pays for.
    return streamed->nb[0] == streamed->unit && held->ne[1] <= MAX_THIN_COLUMNS && held->ne[1] <= streamed->ne[1] &&
           streamed->ne[0] >= 32 * held->ne[1] && (in_place || held->ne[0] * held->ne[1] <= MAX_COPIED_THIN_FLOATS);
}

// Matrices too small to fill vectors, and enough of them to do so.
static bool fills_lanes_with_batch(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0];
    return step->src[0].ne[2] == ne[2] && ne[2] >= 16 && lt_max(ne[0], ne[1]) <= LT_SMALL_SIDE &&
           depth <= LT_SMALL_SIDE && ne[0] * ne[1] * depth <= MAX_SMALL_PRODUCTS;
}

// In vector operations for one batch item.
static double tiled_cost(const struct lt_step *step, int side) {
    const struct lt_view *panels = &step->src[side];
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->vector_width;
    const double vectors = (double)lt_div_up(panels->ne[1], width);
    const double rows = (double)step->dst.ne[1 - side];
    const double packing = panels->nb[1] == panels->unit ? 2 : 6;
    const double storing = step->dst.nb[side] == step->dst.unit ? 0 : 16;
    // A tile one vector wide waits for its scalars.
    return (double)panels->ne[0] * (vectors * (rows + packing) + (vectors == 1 ? rows / 2 : 0)) +
           rows * vectors * storing;
}

struct lt_kernel *lt_cpu_matmul(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel thin = {.name = "cpu.matmul.thin"};
    static struct lt_kernel short_items = {.name = "cpu.matmul.short"};
    static struct lt_kernel tiled = {.name = "cpu.matmul.tiled"};
    static struct lt_kernel small = {.name = "cpu.matmul.small"};
    struct lt_step folded;
    if (lt_matmul_batches(step) > 1 && step->src[0].ne[2] * step->src[0].ne[3] == 1) {
        folded = *step;
        step = fold_batch(&folded) ? &folded : step;
    }
    if (ggml_is_quantized(step->src[0].type)) {
        return step->precision != GGML_PREC_F32 ? lt_matmul_quantized(cpu, step)
               : lt_matmul_tiled(cpu, step, 0)  ? &tiled
                                                : NULL;
    }
    if (fills_lanes_with_batch(step)) {
        return lt_matmul_small(cpu, step) ? &small : NULL;
    }
    for (int side = 0; side < 2; side++) {
        if (streams_well(step, side) && lt_matmul_is_short(step, side)) {
            lt_matmul_short(cpu, step, side);
            return &short_items;
        }
        if (streams_well(step, side)) {
            return lt_matmul_thin(cpu, step, side) ? &thin : NULL;
        }
    }
    return lt_matmul_tiled(cpu, step, tiled_cost(step, 1) < tiled_cost(step, 0)) ? &tiled : NULL;
}
