// The steps that read integers: GATHER, SCATTER and COUNT_EQUAL.
#include "cpu/kernels/index.h"

#include "cpu/cpu.h"
#include "cpu/streaming.h"

enum { ROW_OVERHEAD = 16 };

struct job {
    const struct lt_step *step;
    int64_t rows_per_task, n_owners;
    bool streams;
};

static struct lt_indexed_rows indexed_rows(const struct lt_view *table, const struct lt_view *rows,
                                           const struct lt_view *indices, const int64_t at[GGML_MAX_DIMS],
                                           int64_t count) {
    return (struct lt_indexed_rows){.table = lt_block_of_view(table, (int64_t[]){0, 0, at[2], at[3]}, 1, 0),
                                    .rows = lt_block_of_view(rows, at, 1, 0),
                                    .indices = lt_block_of_view(indices, at, 1, 0),
                                    .table_rows = table->ne[1],
                                    .count = count,
                                    .length = rows->ne[0]};
}

static void gather_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t *ne = step->dst.ne;
    const int64_t end = lt_min((task + 1) * job->rows_per_task, ne[1] * ne[2] * ne[3]);
    for (int64_t row = task * job->rows_per_task, count; row < end; row += count) {
        count = lt_min(end - row, ne[1] - row % ne[1]);
        const int64_t at[GGML_MAX_DIMS] = {0, row % ne[1], row / ne[1] % ne[2], row / ne[1] / ne[2]};
        const struct lt_indexed_rows rows = indexed_rows(&step->src[0], &step->dst, &step->src[1], at, count);
        LT_KERNELS(lt_index_kernels)->gather(&rows, job->streams);
    }
}

struct lt_kernel *lt_cpu_gather(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.gather"};
    const int64_t n_rows = lt_view_count(&step->dst) / step->dst.ne[0];
    const int64_t row_cost = step->dst.ne[0] + ROW_OVERHEAD;
    const int n_threads = lt_cpu_threads_for(cpu, n_rows * row_cost / 2);
    struct job job = {.step = step,
                      .rows_per_task = lt_div_up(lt_task_elements(n_rows * row_cost, n_threads), row_cost),
                      .streams = lt_cpu_streams_results(step) && lt_has_whole_lines(&step->dst)};
    lt_cpu_run(cpu, n_threads, lt_div_up(n_rows, job.rows_per_task), gather_task, &job);
    return &kernel;
}

// A task has a run of the table's rows, as its thread had when it cleared them, and adds in the order of the indices.
static void scatter_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_view *rows = &job->step->src[0];
    const int64_t matrix = task / job->n_owners, owner = task % job->n_owners;
    const int64_t at[GGML_MAX_DIMS] = {0, 0, matrix % rows->ne[2], matrix / rows->ne[2]};
    const struct lt_indexed_rows all = indexed_rows(&job->step->dst, rows, &job->step->src[1], at, rows->ne[1]);
    LT_KERNELS(lt_index_kernels)
        ->scatter(&all, all.table_rows * owner / job->n_owners, all.table_rows * (owner + 1) / job->n_owners);
}

struct lt_kernel *lt_cpu_scatter(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.scatter"};
    lt_cpu_map(
        cpu, &(struct lt_step){.kind = LT_STEP_MAP, .dst = step->dst, .program = {1, {{.formula = LT_FORMULA_FILL}}}});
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
