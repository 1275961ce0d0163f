// The steps that work along rows and columns of floats: ROWS, COLUMN_SUM and UPDATE.
#include "cpu/kernels/rows.h"

#include "cpu/cpu.h"
#include "cpu/program.h"

enum {
    TASK_ELEMENTS = 8192,
    ROW_OVERHEAD = 64, // starting a row takes about as long as this many elements
    TASK_COLUMNS = 256,
};

struct job {
    const struct lt_step *step;
    const struct lt_row_kernels *kernels;
    int64_t piece, n_pieces; // of the axis that is summed over
    int64_t n_items, items_per_task;
};

static void run_items(struct lt_cpu *cpu, struct job *job, int64_t item_elements, int64_t elements_per_cycle,
                      lt_task_fn fn) {
    job->kernels = LT_KERNELS(lt_row_kernels);
    job->items_per_task = lt_max(1, TASK_ELEMENTS / (item_elements + ROW_OVERHEAD));
    const int64_t cycles = job->n_items * (item_elements + ROW_OVERHEAD) / elements_per_cycle;
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, cycles), lt_div_up(job->n_items, job->items_per_task), fn, job);
}

static int64_t row_length(const struct lt_step *step) {
    return step->src[0].data ? step->src[0].ne[0] : step->dst.ne[0];
}

static void run_program(const struct lt_step *step, const int64_t first[GGML_MAX_DIMS], int64_t rows) {
    const struct lt_region region = {{0, first[1], first[2], first[3]}, 1, 0, rows, step->dst.ne[0]};
    lt_cpu_store_results(step, &region, lt_block_of_view(&step->dst, region.first, 1, 0));
}

// An item is a piece of a row. `at` counts pieces along axis 0.
static void rows_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t ne[GGML_MAX_DIMS] = {job->n_pieces, step->dst.ne[1], step->dst.ne[2], step->dst.ne[3]};
    struct lt_row row = {.put_stride = job->n_pieces, .constants = step->floats};
    int64_t *at = row.position;
    int64_t item = task * job->items_per_task;
    const int64_t end = lt_min(item + job->items_per_task, job->n_items);
    for (int64_t axis = 0, rest = item; axis < GGML_MAX_DIMS; rest /= ne[axis++]) {
        at[axis] = rest % ne[axis];
    }
    for (int64_t pending = 1; item < end; item++, pending++) {
        row.dst = (float *)lt_view_at(&step->dst, at[0], at[1], at[2], at[3]);
        row.length = lt_min(job->piece, row_length(step) - at[0] * job->piece);
        for (int i = 0; i < LT_ROW_SOURCES; i++) {
            row.src[i] = step->src[i].data
                             ? (const float *)lt_view_at(&step->src[i], at[0] * job->piece, at[1], at[2], at[3])
                             : NULL;
        }
        job->kernels->apply[step->ints[0]](&row);
        if (step->program.n_stages > 0 && (item + 1 == end || at[1] + 1 == ne[1])) {
            run_program(step, (int64_t[]){0, at[1] + 1 - pending, at[2], at[3]}, pending);
            pending = 0;
        }
        for (int axis = 0; axis < GGML_MAX_DIMS && ++at[axis] == ne[axis]; axis++) {
            at[axis] = 0;
        }
    }
}

struct lt_kernel *lt_cpu_rows(struct lt_cpu *cpu, const struct lt_step *step) {
#define ROW_KERNEL(NAME, function) {.name = "cpu.rows." #function},
    static struct lt_kernel kernels[] = {LT_ROW_FUNCTIONS(ROW_KERNEL)};
    struct job job = {.step = step,
                      .piece = step->ints[1] ? lt_min(step->ints[1], row_length(step)) : row_length(step)};
    job.n_pieces = lt_div_up(row_length(step), job.piece);
    job.n_items = job.n_pieces * (lt_view_count(&step->dst) / step->dst.ne[0]);
    run_items(cpu, &job, job.piece, step->ints[0] == LT_ROW_SUM ? 4 : 1, rows_task);
    return &kernels[step->ints[0]];
}

// An item is a band of columns in one piece of one matrix.
static void column_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_view *src = &job->step->src[0];
    const int64_t n_bands = lt_div_up(src->ne[0], TASK_COLUMNS);
    for (int64_t item = task * job->items_per_task; item < lt_min((task + 1) * job->items_per_task, job->n_items);
         item++) {
        const int64_t column = item % n_bands * TASK_COLUMNS;
        const int64_t piece = item / n_bands % job->n_pieces;
        const int64_t matrix = item / n_bands / job->n_pieces;
        job->kernels->sum_columns((float *)lt_view_at(&job->step->dst, column, piece, matrix, 0),
                                  (const float *)lt_view_at(src, column, piece * job->piece, matrix, 0), src->ne[0],
                                  lt_min(job->piece, src->ne[1] - piece * job->piece),
                                  lt_min(TASK_COLUMNS, src->ne[0] - column), job->step->floats[0]);
    }
}

struct lt_kernel *lt_cpu_column_sum(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.column_sum"};
    const int64_t *ne = step->src[0].ne;
    struct job job = {.step = step, .piece = lt_min(step->ints[1], ne[1]), .n_pieces = step->dst.ne[1]};
    job.n_items = lt_div_up(ne[0], TASK_COLUMNS) * job.n_pieces * ne[2];
    run_items(cpu, &job, lt_min(ne[0], TASK_COLUMNS) * job.piece, 4, column_task);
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
