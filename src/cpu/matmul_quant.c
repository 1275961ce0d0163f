// Products with quantized weights. The activations are rounded first; then a task takes a block of rows and columns.
#include "cpu/kernels/quant.h"
#include "cpu/matmul.h"
#include "cpu/program.h"

// A block's sums and rounded columns stay in the second-level cache.
#define MAX_BLOCK_COLUMNS 256
#define MAX_TASK_ROWS 256
#define ROUNDED_COLUMNS 8

struct job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    const struct lt_quant_kernels *kernels;
    const struct lt_layout *layout;
    struct lt_byte_chunk *rounded; // by batch item, block of columns, chunk and column
    int64_t depth, n_chunks;
    int64_t task_rows, row_blocks;
    int64_t block_columns, column_blocks;
};

static const struct lt_quant_kernels *best_kernels(void) {
#ifdef __x86_64__
    if (lt_cpu_isa() == LT_ISA_AVX512 && !__builtin_cpu_supports("avx512vnni")) {
        return &lt_quant_kernels_avx2;
    }
#endif
    return LT_KERNELS(lt_quant_kernels);
}

static struct lt_byte_chunk *rounded_at(const struct job *job, int64_t batch, int64_t column, int64_t chunk) {
    const int64_t block = batch * job->column_blocks + column / job->block_columns;
    return job->rounded + (block * job->n_chunks + chunk) * job->block_columns + column % job->block_columns;
}

static void round_columns(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const int64_t n_columns = job->step->dst.ne[1];
    const int64_t end = lt_min((task + 1) * ROUNDED_COLUMNS, n_columns * lt_matmul_batches(job->step));
    for (int64_t index = task * ROUNDED_COLUMNS; index < end; index++) {
        const struct lt_block column =
            lt_block_at(lt_matmul_factor(job->step, 1, index / n_columns), index % n_columns, 0);
        struct lt_byte_chunk *to = rounded_at(job, index / n_columns, index % n_columns, 0);
        for (int64_t first = 0; first < job->depth; first += LT_QUANT_CHUNK, to += job->block_columns) {
            const int64_t depth = lt_min(LT_QUANT_CHUNK, job->depth - first);
            const struct lt_block part = lt_block_at(column, 0, first);
            const bool in_place = part.type == GGML_TYPE_F32 && part.step == sizeof(float);
            float copy[LT_QUANT_CHUNK];
            if (!in_place) {
                LT_KERNELS(lt_block_kernels)->load(copy, 0, part, 1, depth);
            }
            job->kernels->round_chunk(job->layout, in_place ? (const float *)part.data : copy, depth, to);
        }
    }
}

// One vector of rows, from `row`, over part of the depth. Where the matrix ends first, they are a padded copy.
static struct lt_quant_rows rows_at(const struct job *job, struct lt_block weights, int64_t row, int64_t first,
                                    int64_t depth, char *spare) {
    const int64_t lanes = job->kernels->lanes;
    const int64_t present = lt_clamp(job->step->dst.ne[0] - row, 0, lanes);
    const int64_t skipped = first / job->layout->elements * job->layout->bytes;
    const int64_t ahead = job->step->dst.ne[1] == 1 ? lanes : lanes * job->kernels->panel_vectors;
    const char *start = weights.data + row * weights.stride;
    struct lt_quant_rows rows = {weights.type, start + skipped, weights.stride, depth,
                                 start + ahead * weights.stride + skipped * lanes};
    if (present < lanes) {
        const int64_t bytes = depth / job->layout->elements * job->layout->bytes;
        memset(spare, 0, (size_t)(lanes * bytes));
        for (int64_t i = 0; i < present; i++) {
            memcpy(spare + i * bytes, rows.data + i * rows.stride, (size_t)bytes);
        }
        rows.data = spare;
        rows.stride = bytes;
    }
    return rows;
}

static size_t sums_bytes(const struct job *job) {
    const int64_t panel_rows = (int64_t)job->kernels->lanes * job->kernels->panel_vectors;
    return (size_t)lt_round_up(lt_max(MAX_TASK_ROWS, panel_rows * job->block_columns) * (int64_t)sizeof(float),
                               LT_CACHE_LINE);
}

