// The COLUMN_SUM step.
#include "cpu/kernels/column_sum.h"

#include "cpu/cpu.h"

// Starting an item takes about as long as this many elements.
#define ITEM_OVERHEAD 32

// An item is a band of columns in one piece of one matrix.
struct job {
    const struct lt_step *step;
    int64_t piece, n_pieces, band;
    int64_t n_items, items_per_task;
};

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_column_sum_kernels *kernels = LT_KERNELS(lt_column_sum_kernels);
    const struct lt_view *src = &job->step->src[0];
    const int64_t n_bands = lt_div_up(src->ne[0], job->band);
    const int64_t first = task * job->items_per_task;
    int64_t column = first % n_bands * job->band, piece = first / n_bands % job->n_pieces;
    int64_t matrix = first / n_bands / job->n_pieces;
    for (int64_t left = lt_min(job->items_per_task, job->n_items - first); left > 0; left--) {
        kernels->sum((float *)lt_view_at(&job->step->dst, column, piece, matrix, 0),
                     (const float *)lt_view_at(src, column, piece * job->piece, matrix, 0), src->ne[0],
                     lt_min(job->piece, src->ne[1] - piece * job->piece), lt_min(job->band, src->ne[0] - column),
                     job->step->floats[0]);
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
    const int64_t item_elements = job.band * job.piece + ITEM_OVERHEAD;
    const int n_threads = lt_cpu_threads_for(cpu, job.n_items * item_elements / 4);
    job.items_per_task = lt_max(1, lt_task_elements(job.n_items * item_elements, n_threads) / item_elements);
    lt_cpu_run(cpu, n_threads, lt_div_up(job.n_items, job.items_per_task), run_task, &job);
    return &kernel;
}
