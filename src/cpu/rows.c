// The steps that work along rows and columns of floats: ROWS, COLUMN_SUM and UPDATE.
#include "cpu/kernels/rows.h"

#include "cpu/cpu.h"
#include "cpu/program.h"

enum {
    TASK_ELEMENTS = 8192,
    ROW_OVERHEAD = 32,      // starting a row takes about as long as this many elements
    CACHED_ELEMENTS = 4096, // results that are still in the first-level cache for a program
    FEWEST_SHORT_ROWS = 8,
    SHORT_ROW_GROUP = 16, // fills the lanes of any instruction set
};

struct job {
    const struct lt_step *step;
    const struct lt_row_kernels *kernels;
    int64_t piece, n_pieces; // of the axis that is summed over
    int64_t n_items, items_per_task;
    int64_t band; // the columns of an item
    bool is_short;
};

static void run_items(struct lt_cpu *cpu, struct job *job, int64_t item_elements, int64_t elements_per_cycle,
                      lt_task_fn fn) {
    job->kernels = LT_KERNELS(lt_row_kernels);
    job->items_per_task =
        lt_round_up(lt_max(1, TASK_ELEMENTS / (item_elements + ROW_OVERHEAD)), job->is_short ? SHORT_ROW_GROUP : 1);
    const int64_t cycles = job->n_items * (item_elements + ROW_OVERHEAD) / elements_per_cycle;
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, cycles), lt_div_up(job->n_items, job->items_per_task), fn, job);
}

static int64_t row_length(const struct lt_step *step) {
    return step->src[0].data ? step->src[0].ne[0] : step->dst.ne[0];
}

static struct lt_row_operand operand_at(const struct lt_view *view, int64_t column, const int64_t *at) {
    return view->data ? (struct lt_row_operand){(float *)lt_view_at(view, column, at[1], at[2], at[3]),
                                                view->nb[1] / (int64_t)sizeof(float), view->ne[0]}
                      : (struct lt_row_operand){0};
}

// An item is a piece of a row. `at` counts pieces along axis 0.
static void rows_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t ne[GGML_MAX_DIMS] = {job->n_pieces, step->dst.ne[1], step->dst.ne[2], step->dst.ne[3]};
    const int64_t most = job->n_pieces > 1                              ? 1
                         : step->program.n_stages > 0 && !job->is_short ? lt_max(1, CACHED_ELEMENTS / job->piece)
                                                                        : ne[1];
    struct lt_row_run run = {.put_stride = job->n_pieces, .constants = step->floats};
    int64_t *at = run.position;
    const int64_t end = lt_min((task + 1) * job->items_per_task, job->n_items);
    for (int64_t item = task * job->items_per_task; item < end; item += run.count) {
        for (int64_t axis = 0, rest = item; axis < GGML_MAX_DIMS; rest /= ne[axis++]) {
            at[axis] = rest % ne[axis];
        }
        run.count = lt_min(most, lt_min(end - item, ne[1] - at[1]));
        run.length = lt_min(job->piece, row_length(step) - at[0] * job->piece);
        run.dst = operand_at(&step->dst, at[0], at);
        for (int i = 0; i < LT_ROW_SOURCES; i++) {
            run.src[i] = operand_at(&step->src[i], at[0] * job->piece, at);
        }
        if (job->is_short) {
            LT_KERNELS(lt_short_row_kernels)->apply((enum lt_row_function)step->ints[0], &run);
        } else {
            job->kernels->apply[step->ints[0]](&run);
        }
        if (step->program.n_stages > 0) {
            const struct lt_region region = {{0, at[1], at[2], at[3]}, 1, 0, run.count, step->dst.ne[0]};
            lt_cpu_store_results(step, &region, lt_block_of_view(&step->dst, region.first, 1, 0));
        }
    }
}

// Lays all rows along axis 1, if the strides allow it and the function does not ask where a row lies.
static bool line_up(struct lt_step *step) {
    const int32_t function = step->ints[0];
    const bool has_slopes = (function == LT_ROW_SOFTMAX || function == LT_ROW_SOFTMAX_BACK) && step->floats[1] > 0;
    const int64_t rows = lt_view_count(&step->dst) / step->dst.ne[0];
    bool possible = function != LT_ROW_CAUSAL_MASK && !has_slopes;
    for (int i = 0; possible && i < LT_ROW_SOURCES; i++) {
        possible = !step->src[i].data || lt_view_reshape(&step->src[i], (int64_t[]){step->src[i].ne[0], rows, 1, 1});
    }
    return possible && lt_reshape_results(step, (int64_t[]){step->dst.ne[0], rows, 1, 1});
}

