// The RESAMPLE step. Rows are summed as wholes; along axis 0 a block of them is turned on its side first.
#include "cpu/kernels/resample.h"

#include "cpu/cpu.h"
#include "cpu/kernels/block.h"

#define TURNED_ROWS 64
#define TASK_FLOATS 16384

struct job {
    const struct lt_cpu *cpu;
    const struct lt_view *table;
    // Axis 1 is the one that changes length, and axis 0 is `turned` when it was not the contiguous one.
    struct lt_view dst, src;
    bool turned;
    int64_t task_columns, task_rows;
    int64_t n_taps, most_sources; // the rows of src that one task reads
};

static const int32_t *taps_of(const struct job *job, int64_t row) {
    return (const int32_t *)lt_view_at(job->table, 0, row, 0, 0);
}

static void run_task(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const int64_t *ne = job->dst.ne;
    const int64_t row_blocks = lt_div_up(ne[1], job->task_rows);
    const int64_t column_blocks = lt_div_up(ne[0], job->task_columns);
    const int64_t plane = task / row_blocks / column_blocks;
    const int64_t at[] = {task / row_blocks % column_blocks * job->task_columns, task % row_blocks * job->task_rows,
                          plane % ne[2], plane / ne[2]};
    const int64_t rows = lt_min(job->task_rows, ne[1] - at[1]);
    const int64_t columns = lt_min(job->task_columns, ne[0] - at[0]);
    const int64_t first_source = taps_of(job, at[1])[0];
    const struct lt_block to = lt_block_of_view(&job->dst, at, 1, 0);
    struct lt_block from = lt_block_of_view(&job->src, (int64_t[]){at[0], first_source, at[2], at[3]}, 1, 0);

    float *sums = lt_cpu_worker_memory(job->cpu, worker);
    float *copy = sums + (job->turned ? job->task_rows * TURNED_ROWS : 0);
    if (job->turned) {
        LT_KERNELS(lt_block_kernels)
            ->load(copy, TURNED_ROWS, from, taps_of(job, at[1] + rows - 1)[0] + job->n_taps - first_source, columns);
        from = lt_block_of_floats(copy, TURNED_ROWS);
    }
    const struct lt_block out = job->turned ? lt_block_of_floats(sums, TURNED_ROWS) : to;
    LT_KERNELS(lt_resample_kernels)
        ->sum_rows(&(struct lt_resampling){.out = (float *)out.data,
                                           .in = (const float *)from.data,
                                           .table = taps_of(job, at[1]),
                                           .out_pitch = out.stride / job->dst.unit,
                                           .in_pitch = from.stride / job->src.unit,
                                           .table_pitch = job->table->nb[1] / job->table->unit,
                                           .first_source = first_source,
                                           .n_taps = job->n_taps,
                                           .rows = rows,
                                           .columns = columns});
    if (job->turned) {
        LT_KERNELS(lt_block_kernels)->store(to, sums, TURNED_ROWS, rows, columns);
    }
}

struct lt_kernel *lt_cpu_resample(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.resample"};
    static const int orders[GGML_MAX_DIMS][GGML_MAX_DIMS] = {{1, 0, 2, 3}, {0, 1, 2, 3}, {0, 2, 1, 3}, {0, 3, 1, 2}};
    const int *order = orders[step->ints[0]];
    struct job job = {cpu, &step->src[1], lt_view_permute(step->dst, order[0], order[1], order[2], order[3]),
                      lt_view_permute(step->src[0], order[0], order[1], order[2], order[3]),
                      .n_taps = step->src[1].ne[0] - 1};
    const int64_t *ne = job.dst.ne;
    job.turned = job.dst.nb[0] != job.dst.unit || job.src.nb[0] != job.src.unit;
    job.task_columns = job.turned ? TURNED_ROWS : lt_min(ne[0], TASK_FLOATS);
    job.task_rows = lt_even_block(ne[1], (job.turned ? TASK_FLOATS / 2 : TASK_FLOATS) / job.task_columns, 1);
    for (int64_t row = 0; job.turned && row < ne[1]; row += job.task_rows) {
        const int64_t last = lt_min(row + job.task_rows, ne[1]) - 1;
        job.most_sources = lt_max(job.most_sources, taps_of(&job, last)[0] + job.n_taps - taps_of(&job, row)[0]);
    }
    const int64_t floats = (job.turned ? job.task_rows + job.most_sources : 0) * TURNED_ROWS;
    if (!lt_cpu_reserve_workers(cpu, (size_t)floats * sizeof(float))) {
        return NULL;
    }
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, lt_view_count(&step->dst) * (job.n_taps + 4) / 8),
               lt_div_up(ne[0], job.task_columns) * lt_div_up(ne[1], job.task_rows) * ne[2] * ne[3], run_task, &job);
    return &kernel;
}
