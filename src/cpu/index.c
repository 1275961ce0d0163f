// The steps that read integers: GATHER, SCATTER and COUNT_EQUAL.
#include <math.h>

#include "cpu/cpu.h"
#include "cpu/kernels/formula.h"
#include "cpu/program.h"

enum { TASK_ELEMENTS = 16384, ROW_OVERHEAD = 64 };

struct job {
    const struct lt_step *step;
    int64_t rows_per_task, n_owners;
};

// The row of `table` that one index names, or NULL.
static char *indexed_row(const struct lt_view *table, const struct lt_view *indices, int64_t i1, int64_t i2, int64_t i3,
                         int64_t *index) {
    *index = *(const int32_t *)lt_view_at(indices, 0, i1, i2, i3);
    return *index >= 0 && *index < table->ne[1] ? lt_view_at(table, 0, *index, i2, i3) : NULL;
}

static void gather_task(void *argument, int64_t task, int worker) {
    (void)worker;
    static const float missing = NAN;
    const struct job *job = argument;
    const struct lt_view *dst = &job->step->dst;
    const struct lt_view *table = &job->step->src[0];
    const int64_t end = lt_min((task + 1) * job->rows_per_task, lt_view_count(dst) / dst->ne[0]);
    for (int64_t row = task * job->rows_per_task; row < end; row++) {
        const int64_t i1 = row % dst->ne[1], i2 = row / dst->ne[1] % dst->ne[2], i3 = row / dst->ne[1] / dst->ne[2];
        int64_t index;
        char *from = indexed_row(table, &job->step->src[1], i1, i2, i3, &index);
        // Integers pass as the floats that have their bits.
        const struct lt_block block =
            from ? (struct lt_block){from, 0, table->nb[0], table->unit == sizeof(float) ? GGML_TYPE_F32 : table->type}
                 : (struct lt_block){(char *)&missing, 0, 0, GGML_TYPE_F32};
        LT_KERNELS(lt_block_kernels)->load((float *)lt_view_at(dst, 0, i1, i2, i3), dst->ne[0], block, 1, dst->ne[0]);
    }
}

struct lt_kernel *lt_cpu_gather(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.gather"};
    const int64_t n_rows = lt_view_count(&step->dst) / step->dst.ne[0];
    const int64_t row_cost = step->dst.ne[0] + ROW_OVERHEAD;
    struct job job = {.step = step, .rows_per_task = lt_max(1, TASK_ELEMENTS / row_cost)};
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, n_rows * row_cost / 2), lt_div_up(n_rows, job.rows_per_task), gather_task,
               &job);
    return &kernel;
}

// Each row of the table belongs to one task, which adds to it in the order of the indices.
static void scatter_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_view *rows = &job->step->src[0];
    const int64_t i2 = task / job->n_owners % rows->ne[2], i3 = task / job->n_owners / rows->ne[2];
    for (int64_t i1 = 0; i1 < rows->ne[1]; i1++) {
        int64_t index;
        float *to = (float *)indexed_row(&job->step->dst, &job->step->src[1], i1, i2, i3, &index);
        if (to && index % job->n_owners == task % job->n_owners) {
            LT_KERNELS(lt_formula_kernels)
                ->apply[LT_FORMULA_ADD](
                    &(struct lt_formula_call){.out = to,
                                              .x = {to, 0, true},
                                              .y = {(const float *)lt_view_at(rows, 0, i1, i2, i3), 0, true},
                                              .rows = 1,
                                              .columns = rows->ne[0]});
        }
    }
}

struct lt_kernel *lt_cpu_scatter(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.scatter"};
    const int64_t *ne = step->src[0].ne;
    const int n_threads = lt_cpu_threads_for(cpu, lt_view_count(&step->src[0]) / 2);
    struct job job = {.step = step, .n_owners = lt_div_up(n_threads, ne[2] * ne[3])};
    lt_cpu_run(cpu, n_threads, job.n_owners * ne[2] * ne[3], scatter_task, &job);
    return &kernel;
}

struct lt_kernel *lt_cpu_count_equal(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.count_equal"};
    (void)cpu;
    const int32_t *a = (const int32_t *)step->src[0].data;
    const int32_t *b = (const int32_t *)step->src[1].data;
    int64_t count = 0;
    for (int64_t i = 0; i < step->src[0].ne[0]; i++) {
        count += a[i] == b[i];
    }
    memcpy(step->dst.data, &count, sizeof count);
    return &kernel;
}
