// The MAP step: elementwise programs, copies and conversions.
#include "cpu/cpu.h"
#include "cpu/program.h"
#include "cpu/streaming.h"

#define TRANSPOSED_SIDE 256
#define STRIP_FLOATS 2048
#define SMALL_PLANE 256
#define MISS_ELEMENTS 128
#define MAX_INTERLEAVED 16
#define FEW_ROWS 8
#define STRETCHED_FLOATS 4096

typedef void mover(const struct lt_step *step, const struct lt_region *region, struct lt_block from);

struct map_job {
    struct lt_step step;
    mover *move;
    int row_axis;
    int outer_axes[2];
    int64_t task_rows, task_columns;
    int64_t row_tasks, column_tasks;
    int64_t planes_per_task, planes;
};

// Also for types that the float kernels would alter, or do not know.
static void copy_bits(const struct lt_step *step, const struct lt_region *region, struct lt_block from) {
    const struct lt_block to = lt_block_of_view(&step->dst, region->first, region->row_axis, region->column_axis);
    const size_t unit = (size_t)step->dst.unit;
    const bool contiguous = to.step == step->dst.unit && from.step == step->dst.unit;
    for (int64_t row = 0; row < region->rows; row++) {
        for (int64_t column = 0; column < (contiguous ? 1 : region->columns); column++) {
            memcpy(lt_block_at(to, row, column).data, lt_block_at(from, row, column).data,
                   contiguous ? unit * (size_t)region->columns : unit);
        }
    }
}

// Turns the values into dst, a strip at a time, and runs the program there.
static void copy_transposed(const struct lt_step *step, const struct lt_region *region, struct lt_block from) {
    const int64_t most =
        step->program.n_stages > 0 ? lt_round_up(STRIP_FLOATS / region->columns + 1, 16) : region->rows;
    struct lt_region strip = *region;
    for (int64_t row = 0; row < region->rows; row += most, strip.first[strip.row_axis] += most) {
        const struct lt_block to = lt_block_of_view(&step->dst, strip.first, strip.row_axis, strip.column_axis);
        strip.rows = lt_min(most, region->rows - row);
        LT_KERNELS(lt_block_kernels)
            ->store(lt_block_transposed(to), (const float *)from.data + row, from.step / (int64_t)sizeof(float),
                    strip.columns, strip.rows);
        if (step->program.n_stages > 0) {
            lt_cpu_store_results(step, &strip, to);
        }
    }
}

static mover *choose_mover(const struct lt_step *step, int row_axis) {
    const struct lt_view *src = &step->src[0];
    const bool is_copy = step->program.n_stages == 0;
    // The C library's copy knows the fastest way for this CPU, once a row repays the call.
    const int64_t long_row = src->unit == 2 ? 64 : lt_cpu_streams_results(step) ? INT64_MAX : 1024;
    const bool long_rows = src->nb[0] == src->unit && step->dst.nb[0] == src->unit && src->ne[0] >= long_row;
    if (is_copy && src->data && src->type == step->dst.type && (!lt_is_float_type(src->type) || long_rows)) {
        return copy_bits;
    }
    const bool turns =
        src->data && src->type == GGML_TYPE_F32 && src->nb[row_axis] == src->unit && src->nb[0] > src->unit;
    const bool may_wait_in_dst = is_copy || (step->dst.type == GGML_TYPE_F32 && !lt_reads_results(step));
    return turns && may_wait_in_dst && (step->dst.ne[0] < MISS_ELEMENTS || !lt_cpu_streams_results(step))
               ? copy_transposed
               : lt_cpu_store_results;
}

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct map_job *job = argument;
    const struct lt_step *step = &job->step;
    const int64_t column = task % job->column_tasks * job->task_columns;
    const int64_t row = task / job->column_tasks % job->row_tasks * job->task_rows;
    const int64_t first_plane = task / job->column_tasks / job->row_tasks * job->planes_per_task;
    struct lt_region region = {.first = {column},
                               .row_axis = job->row_axis,
                               .rows = lt_min(job->task_rows, step->dst.ne[job->row_axis] - row),
                               .columns = lt_min(job->task_columns, step->dst.ne[0] - column)};
    region.first[job->row_axis] = row;
    for (int64_t plane = first_plane; plane < lt_min(first_plane + job->planes_per_task, job->planes); plane++) {
        region.first[job->outer_axes[0]] = plane % step->dst.ne[job->outer_axes[0]];
        region.first[job->outer_axes[1]] = plane / step->dst.ne[job->outer_axes[0]];
        const struct lt_block values =
            step->src[0].data ? lt_block_of_view(&step->src[0], region.first, job->row_axis, 0) : (struct lt_block){0};
        job->move(step, &region, values);
    }
}

// Returns whether some operand is contiguous along the rows' axis and not along axis 0.
static bool choose_axes(struct map_job *job) {
    struct lt_step *step = &job->step;
    struct lt_view *views[2 + LT_MAX_STAGES];
    const int count = lt_map_views(step, views);
    lt_views_simplify(views, count);

    bool transposes = false;
    // A plane of a few elements would cost more to start than to run.
    const int64_t *ne = step->dst.ne;
    job->row_axis = 1;
    for (int axis = 2; axis < GGML_MAX_DIMS && ne[job->row_axis] < FEW_ROWS && ne[0] * ne[job->row_axis] < SMALL_PLANE;
         axis++) {
        job->row_axis = ne[axis] > ne[job->row_axis] ? axis : job->row_axis;
    }
    // The source comes last, and so has the last word.
    for (int i = 1; i < count; i++) {
        for (int axis = 1; axis < GGML_MAX_DIMS && views[i]->nb[0] > views[i]->unit; axis++) {
            if (views[i]->nb[axis] == views[i]->unit && views[i]->ne[axis] > 1) {
                job->row_axis = axis;
                transposes = true;
            }
        }
    }
    job->outer_axes[0] = job->row_axis == 1 ? 2 : 1;
    job->outer_axes[1] = job->row_axis == 3 ? 2 : 3;
    return transposes;
}