// The more sums across lanes a function waits for, the longer the rows that are worth transposing.
static int64_t longest_short_row(int32_t function) {
    return function == LT_ROW_NORM || function == LT_ROW_NORM_BACK ? LT_MAX_SHORT_ROW
           : function == LT_ROW_SUM                                ? 32
                                                                   : 64;
}

struct lt_kernel *lt_cpu_rows(struct lt_cpu *cpu, const struct lt_step *step) {
#define ROW_KERNEL(NAME, function) {{.name = "cpu.rows." #function}, {.name = "cpu.rows." #function ".short"}},
    static struct lt_kernel kernels[][2] = {LT_ROW_FUNCTIONS(ROW_KERNEL)};
    struct lt_step lined_up;
    if (step->dst.ne[2] * step->dst.ne[3] > 1) {
        lined_up = *step;
        step = line_up(&lined_up) ? &lined_up : step;
    }
    struct job job = {.step = step,
                      .piece = step->ints[1] ? lt_min(step->ints[1], row_length(step)) : row_length(step)};
    job.n_pieces = lt_div_up(row_length(step), job.piece);
    job.n_items = job.n_pieces * (lt_view_count(&step->dst) / step->dst.ne[0]);
    job.is_short =
        job.n_pieces == 1 && job.piece <= longest_short_row(step->ints[0]) && step->dst.ne[1] >= FEWEST_SHORT_ROWS;
    run_items(cpu, &job, job.piece, step->ints[0] == LT_ROW_SUM ? 4 : 1, rows_task);
    return &kernels[step->ints[0]][job.is_short];
}

// An item is a band of columns in one piece of one matrix.
static void column_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_view *src = &job->step->src[0];
    const int64_t n_bands = lt_div_up(src->ne[0], job->band);
    const int64_t first = task * job->items_per_task;
    int64_t column = first % n_bands * job->band, piece = first / n_bands % job->n_pieces;
    int64_t matrix = first / n_bands / job->n_pieces;
    for (int64_t left = lt_min(job->items_per_task, job->n_items - first); left > 0; left--) {
        job->kernels->sum_columns((float *)lt_view_at(&job->step->dst, column, piece, matrix, 0),
                                  (const float *)lt_view_at(src, column, piece * job->piece, matrix, 0), src->ne[0],
                                  lt_min(job->piece, src->ne[1] - piece * job->piece),
                                  lt_min(job->band, src->ne[0] - column), job->step->floats[0]);
        column = column + job->band < src->ne[0] ? column + job->band : 0;
        piece += column == 0;
        matrix += piece == job->n_pieces;
        piece = piece == job->n_pieces ? 0 : piece;
    }
}

struct lt_kernel *lt_cpu_column_sum(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.column_sum"};
    const int64_t *ne = step->src[0].ne;
    if (ne[0] == 1) {
        struct lt_step rows = *step;
        rows.dst = lt_view_permute(step->dst, 1, 2, 0, 3);
        rows.src[0] = lt_view_permute(step->src[0], 1, 2, 0, 3);
        rows.ints[0] = LT_ROW_SUM;
        return lt_cpu_rows(cpu, &rows);
    }
    struct job job = {.step = step, .piece = lt_min(step->ints[1], ne[1]), .n_pieces = step->dst.ne[1]};
    // Wide bands read memory in order, and each thread needs some.
    const int64_t others = job.n_pieces * ne[2];
    const int64_t bands =
        lt_max(lt_div_up(ne[0], LT_MAX_SUMMED_COLUMNS), lt_div_up(2 * (int64_t)cpu->n_threads, others));
    job.band = lt_min(ne[0], lt_round_up(lt_div_up(ne[0], bands), 128));
    job.n_items = lt_div_up(ne[0], job.band) * others;
    run_items(cpu, &job, job.band * job.piece, 4, column_task);
    return &kernel;
}

static void update_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_view *src = job->step->src;
    const int64_t first = task * TASK_ELEMENTS;
    struct lt_update update = {.weights = (float *)job->step->dst.data + first,
                               .gradients = (const float *)src[1].data + first,
                               .hyperparameters = (const float *)src[0].data,
                               .count = lt_min(TASK_ELEMENTS, src[1].ne[0] - first)};
    for (int i = 0; i < 2 && src[2 + i].data; i++) {
        update.moments[i] = (float *)src[2 + i].data + first;
    }
    job->kernels->update(&update);
}

struct lt_kernel *lt_cpu_update(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "cpu.update.sgd"}, {.name = "cpu.update.adamw"}};
    struct job job = {.step = step, .n_items = lt_div_up(step->dst.ne[0], TASK_ELEMENTS)};
    run_items(cpu, &job, lt_min(step->dst.ne[0], TASK_ELEMENTS), 1, update_task);
    return &kernels[step->src[2].data != NULL];
}
