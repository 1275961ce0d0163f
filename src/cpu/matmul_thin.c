// Products with few columns, which stream the other factor once and pack nothing.
#include "cpu/kernels/dot.h"
#include "cpu/matmul.h"
#include "cpu/program.h"

#define TASK_BYTES ((int64_t)256 << 10)
#define MAX_TASK_ROWS 256
// The held factor goes in chunks that stay in the first-level cache, or else its misses queue behind those to memory.
#define CHUNK_FLOATS 8192
#define MAX_CHUNKS 64

struct thin_job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    int side;
    int64_t task_rows, tasks_per_batch, chunk_depth;
    int64_t held_pitch; // of the copy of the held factor; 0 where it is read in place
};

static void run_task(void *argument, int64_t task, int worker) {
    const struct thin_job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t *ne = step->dst.ne;
    const int64_t batch = task / job->tasks_per_batch;
    const int64_t first = task % job->tasks_per_batch * job->task_rows;
    struct lt_region region = {.first = {0, 0, batch % ne[2], batch / ne[2]},
                               .row_axis = 1 - job->side,
                               .column_axis = job->side,
                               .rows = ne[1 - job->side],
                               .columns = lt_min(job->task_rows, ne[job->side] - first)};
    region.first[job->side] = first;

    float *sums = lt_cpu_worker_memory(job->cpu, worker);
    const int64_t depth = step->src[0].ne[0];
    for (int64_t k = 0; k < depth; k += job->chunk_depth) {
        const int64_t count = lt_min(job->chunk_depth, depth - k);
        struct lt_block held = lt_block_at(lt_matmul_factor(step, 1 - job->side, batch), 0, k);
        if (job->held_pitch) {
            float *copy = sums + region.rows * MAX_TASK_ROWS;
            LT_KERNELS(lt_block_kernels)->load(copy, job->held_pitch, held, region.rows, count);
            held = lt_block_of_floats(copy, job->held_pitch);
        }
        LT_KERNELS(lt_dot_kernels)
            ->multiply(&(struct lt_dots){
                .streamed = lt_block_at(lt_matmul_factor(step, job->side, batch), first, k),
                .held = (const float *)held.data,
                .held_pitch = held.stride / (int64_t)sizeof(float),
                .n_streamed = region.columns,
                .n_held = region.rows,
                .depth = count,
                .out = sums,
                .out_pitch = MAX_TASK_ROWS,
                .adds = k > 0,
            });
    }
    lt_cpu_store_results(step, &region, lt_block_of_floats(sums, MAX_TASK_ROWS));
}

bool lt_matmul_thin(struct lt_cpu *cpu, const struct lt_step *step, int side) {
    const struct lt_view *streamed = &step->src[side];
    const struct lt_view *held = &step->src[1 - side];
    const int64_t batches = lt_matmul_batches(step);
    const int64_t row_bytes = streamed->ne[0] * streamed->unit;
    const int64_t chunks = lt_clamp((held->ne[0] * held->ne[1] + CHUNK_FLOATS / 2) / CHUNK_FLOATS, 1, MAX_CHUNKS);
    const int64_t chunk_depth = lt_round_up(lt_div_up(held->ne[0], chunks), 16);
    const bool copies = (chunks > 1 && held->ne[1] > 1) || held->type != GGML_TYPE_F32 || held->nb[0] != held->unit;
    const int n_threads =
        lt_cpu_threads_for(cpu, batches * streamed->ne[1] * (row_bytes / 8 + held->ne[1] * (streamed->ne[0] / 16 + 4)));

    // A task that copies the held factor must be long enough to pay for that.
    const int64_t rows = copies || chunks > 1 ? MAX_TASK_ROWS : lt_clamp(TASK_BYTES / row_bytes, 16, MAX_TASK_ROWS);
    const int64_t fair_share = lt_div_up(streamed->ne[1], lt_div_up(n_threads, batches));
    struct thin_job job = {cpu,
                           step,
                           side,
                           .task_rows = lt_even_block(streamed->ne[1], lt_min(rows, lt_round_up(fair_share, 4)), 4),
                           .held_pitch = copies ? lt_odd_lines(chunk_depth) : 0,
                           .chunk_depth = chunk_depth};
    job.tasks_per_batch = lt_div_up(streamed->ne[1], job.task_rows);
    if (!lt_cpu_reserve_workers(cpu, (size_t)(held->ne[1] * (MAX_TASK_ROWS + job.held_pitch)) * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, batches * job.tasks_per_batch, run_task, &job);
    return true;
}
