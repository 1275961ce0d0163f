// Products with few columns, which stream the other factor once and pack nothing.
#include "cpu/kernels/dot.h"
#include "cpu/matmul.h"
#include "cpu/program.h"

#define TASK_BYTES ((int64_t)256 << 10)
#define MAX_TASK_ROWS 256
// The held factor goes in chunks that stay in the first-level cache, or else its misses queue behind those to memory.
#define CHUNK_FLOATS 8192
// For the counts of columns whose arithmetic takes about as long as memory, which leaves more room for the streams.
#define SHORT_CHUNK_FLOATS 4608
#define MAX_CHUNKS 64
// Up to this many rows are too few to share out, so threads share the depth. Half as many do not repay a copy.
#define FEW_ROWS 64
#define MAX_SLICES 16

struct thin_job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    int side;
    int64_t task_rows, tasks_per_batch;
    int64_t chunk_depth, chunks, slices;
    int64_t held_pitch; // of the copy of the held factor; 0 where it is read in place
    float *slice_sums;  // [slice][column][MAX_TASK_ROWS]
};

static struct lt_region region_of(const struct thin_job *job, int64_t task) {
    const int64_t *ne = job->step->dst.ne;
    const int64_t batch = task / job->tasks_per_batch;
    const int64_t first = task % job->tasks_per_batch * job->task_rows;
    struct lt_region region = {.first = {0, 0, batch % ne[2], batch / ne[2]},
                               .row_axis = 1 - job->side,
                               .column_axis = job->side,
                               .rows = ne[1 - job->side],
                               .columns = lt_min(job->task_rows, ne[job->side] - first)};
    region.first[job->side] = first;
    return region;
}

static void run_task(void *argument, int64_t task, int worker) {
    const struct thin_job *job = argument;
    const struct lt_step *step = job->step;
    const struct lt_region region = region_of(job, task / job->slices);
    const int64_t batch = task / job->slices / job->tasks_per_batch;
    const int64_t slice = task % job->slices;
    float *memory = lt_cpu_worker_memory(job->cpu, worker);
    float *sums = job->slices > 1 ? job->slice_sums + slice * region.rows * MAX_TASK_ROWS : memory;
    const int64_t first_chunk = job->chunks * slice / job->slices;
    for (int64_t chunk = first_chunk; chunk < job->chunks * (slice + 1) / job->slices; chunk++) {
        const int64_t k = chunk * job->chunk_depth;
        const int64_t depth = lt_min(job->chunk_depth, step->src[0].ne[0] - k);
        struct lt_block held = lt_block_at(lt_matmul_factor(step, 1 - job->side, batch), 0, k);
        if (job->held_pitch) {
            float *copy = memory + region.rows * MAX_TASK_ROWS;
            LT_KERNELS(lt_block_kernels)->load(copy, job->held_pitch, held, region.rows, depth);
            held = lt_block_of_floats(copy, job->held_pitch);
        }
        const struct lt_dots dots = {
            .streamed = lt_block_at(lt_matmul_factor(step, job->side, batch), region.first[job->side], k),
            .held = (const float *)held.data,
            .held_pitch = held.stride / (int64_t)sizeof(float),
            .n_streamed = region.columns,
            .n_held = region.rows,
            .depth = depth,
            .out = sums,
            .out_pitch = MAX_TASK_ROWS,
            .adds = chunk > first_chunk,
        };
        LT_KERNELS(lt_dot_kernels)->multiply(&dots);
    }
    if (job->slices == 1) {
        lt_cpu_store_results(step, &region, lt_block_of_floats(sums, MAX_TASK_ROWS));
    }
}

static void add_slices(const struct thin_job *job) {
    const struct lt_region region = region_of(job, 0);
    for (int64_t i = region.rows; i < job->slices * region.rows; i++) {
        for (int64_t column = 0; column < region.columns; column++) {
            job->slice_sums[i % region.rows * MAX_TASK_ROWS + column] += job->slice_sums[i * MAX_TASK_ROWS + column];
        }
    }
    lt_cpu_store_results(job->step, &region, lt_block_of_floats(job->slice_sums, MAX_TASK_ROWS));
}

bool lt_matmul_thin(struct lt_cpu *cpu, const struct lt_step *step, int side) {
    const struct lt_view *held = &step->src[1 - side];
    const int64_t depth = held->ne[0];
    const int64_t columns = held->ne[1];
    const int64_t rows = step->src[side].ne[1];
    const int64_t batches = lt_matmul_batches(step);
    const int64_t row_bytes = depth * step->src[side].unit;
    const int n_threads = lt_cpu_threads_for(cpu, batches * rows * (row_bytes / 8 + columns * (depth / 16 + 4)));

    struct thin_job job = {cpu, step, .side = side};
    const int64_t chunk_floats = columns >= 4 && columns <= 10 ? SHORT_CHUNK_FLOATS : CHUNK_FLOATS;
    const int64_t chunks = lt_clamp((depth * columns + chunk_floats / 2) / chunk_floats, 1, MAX_CHUNKS);
    job.chunk_depth = lt_round_up(lt_div_up(depth, chunks), 16);
    job.chunks = lt_div_up(depth, job.chunk_depth);
    job.slices = batches == 1 && rows <= FEW_ROWS && job.chunks >= MAX_SLICES / 2 ? lt_min(job.chunks, MAX_SLICES) : 1;
    const bool copies =
        (chunks > 1 && columns > 1 && rows > FEW_ROWS / 2) || held->type != GGML_TYPE_F32 || held->nb[0] != held->unit;
    job.held_pitch = copies ? lt_odd_lines(job.chunk_depth) : 0;

    // A task that fetches the held factor anew must be long enough to pay for that.
    const int64_t most_rows =
        copies || chunks > 1 ? MAX_TASK_ROWS : lt_clamp(TASK_BYTES / row_bytes, 16, MAX_TASK_ROWS);
    const int64_t fair_share = job.slices > 1 ? rows : lt_div_up(rows, lt_div_up(n_threads, batches));
    job.task_rows = lt_even_block(rows, lt_min(most_rows, lt_round_up(fair_share, 4)), 4);
    job.tasks_per_batch = lt_div_up(rows, job.task_rows);
    job.slice_sums = lt_scratch_reserve(&cpu->shared, (size_t)(job.slices * columns * MAX_TASK_ROWS) * sizeof(float));
    if (!job.slice_sums ||
        !lt_cpu_reserve_workers(cpu, (size_t)(columns * (MAX_TASK_ROWS + job.held_pitch)) * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, batches * job.tasks_per_batch * job.slices, run_task, &job);
    if (job.slices > 1) {
        add_slices(&job);
    }
    return true;
}
