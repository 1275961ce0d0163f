// The ATTENTION step. A task takes a block of rows, which are the queries of heads that share their keys and values.
#include "plan/attention.h"

#include <float.h>
#include <math.h>

#include "cpu/cpu.h"
#include "cpu/kernels/attention.h"
#include "cpu/kernels/block.h"

// A block's queries and sums stay in the second-level cache, and share the conversion of each tile.
#define BLOCK_FLOATS 49152
#define PREFETCHED_ROWS 16

struct job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    const struct lt_attention_kernels *kernels;
    int64_t sharers, n_rows;
    int64_t depth, width; // padded
    int64_t block_rows, row_blocks;
    bool is_wide;
    int64_t panel; // the rows that one call of a kernel takes
};

struct task {
    const struct job *job;
    int64_t first_row, n_rows, first_head, item;
    float *queries, *sums, *peaks, *totals, *keys, *values, *biases, *row;
};

// Gives the task its arrays when there is memory, and returns the floats that they take.
static int64_t lay_out(struct task *task, float *memory) {
    const struct job *job = task->job;
    float **arrays[] = {&task->queries, &task->sums,   &task->peaks,  &task->totals,
                        &task->keys,    &task->values, &task->biases, &task->row};
    const int64_t copied_keys = job->is_wide ? LT_KEY_TILE : 0;
    const int64_t sizes[] = {
        job->block_rows * job->depth, job->block_rows * job->width, job->block_rows,          job->block_rows,
        copied_keys * job->depth,     copied_keys * job->width,     LT_KEY_TILE * job->panel, job->width};
    int64_t used = 0;
    for (size_t i = 0; i < LT_COUNT(sizes); i++) {
        *arrays[i] = memory ? memory + used : NULL;
        used += lt_round_up(sizes[i], LT_CACHE_LINE / sizeof(float));
    }
    return used;
}

static int64_t head_of(const struct task *task, int64_t row) {
    return task->first_head + (task->first_row + row) % task->job->sharers;
}

static int64_t query_of(const struct task *task, int64_t row) {
    return (task->first_row + row) / task->job->sharers;
}

// Where a row starts among the queries or the sums.
static int64_t start_of(const struct job *job, int64_t row, int64_t length) {
    return job->is_wide ? row / job->panel * job->panel * length + row % job->panel : row * length;
}

static void start_rows(const struct task *task) {
    const struct job *job = task->job;
    const struct lt_step *step = job->step;
    const int64_t spacing = job->is_wide ? job->panel : 1;
    const float scale = step->floats[LT_SCORE_SCALE];
    for (int64_t row = 0; row < task->n_rows; row++) {
        const float *query =
            (const float *)lt_view_at(&step->src[LT_QUERIES], 0, query_of(task, row), head_of(task, row), task->item);
        float *to = task->queries + start_of(job, row, job->depth);
        for (int64_t i = 0; i < step->src[LT_QUERIES].ne[0]; i++) {
            to[i * spacing] = query[i] * scale;
        }
        task->peaks[row] = -FLT_MAX;
        if (step->src[LT_SINKS].data) {
            const float sink = *(const float *)lt_view_at(&step->src[LT_SINKS], head_of(task, row), 0, 0, 0);
            task->peaks[row] = fmaxf(sink, -FLT_MAX);
            task->totals[row] = expf(sink - task->peaks[row]);
        }
    }
}

static float mask_slope(const struct lt_step *step, int64_t head) {
    int64_t whole = 1;
    while (whole * 2 <= step->dst.ne[2]) {
        whole *= 2;
    }
    const float position = head < whole ? (float)(head + 1) : (float)(head - whole) + 0.5F;
    return exp2f(-step->floats[LT_MAX_BIAS] * position / (float)whole);
}

