// The POOL and POOL_BACK steps, a plane or a run of 2x2 tiles at a time.
#include "cpu/kernels/pooling.h"

#include <math.h>

#include "cpu/cpu.h"
#include "cpu/kernels/pool_tiles.h"
#include "cpu/program.h"

enum { TASK_ELEMENTS = 32768, CACHED_ELEMENTS = 2048 };

struct job {
    struct lt_cpu *cpu;
    struct lt_step step;
    struct lt_pool_geometry geometry;
    const struct lt_view *input; // absent for the gradient of a mean
    int64_t phase_floats;
    int64_t n_planes, planes_per_task;
};

static struct lt_plane plane_of(const struct lt_view *view, int64_t channel, int64_t item) {
    return (struct lt_plane){(float *)lt_view_at(view, 0, 0, channel, item), view->nb[1] / view->unit};
}

static bool is_separable(const struct lt_step *step) {
    return step->kind == LT_STEP_POOL && step->window.stride[0] <= 2;
}

static void store_gradient(const struct job *job, const struct lt_pooling_kernels *kernels, float *phases,
                           int64_t channel, int64_t item) {
    const struct lt_step *step = &job->step;
    float *shares = phases + job->phase_floats;
    float *plane = shares + job->phase_floats;
    memset(shares, 0, (size_t)job->phase_floats * sizeof *shares);
    kernels->spread(&job->geometry, shares, plane_of(&step->src[0], channel, item), phases);
    kernels->join(&job->geometry, plane, shares);
    const struct lt_region region = {{0, 0, channel, item}, 1, 0, step->dst.ne[1], step->dst.ne[0]};
    lt_cpu_store_results(step, &region, lt_block_of_floats(plane, step->dst.ne[0]));
}

static void run_task(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_step *step = &job->step;
    const struct lt_pooling_kernels *kernels = LT_KERNELS(lt_pooling_kernels);
    float *phases = lt_cpu_worker_memory(job->cpu, worker);
    const float padding = job->geometry.pooling == LT_POOL_MAX ? -INFINITY : 0;
    for (int64_t i = 0; i < job->phase_floats; i++) {
        phases[i] = padding;
    }
    for (int64_t plane = task * job->planes_per_task; plane < lt_min((task + 1) * job->planes_per_task, job->n_planes);
         plane++) {
        const int64_t channel = plane % step->dst.ne[2], item = plane / step->dst.ne[2];
        if (is_separable(step)) {
            kernels->pool_separably(&job->geometry, plane_of(&step->dst, channel, item),
                                    plane_of(job->input, channel, item), phases);
            continue;
        }
        if (job->input->data) {
            kernels->split(&job->geometry, phases, plane_of(job->input, channel, item));
        }
        if (step->kind == LT_STEP_POOL) {
            kernels->pool(&job->geometry, plane_of(&step->dst, channel, item), phases);
        } else {
            store_gradient(job, kernels, phases, channel, item);
        }
    }
}

