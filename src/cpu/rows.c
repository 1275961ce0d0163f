// The ROWS step.
#include "cpu/kernels/rows.h"

#include "cpu/cpu.h"
#include "cpu/program.h"
#include "cpu/streaming.h"

enum {
    ROW_OVERHEAD = 16, // starting a row takes about as long as this many elements
    MAX_STREAMED_ROW = 65536,
    FEWEST_SHORT_ROWS = 8,
};

// An item is a piece of a row.
struct job {
    const struct lt_cpu *cpu;
    struct lt_step step;
    struct lt_step reshaped; // where the program sees dst in another shape than the rows have
    bool is_reshaped;
    const float *gains, *biases;
    int64_t piece, n_pieces;
    int64_t n_items, items_per_task;
    int64_t items_per_run;
    bool is_short;
    // Results past the cache are stored by the kernel, or else staged in the worker's memory for the program's code.
    bool streams, is_staged;
};

static int64_t row_length(const struct lt_step *step) {
    return step->src[0].data ? step->src[0].ne[0] : step->dst.ne[0];
}

static struct lt_row_operand operand_at(const struct lt_view *view, int64_t column, const int64_t *at) {
    return view->data ? (struct lt_row_operand){(float *)lt_view_at(view, column, at[1], at[2], at[3]),
                                                view->nb[1] / (int64_t)sizeof(float), view->ne[0]}
                      : (struct lt_row_operand){0};
}

// Runs the program on the results of a run, which are whole rows of the reshaped dst from `place` on.
static void run_reshaped_program(const struct lt_step *step, const struct lt_row_run *run, const float *place) {
    const int64_t *ne = step->dst.ne;
    const int64_t first = (place - (const float *)step->dst.data) / ne[0],
                  end = first + run->count * run->length / ne[0];
    for (int64_t row = first, rows; row < end; row += rows) {
        rows = lt_min(end - row, ne[1] - row % ne[1]);
        const struct lt_region region = {{0, row % ne[1], row / ne[1] % ne[2], row / ne[1] / ne[2]}, 1, 0, rows, ne[0]};
        lt_cpu_store_results(step, &region, lt_block_of_floats(run->dst.data + (row - first) * ne[0], ne[0]));
    }
}

// `at` counts pieces along axis 0.
static void run_task(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_step *step = &job->step;
    const int64_t ne[GGML_MAX_DIMS] = {job->n_pieces, step->dst.ne[1], step->dst.ne[2], step->dst.ne[3]};
    struct lt_row_run run = {
        .put_stride = job->n_pieces, .gains = job->gains, .biases = job->biases, .constants = step->floats};
    run.scratch = job->streams ? lt_cpu_worker_memory(job->cpu, worker) : NULL;
    int64_t *at = run.position;
    const int64_t end = lt_min((task + 1) * job->items_per_task, job->n_items);
    for (int64_t item = task * job->items_per_task; item < end; item += run.count) {
        for (int64_t axis = 0, rest = item; axis < GGML_MAX_DIMS; rest /= ne[axis++]) {
            at[axis] = rest % ne[axis];
        }
        run.count = lt_min(job->items_per_run, lt_min(end - item, ne[1] - at[1]));
        run.length = lt_min(job->piece, row_length(step) - at[0] * job->piece);
        run.dst = operand_at(&step->dst, at[0], at);
        const float *place = run.dst.data;
        if (job->is_staged) {
            run.dst = (struct lt_row_operand){lt_cpu_worker_memory(job->cpu, worker), run.length, run.length};
        }
        for (int i = 0; i < LT_ROW_SOURCES; i++) {
            run.src[i] = operand_at(&step->src[i], at[0] * job->piece, at);
        }
        if (job->is_short) {
            LT_KERNELS(lt_short_row_kernels)->apply((enum lt_row_function)step->ints[0], &run);
        } else {
            LT_KERNELS(lt_row_kernels)->apply[step->ints[0]](&run);
        }
        if (job->is_reshaped) {
            run_reshaped_program(&job->reshaped, &run, place);
        } else if (step->program.n_stages > 0 || job->is_staged) {
            const struct lt_region region = {{0, at[1], at[2], at[3]}, 1, 0, run.count, step->dst.ne[0]};
            lt_cpu_store_results(step, &region, lt_block_of_floats(run.dst.data, run.dst.pitch));
        }
    }
}