// Returns whether any of these rows sees any of the keys.
static bool load_biases(const struct task *task, int64_t first_row, int64_t n_rows, int64_t first_key, int64_t n_keys) {
    const struct lt_step *step = task->job->step;
    const struct lt_view *mask = &step->src[LT_MASK];
    int32_t differences = 0;
    for (int64_t row = first_row; row < first_row + n_rows; row++) {
        const int64_t index[] = {first_key, query_of(task, row), head_of(task, row) % mask->ne[2],
                                 task->item % mask->ne[3]};
        float *biases = task->biases + (row - first_row) * LT_KEY_TILE;
        LT_KERNELS(lt_block_kernels)->load(biases, 0, lt_block_of_view(mask, index, 1, 0), 1, n_keys);
        for (int64_t key = 0; !differences && key < n_keys; key++) {
            differences = lt_float_bits(biases[key]) ^ lt_float_bits(-INFINITY);
        }
        if (step->floats[LT_MAX_BIAS] > 0) {
            const float slope = mask_slope(step, head_of(task, row));
            for (int64_t key = 0; key < n_keys; key++) {
                biases[key] *= slope;
            }
        }
    }
    return differences != 0;
}

static struct lt_block rows_of(const struct task *task, int source, int64_t first_key) {
    const struct lt_step *step = task->job->step;
    const struct lt_view *view = &step->src[source];
    const int64_t index[] = {0, first_key, task->first_head * view->ne[2] / step->dst.ne[2],
                             task->item * view->ne[3] / step->dst.ne[3]};
    return lt_block_of_view(view, index, 1, 0);
}

static struct lt_block copy_tile(const struct task *task, int source, float *to, int64_t pitch, int64_t first_key,
                                 int64_t n_keys) {
    const struct lt_view *view = &task->job->step->src[source];
    const struct lt_block rows = rows_of(task, source, first_key);
    // A head's rows lie far apart in a cache that holds all heads side by side, so the hardware does not fetch ahead.
    const int64_t n_next = lt_min(LT_KEY_TILE, view->ne[1] - first_key - n_keys);
    const int64_t row_bytes = view->ne[0] * view->unit;
    for (int64_t key = 0; key < n_keys; key += PREFETCHED_ROWS) {
        for (int64_t next = key; rows.stride != row_bytes && next < lt_min(key + PREFETCHED_ROWS, n_next); next++) {
            for (int64_t line = 0; line < row_bytes; line += LT_CACHE_LINE) {
                __builtin_prefetch(lt_block_at(rows, n_keys + next, 0).data + line, 0, 2);
            }
        }
        LT_KERNELS(lt_block_kernels)
            ->load(to + key * pitch, pitch, lt_block_at(rows, key, 0), lt_min(PREFETCHED_ROWS, n_keys - key),
                   view->ne[0]);
    }
    return lt_block_of_floats(to, pitch);
}

static void attend_tile(const struct task *task, int64_t first_key) {
    const struct job *job = task->job;
    const struct lt_step *step = job->step;
    struct lt_key_tile tile = {.n_keys = lt_min(LT_KEY_TILE, step->src[LT_KEYS].ne[1] - first_key),
                               .keys = rows_of(task, LT_KEYS, first_key),
                               .values = rows_of(task, LT_VALUES, first_key),
                               .depth = step->src[LT_KEYS].ne[0],
                               .width = step->dst.ne[0],
                               .biases = step->src[LT_MASK].data ? task->biases : NULL};
    bool loaded = !job->is_wide;
    for (int64_t row = 0; row < task->n_rows; row += job->panel) {
        const int64_t n_rows = lt_min(job->panel, task->n_rows - row);
        if (tile.biases && !load_biases(task, row, n_rows, first_key, tile.n_keys)) {
            continue;
        }
        if (!loaded) {
            tile.keys = copy_tile(task, LT_KEYS, task->keys, job->depth, first_key, tile.n_keys);
            tile.values = copy_tile(task, LT_VALUES, task->values, job->width, first_key, tile.n_keys);
            loaded = true;
        }
        const struct lt_attention_block block = {n_rows,
                                                 job->depth,
                                                 job->width,
                                                 step->floats[LT_SOFTCAP],
                                                 task->queries + row * job->depth,
                                                 task->sums + row * job->width,
                                                 task->peaks + row,
                                                 task->totals + row};
        (job->is_wide ? job->kernels->wide : job->kernels->narrow)(&block, &tile);
    }
}