static bool has_words(const struct lt_view *view) {
    const uintptr_t offsets = (uintptr_t)view->data | (uintptr_t)(view->nb[1] | view->nb[2] | view->nb[3]);
    return view->unit == 2 && view->nb[0] == 2 && view->ne[0] % 2 == 0 && offsets % 4 == 0;
}

// Moving floats keeps their bits, so a copy of pairs of 16-bit elements may take the kernels for floats.
static void copy_pairs_as_floats(struct lt_step *step) {
    struct lt_view *views[] = {&step->dst, &step->src[0]};
    if (step->program.n_stages > 0 || views[0]->type != views[1]->type || !has_words(views[0]) ||
        !has_words(views[1])) {
        return;
    }
    for (int i = 0; i < 2; i++) {
        views[i]->type = GGML_TYPE_F32;
        views[i]->nb[0] = views[i]->unit = sizeof(float);
        views[i]->ne[0] /= 2;
    }
}

// Whether a copy repeats each element and then each row of a dense array, as enlarging an image does.
static bool is_enlargement(const struct lt_step *step) {
    const struct lt_view *src = &step->src[0];
    const int64_t *ne = step->dst.ne;
    return step->program.n_stages == 0 && src->data && lt_is_float_type(src->type) && src->nb[0] == 0 &&
           src->nb[2] == 0 && ne[2] > 1 && src->nb[3] == src->nb[1] * ne[1] &&
           step->dst.nb[1] == step->dst.nb[0] * ne[0] && ne[0] * ne[1] <= STRETCHED_FLOATS;
}

// Stretches many rows at once, and then copies them to each of their places.
static void enlarge_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct map_job *job = argument;
    const struct lt_view *src = &job->step.src[0];
    const int64_t width = src->ne[0] * src->ne[1], first = task * job->task_rows;
    struct lt_region region = {{0, 0, 0, first}, 3, 0, lt_min(job->task_rows, src->ne[3] - first), width};
    _Alignas(LT_CACHE_LINE) float stretched[STRETCHED_FLOATS];
    LT_KERNELS(lt_block_kernels)
        ->load(stretched, src->ne[0], lt_block_of_view(src, region.first, 1, 0), region.rows * src->ne[1], src->ne[0]);
    for (; region.first[2] < src->ne[2]; region.first[2]++) {
        lt_cpu_store_results(&job->step, &region, lt_block_of_floats(stretched, width));
    }
}

// How many planes a task should take together, where their rows take turns in dst and so share its lines.
static int64_t interleaved_planes(const struct map_job *job) {
    const struct lt_view *dst = &job->step.dst;
    const int outer = job->outer_axes[0];
    return dst->nb[outer] < dst->nb[job->row_axis] ? lt_min(dst->ne[outer], MAX_INTERLEAVED) : 1;
}

struct lt_kernel *lt_cpu_map(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel map = {.name = "cpu.map"};
    struct map_job job;
    job.step = *step;
    copy_pairs_as_floats(&job.step);
    step = &job.step;
    const bool transposes = choose_axes(&job);
    const int64_t *ne = job.step.dst.ne;
    // A short row far from the next costs a miss of its own, in the cache of the thread that wrote its neighbours.
    const bool is_strip = ne[0] < MISS_ELEMENTS && job.step.dst.nb[1] >= MISS_ELEMENTS * (int64_t)sizeof(float);
    const int64_t cost = is_strip ? lt_view_count(&step->dst) / ne[0] * MISS_ELEMENTS : lt_view_count(&step->dst);
    const int n_threads = lt_cpu_threads_for(cpu, cost * (step->program.n_stages + 1) / 4);
    if (is_enlargement(&job.step)) {
        job.task_rows = STRETCHED_FLOATS / (ne[0] * ne[1]);
        lt_cpu_run(cpu, n_threads, lt_div_up(ne[3], job.task_rows), enlarge_task, &job);
        return &map;
    }
    job.move = choose_mover(&job.step, job.row_axis);
    const int64_t rows = ne[job.row_axis];
    const int64_t elements = lt_task_elements(cost, n_threads);
    job.task_columns = lt_min(ne[0], (transposes ? lt_max(TRANSPOSED_SIDE, elements / rows) : elements) / 16 * 16);
    const int64_t task_rows = elements / (transposes ? 1 : interleaved_planes(&job)) /
                              (is_strip && !transposes ? MISS_ELEMENTS : job.task_columns);
    job.task_rows = lt_min(rows, task_rows > 16 ? task_rows / 16 * 16 : lt_max(1, task_rows));
    job.planes_per_task = lt_max(1, elements / (job.task_columns * job.task_rows));
    job.planes = ne[job.outer_axes[0]] * ne[job.outer_axes[1]];
    job.column_tasks = lt_div_up(ne[0], job.task_columns);
    job.row_tasks = lt_div_up(rows, job.task_rows);

    lt_cpu_run(cpu, n_threads, job.column_tasks * job.row_tasks * lt_div_up(job.planes, job.planes_per_task), run_task,
               &job);
    return &map;
}
