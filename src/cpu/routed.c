// The ROUTED step: the columns that chose one matrix are gathered, multiplied together and sent back.
#include <math.h>

#include "cpu/cpu.h"
#include "cpu/kernels/block.h"

static int32_t choice_of(const struct lt_step *step, int64_t column) {
    return *(const int32_t *)lt_view_at(&step->src[2], column % step->dst.ne[2], column / step->dst.ne[2], 0, 0);
}

static struct lt_block column_of(const struct lt_view *view, int64_t column) {
    return lt_block_of_view(view, (int64_t[]){0, 0, column % view->ne[2], column / view->ne[2]}, 1, 0);
}

// Takes as many of the matrix's columns from *next on as the work area holds.
static bool multiply_some(struct lt_cpu *cpu, const struct lt_step *step, int64_t matrix, int64_t *next) {
    const int64_t depth = step->src[0].ne[0];
    const struct lt_view *work = &step->src[3];
    const int64_t first = *next;
    int64_t count = 0;
    for (; *next < step->dst.ne[2] * step->dst.ne[3] && count < work->ne[1]; ++*next) {
        if (choice_of(step, *next) == matrix) {
            LT_KERNELS(lt_block_kernels)
                ->load((float *)lt_view_at(work, 0, count++, 0, 0), 0, column_of(&step->src[1], *next), 1, depth);
        }
    }
    const struct lt_view used = lt_view_slice(*work, 1, 0, count, 1);
    const struct lt_step product = {
        .kind = LT_STEP_MATMUL,
        .precision = step->precision,
        .dst = lt_view_slice(used, 0, depth, step->dst.ne[0], 1),
        .src = {lt_view_slice(step->src[0], 2, matrix, 1, 1), lt_view_slice(used, 0, 0, depth, 1)}};
    if (count > 0 && !lt_cpu_matmul(cpu, &product)) {
        return false;
    }
    for (int64_t column = first, row = 0; row < count; column++) {
        if (choice_of(step, column) == matrix) {
            LT_KERNELS(lt_block_kernels)
                ->store(column_of(&step->dst, column), (const float *)lt_view_at(work, depth, row++, 0, 0), 0, 1,
                        step->dst.ne[0]);
        }
    }
    return true;
}

struct lt_kernel *lt_cpu_routed(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.routed"};
    const int64_t n_columns = step->dst.ne[2] * step->dst.ne[3];
    for (int64_t matrix = 0; matrix < step->src[0].ne[2]; matrix++) {
        for (int64_t next = 0; next < n_columns;) {
            if (!multiply_some(cpu, step, matrix, &next)) {
                return NULL;
            }
        }
    }
    for (int64_t column = 0; column < n_columns; column++) {
        const bool exists = choice_of(step, column) >= 0 && choice_of(step, column) < step->src[0].ne[2];
        for (int64_t i = 0; !exists && i < step->dst.ne[0]; i++) {
            *(float *)lt_block_at(column_of(&step->dst, column), 0, i).data = NAN;
        }
    }
    return &kernel;
}
