// The FOLD step. A task takes a box of results, one plane at a time.
#include "cpu/kernels/fold.h"

#include "cpu/boxes.h"
#include "cpu/cpu.h"
#include "cpu/program.h"

#define BOX_FLOATS 8192

struct job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    struct lt_grid grid;
    int64_t n_phases;
};

// The patches whose tap lands in the box, along one axis.
struct reach {
    int64_t first_patch, count;
    int64_t first_result; // from the box's corner
};

static struct reach reach_of(const struct lt_step *step, const struct lt_box *box, int axis, int64_t tap) {
    const int64_t stride = step->window.stride[axis];
    const int64_t start = tap * step->window.dilation[axis] - step->window.pad[axis] - box->first[axis];
    const struct lt_inside patches = lt_positions_inside(start, stride, step->src[0].ne[axis], box->count[axis]);
    return (struct reach){patches.first, patches.count, start + patches.first * stride};
}

// Sorts the taps along x by phase, and keeps their order within it.
static void list_taps(const struct job *job, const struct lt_box *box, int64_t *starts, struct lt_fold_tap *taps,
                      struct lt_folding *folding) {
    const struct lt_step *step = job->step;
    const int64_t n_phases = job->n_phases, tap_pitch = step->src[0].nb[2] / step->src[0].unit;
    memset(starts, 0, (size_t)(n_phases + 2) * sizeof *starts);
    for (int64_t u = 0; u < step->window.size[0]; u++) {
        const struct reach x = reach_of(step, box, 0, u);
        starts[x.count > 0 ? x.first_result % n_phases + 2 : 0] += x.count > 0;
    }
    for (int64_t p = 2; p <= n_phases; p++) {
        starts[p] += starts[p - 1];
    }
    folding->inner_end = box->count[0] / n_phases;
    for (int64_t u = 0; u < step->window.size[0]; u++) {
        const struct reach x = reach_of(step, box, 0, u);
        if (x.count > 0) {
            const int64_t first = x.first_result / n_phases;
            taps[starts[x.first_result % n_phases + 1]++] =
                (struct lt_fold_tap){u * tap_pitch + x.first_patch - first, first, first + x.count};
            folding->inner_first = lt_max(folding->inner_first, first);
            folding->inner_end = lt_min(folding->inner_end, first + x.count);
        }
    }
    folding->phase_starts = starts;
    folding->taps = taps;
}

static void list_lines(const struct lt_step *step, const struct lt_box *box, int64_t *lines,
                       struct lt_folding *folding) {
    const struct lt_view *patches = &step->src[0];
    folding->lines = lines;
    folding->lines_pitch = step->window.size[1] + 1;
    for (int64_t y = 0; y < box->count[1]; y++) {
        lines[y * folding->lines_pitch] = 0;
    }
    for (int64_t v = 0; v < step->window.size[1]; v++) {
        const struct reach y = reach_of(step, box, 1, v);
        for (int64_t i = 0; i < y.count; i++) {
            int64_t *own = lines + (y.first_result + i * step->window.stride[1]) * folding->lines_pitch;
            own[++own[0]] = (v * step->window.size[0] * patches->nb[2] + (y.first_patch + i) * patches->nb[1]) /
                            (int64_t)sizeof(float);
        }
    }
}

static void fold_box(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_step *step = job->step;
    const int32_t *size = step->window.size;
    // Channels count first, so that a thread takes the pixels whose patches it has just made.
    const int64_t *count = job->grid.count, per_plane = count[0] * count[1], in_item = task % (per_plane * count[2]);
    const struct lt_box box =
        lt_grid_box(&job->grid, task - in_item + in_item % count[2] * per_plane + in_item / count[2]);
    float *plane = lt_cpu_worker_memory(job->cpu, worker);
    struct lt_fold_tap *taps = (struct lt_fold_tap *)(plane + BOX_FLOATS);
    int64_t *starts = (int64_t *)(taps + size[0]);
    struct lt_folding folding = {.width = box.count[0], .height = box.count[1], .n_phases = job->n_phases};
    list_taps(job, &box, starts, taps, &folding);
    list_lines(step, &box, starts + job->n_phases + 2, &folding);
    for (int64_t c = box.first[2]; c < box.first[2] + box.count[2]; c++) {
        const struct lt_region region = {
            {box.first[0], box.first[1], c, box.first[3]}, 1, 0, box.count[1], box.count[0]};
        const struct lt_block results = lt_cpu_place_for_results(step, &region, plane);
        folding.out = (float *)results.data;
        folding.out_pitch = results.stride / (int64_t)sizeof(float);
        folding.patches = (const float *)lt_view_at(&step->src[0], 0, 0, c * size[0] * size[1], box.first[3]);
        LT_KERNELS(lt_fold_kernels)->fold(&folding);
        lt_cpu_store_results(step, &region, results);
    }
}

struct lt_kernel *lt_cpu_fold(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.fold"};
    struct job job = {cpu, step, .grid = lt_grid_of(step->dst.ne, (int[]){0, 1, 2}, BOX_FLOATS)};
    lt_grid_cut(&job.grid, 3, 1);
    job.n_phases = lt_min(step->window.stride[0], job.grid.size[0]);
    const int32_t *size = step->window.size;
    const int64_t words = job.n_phases + 2 + job.grid.size[1] * (size[1] + 1);
    if (!lt_cpu_reserve_workers(cpu, BOX_FLOATS * sizeof(float) + (size_t)size[0] * sizeof(struct lt_fold_tap) +
                                         (size_t)words * sizeof(int64_t))) {
        return NULL;
    }
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, (lt_view_count(&step->dst) + lt_view_count(&step->src[0])) / 4),
               lt_volume(job.grid.count), fold_box, &job);
    return &kernel;
}