// `region` has the task's columns as its rows, and one panel of rows as its columns.
static void multiply_panel(const struct job *job, int64_t batch, const struct lt_region *region, char *memory) {
    const struct lt_quant_kernels *kernels = job->kernels;
    const struct lt_block weights = lt_matmul_factor(job->step, 0, batch);
    const int64_t panel_rows = (int64_t)kernels->lanes * kernels->panel_vectors;
    float *sums = (float *)memory;
    char *panel = memory + sums_bytes(job);
    memset(sums, 0, (size_t)(panel_rows * region->rows) * sizeof *sums);
    for (int64_t chunk = 0; chunk < job->n_chunks; chunk++) {
        const int64_t depth = lt_min(LT_QUANT_CHUNK, job->depth - chunk * LT_QUANT_CHUNK);
        for (int v = 0; v < kernels->panel_vectors; v++) {
            const struct lt_quant_rows rows = rows_at(job, weights, region->first[0] + (int64_t)v * kernels->lanes,
                                                      chunk * LT_QUANT_CHUNK, depth, panel + kernels->panel_bytes);
            kernels->unpack(&rows, panel, v);
        }
        kernels->multiply(job->layout, panel, depth, rounded_at(job, batch, region->first[1], chunk), region->rows,
                          sums);
    }
    lt_cpu_store_results(job->step, region, lt_block_of_floats(sums, panel_rows));
}

static void stream_rows(const struct job *job, int64_t batch, const struct lt_region *region, char *memory) {
    const struct lt_block weights = lt_matmul_factor(job->step, 0, batch);
    float *sums = (float *)memory;
    for (int64_t row = 0; row < region->columns; row += job->kernels->lanes) {
        const struct lt_quant_rows rows =
            rows_at(job, weights, region->first[0] + row, 0, job->depth, memory + sums_bytes(job));
        job->kernels->stream(&rows, rounded_at(job, batch, 0, 0), sums + row);
    }
    lt_cpu_store_results(job->step, region, lt_block_of_floats(sums, MAX_TASK_ROWS));
}

static void multiply_block(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const int64_t *ne = job->step->dst.ne;
    const int64_t batch = task / job->row_blocks / job->column_blocks;
    const int64_t column = task / job->row_blocks % job->column_blocks * job->block_columns;
    const int64_t first = task % job->row_blocks * job->task_rows;
    const struct lt_region region = {.first = {first, column, batch % ne[2], batch / ne[2]},
                                     .row_axis = 1,
                                     .rows = lt_min(job->block_columns, ne[1] - column),
                                     .columns = lt_min(job->task_rows, ne[0] - first)};
    (ne[1] == 1 ? stream_rows : multiply_panel)(job, batch, &region, lt_cpu_worker_memory(job->cpu, worker));
}

struct lt_kernel *lt_matmul_quantized(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel thin = {.name = "cpu.matmul.quant_thin"};
    static struct lt_kernel tiled = {.name = "cpu.matmul.quant_tiled"};
    const int64_t *ne = step->dst.ne;
    const int64_t batches = lt_matmul_batches(step);
    struct job job = {cpu, step, best_kernels(), lt_layout_of(step->src[0].type), .depth = step->src[0].ne[0]};
    const int64_t lanes = job.kernels->lanes;
    const int n_threads = lt_cpu_threads_for(cpu, batches * ne[0] * job.depth * (ne[1] + 8) / 96);
    job.n_chunks = lt_div_up(job.depth, LT_QUANT_CHUNK);
    job.block_columns = lt_even_block(ne[1], MAX_BLOCK_COLUMNS, 1);
    job.column_blocks = lt_div_up(ne[1], job.block_columns);
    job.task_rows = ne[1] > 1 ? lanes * job.kernels->panel_vectors
                              : lt_min(MAX_TASK_ROWS, lt_round_up(lt_div_up(ne[0], 4L * n_threads), lanes));
    job.row_blocks = lt_div_up(ne[0], job.task_rows);
    job.rounded = lt_scratch_reserve(
        &cpu->shared, (size_t)(batches * job.column_blocks * job.block_columns * job.n_chunks) * sizeof *job.rounded);
    const size_t spare_bytes = (size_t)lanes * ggml_row_size(step->src[0].type, job.depth);
    if (!job.rounded || !lt_cpu_reserve_workers(cpu, sums_bytes(&job) + job.kernels->panel_bytes + spare_bytes)) {
        return NULL;
    }
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, batches * ne[1] * job.depth), lt_div_up(batches * ne[1], ROUNDED_COLUMNS),
               round_columns, &job);
    lt_cpu_run(cpu, n_threads, batches * job.column_blocks * job.row_blocks, multiply_block, &job);
    return ne[1] == 1 ? &thin : &tiled;
}