// Lays all rows along axis 1, if the strides allow it and the function does not ask where a row lies.
static void line_up(struct lt_step *step) {
    const int32_t function = step->ints[0];
    const bool has_slopes = (function == LT_ROW_SOFTMAX || function == LT_ROW_SOFTMAX_BACK) && step->floats[1] > 0;
    const int64_t rows = lt_view_count(&step->dst) / step->dst.ne[0];
    bool possible = rows > step->dst.ne[1] && function != LT_ROW_CAUSAL_MASK && !has_slopes;
    struct lt_view src[LT_ROW_SOURCES];
    for (int i = 0; possible && i < LT_ROW_SOURCES; i++) {
        src[i] = step->src[i];
        possible = !src[i].data || lt_view_reshape(&src[i], (int64_t[]){src[i].ne[0], rows, 1, 1});
    }
    if (possible && lt_reshape_results(step, (int64_t[]){step->dst.ne[0], rows, 1, 1})) {
        memcpy(step->src, src, sizeof src);
    }
}

// Removes the program's first stage, if it applies that formula with the same contiguous row everywhere, and returns
// that.
static const float *take_stage(struct lt_program *program, enum lt_formula formula) {
    const struct lt_stage *first = &program->stages[0];
    bool fits = program->n_stages > 0 && first->formula == formula && first->operand.nb[0] == sizeof(float);
    for (int axis = 1; fits && axis < GGML_MAX_DIMS; axis++) {
        fits = first->operand.nb[axis] == 0 || first->operand.ne[axis] == 1;
    }
    if (!fits) {
        return NULL;
    }
    const float *row = (const float *)first->operand.data;
    memmove(program->stages, first + 1, (size_t)--program->n_stages * sizeof *first);
    return row;
}

// Parts a step whose dst cuts each row into several: into its rows, and its program on rows as long as they can be.
static void part_from_program(struct lt_step *step, struct lt_step *program) {
    *program = *step;
    const int64_t *ne = step->dst.ne;
    if (row_length(step) % (ne[0] * ne[1]) == 0) {
        lt_reshape_results(program, (int64_t[]){ne[0] * ne[1], ne[2], ne[3], 1});
    }
    step->program.n_stages = 0;
    lt_view_reshape(&step->dst, step->src[0].ne);
}

struct lt_kernel *lt_cpu_rows(struct lt_cpu *cpu, const struct lt_step *step) {
#define ROW_KERNEL(NAME, function) {{.name = "cpu.rows." #function}, {.name = "cpu.rows." #function ".short"}},
    static struct lt_kernel kernels[][2] = {LT_ROW_FUNCTIONS(ROW_KERNEL)};
    const enum lt_row_function function = (enum lt_row_function)step->ints[0];
    struct job job;
    job.cpu = cpu;
    job.step = *step;
    job.is_reshaped = lt_row_stores_rows(function) && row_length(step) != step->dst.ne[0];
    if (job.is_reshaped) {
        part_from_program(&job.step, &job.reshaped);
    }
    step = &job.step;
    line_up(&job.step);
    job.piece = step->ints[1] ? lt_min(step->ints[1], row_length(step)) : row_length(step);
    job.n_pieces = lt_div_up(row_length(step), job.piece);
    job.n_items = job.n_pieces * (lt_view_count(&step->dst) / step->dst.ne[0]);
    job.is_short = job.n_pieces == 1 && job.piece <= LT_MAX_SHORT_ROW && job.step.dst.ne[1] >= FEWEST_SHORT_ROWS;
    job.gains = !job.is_short && lt_row_takes_gains(function) ? take_stage(&job.step.program, LT_FORMULA_MUL) : NULL;
    job.biases = job.gains ? take_stage(&job.step.program, LT_FORMULA_ADD) : NULL;

    const int64_t row_cost = job.piece + ROW_OVERHEAD, elements = job.n_items * row_cost;
    const int n_threads = lt_cpu_threads_for(cpu, function == LT_ROW_SUM ? elements / 4 : elements);
    const int64_t group = job.piece <= LT_ROW_BATCH_FLOATS / LT_MOST_LANES ? LT_MOST_LANES : 1;
    job.items_per_task = lt_round_up(lt_div_up(lt_task_elements(elements, n_threads), row_cost), group);
    const bool has_program = job.is_reshaped || step->program.n_stages > 0;
    const bool passes_cache = lt_row_stores_rows(function) && job.piece <= MAX_STREAMED_ROW &&
                              lt_cpu_streams_results(job.is_reshaped ? &job.reshaped : step);
    job.streams = passes_cache && !has_program && !job.is_short && lt_has_whole_lines(&step->dst);
    job.is_staged = passes_cache && !job.streams;
    const int64_t batch = lt_round_up(lt_max(1, LT_ROW_BATCH_FLOATS / job.piece), group);
    job.items_per_run = job.n_pieces > 1 ? 1 : has_program || job.is_staged ? batch : job.items_per_task;
    if (passes_cache && !lt_cpu_reserve_workers(cpu, (size_t)(batch * job.piece) * sizeof(float))) {
        return NULL;
    }
    lt_cpu_run(cpu, n_threads, lt_div_up(job.n_items, job.items_per_task), run_task, &job);
    return &kernels[function][job.is_short];
}