static void finish_rows(const struct task *task) {
    const struct job *job = task->job;
    const struct lt_view *dst = &job->step->dst;
    const int64_t spacing = job->is_wide ? job->panel : 1;
    for (int64_t row = 0; row < task->n_rows; row++) {
        const float *sums = task->sums + start_of(job, row, job->width);
        const float share = task->totals[row] == 0 ? 0 : 1 / task->totals[row];
        for (int64_t i = 0; i < dst->ne[0]; i++) {
            task->row[i] = sums[i * spacing] * share;
        }
        const int64_t index[] = {0, query_of(task, row), head_of(task, row), task->item};
        LT_KERNELS(lt_block_kernels)->store(lt_block_of_view(dst, index, 1, 0), task->row, 0, 1, dst->ne[0]);
    }
}

static void run_task(void *argument, int64_t index, int worker) {
    const struct job *job = argument;
    const int64_t n_groups = job->step->dst.ne[2] / job->sharers;
    struct task task = {job, .first_row = index % job->row_blocks * job->block_rows,
                        .first_head = index / job->row_blocks % n_groups * job->sharers,
                        .item = index / job->row_blocks / n_groups};
    task.n_rows = lt_min(job->block_rows, job->n_rows - task.first_row);
    float *memory = lt_cpu_worker_memory(job->cpu, worker);
    memset(memory, 0, (size_t)lay_out(&task, memory) * sizeof *memory);
    start_rows(&task);
    for (int64_t key = 0; key < job->step->src[LT_KEYS].ne[1]; key += LT_KEY_TILE) {
        attend_tile(&task, key);
    }
    finish_rows(&task);
}

struct lt_kernel *lt_cpu_attention(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel narrow = {.name = "cpu.attention.narrow"};
    static struct lt_kernel wide = {.name = "cpu.attention.wide"};
    struct job job = {cpu, step, LT_KERNELS(lt_attention_kernels), .sharers = lt_attention_sharers(step)};
    job.n_rows = step->dst.ne[1] * job.sharers;
    job.depth = lt_round_up(step->src[LT_KEYS].ne[0], job.kernels->unit);
    job.width = lt_round_up(step->dst.ne[0], job.kernels->unit);
    job.is_wide = job.n_rows > job.kernels->most_narrow;
    job.panel = job.is_wide ? job.kernels->panel : job.n_rows;

    const int64_t n_groups = step->dst.ne[2] / job.sharers * step->dst.ne[3];
    const int64_t work = n_groups * step->src[LT_KEYS].ne[1] * (job.depth + job.width) * (job.n_rows + 4);
    const int n_threads = lt_cpu_threads_for(cpu, work / 16);
    const int64_t fair_share = lt_div_up(job.n_rows, lt_div_up((job.is_wide ? 4L : 1L) * n_threads, n_groups));
    job.block_rows = lt_even_block(job.n_rows, lt_min(BLOCK_FLOATS / (job.depth + job.width), fair_share),
                                   job.is_wide ? job.panel : 1);
    job.row_blocks = lt_div_up(job.n_rows, job.block_rows);
    if (!lt_cpu_reserve_workers(cpu, (size_t)lay_out(&(struct task){.job = &job}, NULL) * sizeof(float))) {
        return NULL;
    }
    lt_cpu_run(cpu, n_threads, n_groups * job.row_blocks, run_task, &job);
    return job.is_wide ? &wide : &narrow;
}
