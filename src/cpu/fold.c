// The FOLD step. A task takes a box of results, one plane at a time.
#include "cpu/kernels/fold.h"

#include "cpu/boxes.h"
#include "cpu/cpu.h"
#include "cpu/program.h"

#define BOX_FLOATS 4096

struct job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    struct lt_grid grid;
    int64_t n_phases, length; // of a box's rows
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

static void fold_box(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_step *step = job->step;
    const struct lt_view *patches = &step->src[0];
    const int32_t *size = step->window.size;
    const struct lt_box box = lt_grid_box(&job->grid, task);
    const int64_t pitch = job->n_phases * job->length;
    const int64_t plane = box.count[1] * pitch;
    float *phases = lt_cpu_worker_memory(job->cpu, worker);
    float *woven = phases + plane * box.count[2];
    memset(phases, 0, (size_t)(plane * box.count[2]) * sizeof *phases);
    for (int64_t tap = 0; tap < (int64_t)size[0] * size[1]; tap++) {
        const struct reach x = reach_of(step, &box, 0, tap % size[0]);
        const struct reach y = reach_of(step, &box, 1, tap / size[0]);
        const int64_t corner =
            y.first_result * pitch + x.first_result % job->n_phases * job->length + x.first_result / job->n_phases;
        for (int64_t c = 0; x.count > 0 && y.count > 0 && c < box.count[2]; c++) {
            const char *from = lt_view_at(patches, x.first_patch, y.first_patch,
                                          (box.first[2] + c) * size[0] * size[1] + tap, box.first[3]);
            LT_KERNELS(lt_fold_kernels)
                ->add(phases + c * plane + corner, step->window.stride[1] * pitch, (const float *)from,
                      patches->nb[1] / patches->unit, y.count, x.count);
        }
    }
    LT_KERNELS(lt_fold_kernels)->weave(woven, phases, job->n_phases, job->length, box.count[1] * box.count[2]);
    for (int64_t c = 0; c < box.count[2]; c++) {
        const struct lt_region region = {
            {box.first[0], box.first[1], box.first[2] + c, box.first[3]}, 1, 0, box.count[1], box.count[0]};
        lt_cpu_store_results(step, &region, lt_block_of_floats(woven + c * plane, pitch));
    }
}

struct lt_kernel *lt_cpu_fold(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.fold"};
    struct job job = {cpu, step, .grid = lt_grid_of(step->dst.ne, (int[]){0, 1, 2}, BOX_FLOATS)};
    lt_grid_cut(&job.grid, 3, 1);
    job.n_phases = lt_min(step->window.stride[0], job.grid.size[0]);
    job.length = lt_div_up(job.grid.size[0], job.n_phases);
    const int64_t floats = 2 * job.n_phases * job.length * job.grid.size[1] * job.grid.size[2];
    if (!lt_cpu_reserve_workers(cpu, (size_t)floats * sizeof(float))) {
        return NULL;
    }
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, (lt_view_count(&step->dst) + lt_view_count(&step->src[0])) / 4),
               lt_volume(job.grid.count), fold_box, &job);
    return &kernel;
}