static bool run_planes(struct lt_cpu *cpu, const struct lt_step *step) {
    const bool forward = step->kind == LT_STEP_POOL;
    const int64_t *full = forward ? step->src[0].ne : step->dst.ne;
    const int64_t *pooled = forward ? step->dst.ne : step->src[0].ne;
    const struct lt_window *window = &step->window;
    // Lines that are not split start on a whole vector, after their padding.
    const int64_t before = is_separable(step) ? lt_round_up(window->pad[0], LT_POOL_SLACK / 2) : window->pad[0];
    const int64_t padded =
        before + lt_max(full[0], (pooled[0] - 1) * window->stride[0] + window->size[0] - window->pad[0]);
    // The last vector of a line may run into the next, where it is read unused, or gains zeros.
    const int64_t pitch = lt_round_up(lt_div_up(padded, window->stride[0]), LT_POOL_SLACK / 2);
    struct job job = {
        .cpu = cpu,
        .step = *step,
        .geometry = {*window, (enum lt_pooling)step->ints[0], full[0], full[1], pooled[0], pooled[1], pitch},
        .input = &step->src[forward ? 0 : 1],
        .phase_floats =
            (is_separable(step) ? pooled[1] : lt_max(full[1], pooled[1])) * window->stride[0] * pitch + LT_POOL_SLACK,
        .n_planes = full[2] * full[3],
    };
    const int n_threads = lt_cpu_threads_for(cpu, job.n_planes * job.phase_floats / 2);
    job.planes_per_task =
        lt_div_up(2 * lt_task_elements(job.n_planes * job.phase_floats / 2, n_threads), job.phase_floats);
    const int64_t plane_floats = full[0] * full[1];
    if (!forward) {
        lt_reshape_results(&job.step, (int64_t[]){plane_floats, 1, full[2], full[3]});
    }
    if (!lt_cpu_reserve_workers(cpu, (size_t)(2 * job.phase_floats + plane_floats + LT_POOL_SLACK) * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, lt_div_up(job.n_planes, job.planes_per_task), run_task, &job);
    return true;
}

struct tile_job {
    struct lt_cpu *cpu;
    struct lt_step step;
    int64_t width, n_rows;
    int64_t rows_per_task, cached_rows;
};

static void tile_task(void *argument, int64_t task, int worker) {
    const struct tile_job *job = argument;
    const struct lt_step *step = &job->step;
    const struct lt_pool_tile_kernels *kernels = LT_KERNELS(lt_pool_tile_kernels);
    const int64_t width = job->width;
    const int64_t first = task * job->rows_per_task;
    const int64_t end = lt_min(first + job->rows_per_task, job->n_rows);
    const float *src = (const float *)step->src[0].data;
    if (step->kind == LT_STEP_POOL) {
        kernels->pool(step->ints[0] != LT_POOL_MAX, (float *)step->dst.data + first * width / 2,
                      src + first * width * 2, width, end - first);
        return;
    }
    float *shares = lt_cpu_worker_memory(job->cpu, worker);
    for (int64_t row = first; row < end; row += job->cached_rows) {
        const int64_t rows = lt_min(job->cached_rows, end - row);
        const struct lt_region region = {{row * width * 2}, 1, 0, 1, rows * width * 2};
        const float *input = step->src[1].data ? (const float *)step->src[1].data + region.first[0] : NULL;
        kernels->spread(shares, src + row * width / 2, input, width, rows);
        lt_cpu_store_results(step, &region, lt_block_of_floats(shares, region.columns));
    }
}

// False unless 2x2 windows tile arrays without gaps.
static bool as_tiles(struct tile_job *job) {
    struct lt_step *step = &job->step;
    const struct lt_view full = step->kind == LT_STEP_POOL ? step->src[0] : step->dst;
    const struct lt_view pooled = step->kind == LT_STEP_POOL ? step->dst : step->src[0];
    bool tiles = true;
    for (int i = 0; i < 2; i++) {
        const struct lt_window *window = &step->window;
        tiles = tiles && window->size[i] == 2 && window->stride[i] == 2 && window->pad[i] == 0 &&
                full.ne[i] == 2 * pooled.ne[i];
        tiles = tiles && (!step->src[i].data ||
                          lt_view_reshape(&step->src[i], (int64_t[]){lt_view_count(&step->src[i]), 1, 1, 1}));
    }
    job->width = full.ne[0];
    job->n_rows = lt_view_count(&pooled) / pooled.ne[0];
    job->cached_rows = lt_max(1, CACHED_ELEMENTS / (2 * job->width));
    job->rows_per_task = lt_max(1, TASK_ELEMENTS / (2 * job->width));
    return tiles && lt_reshape_results(step, (int64_t[]){lt_view_count(&step->dst), 1, 1, 1});
}

// `kernels` has the one for planes, then the one for tiles.
static struct lt_kernel *run(struct lt_cpu *cpu, const struct lt_step *step, struct lt_kernel kernels[2]) {
    struct tile_job job = {.cpu = cpu, .step = *step};
    if (!as_tiles(&job)) {
        return run_planes(cpu, step) ? &kernels[0] : NULL;
    }
    if (!lt_cpu_reserve_workers(cpu, (size_t)(job.cached_rows * job.width * 2 + LT_POOL_SLACK) * sizeof(float))) {
        return NULL;
    }
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, job.n_rows * job.width), lt_div_up(job.n_rows, job.rows_per_task),
               tile_task, &job);
    return &kernels[1];
}

struct lt_kernel *lt_cpu_pool(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "cpu.pool.planes"}, {.name = "cpu.pool.tiles"}};
    return run(cpu, step, kernels);
}

struct lt_kernel *lt_cpu_pool_back(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "cpu.pool_back.planes"}, {.name = "cpu.pool_back.tiles"}};
    return run(cpu, step, kernels);
}
