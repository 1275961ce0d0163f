// Any DEPTHWISE step. A task copies a box of the image with its padding, and sums along the copy's contiguous axis.
#include "cpu/depthwise.h"

#include "cpu/kernels/taps.h"
#include "cpu/program.h"
#include "cpu/window.h"

// The results in one box.
#define BOX_FLOATS 8192
#define MAX_BOX_CHANNELS 128
#define MIN_STRIP_SIDE 6
#define MAX_THROUGH_WIDTH 48

struct job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    struct lt_window_layout layout;
    struct lt_grid grid;
    int64_t n_taps, n_sums;
    bool in_strips, through;
};

// Vectors run along the channels.
static void sum_pixels(const struct job *job, const struct lt_box *box, struct lt_taps taps) {
    const float *copy = taps.in;
    struct lt_region region = {{box->first[0], 0, box->first[2], box->first[3]}, 0, 2, box->count[0], box->count[2]};
    taps.rows = box->count[0];
    taps.count = taps.out_pitch = taps.weight_pitch = box->count[2];
    taps.in_pitch = job->layout.result_step[0];
    for (int64_t y = 0; y < box->count[1]; y++) {
        taps.in = copy + y * job->layout.result_step[1];
        region.first[1] = box->first[1] + y;
        LT_KERNELS(lt_tap_kernels)->sum(&taps);
        lt_cpu_store_results(job->step, &region, lt_block_of_floats(taps.out, taps.out_pitch));
    }
}

// Vectors run along x and, where the gaps between the rows are short, straight through them.
static void sum_plane(const struct job *job, struct lt_taps *taps) {
    if (job->through) {
        taps->count += (taps->rows - 1) * taps->in_pitch;
        taps->rows = 1;
    }
    LT_KERNELS(lt_tap_kernels)->sum(taps);
}

// Vectors run along x, and take several rows together: those that lie a dilation apart.
static void sum_strips(const struct job *job, struct lt_taps *taps) {
    const int64_t apart = lt_max(1, job->layout.axes[1].shift), rows = taps->rows;
    struct lt_taps part = *taps;
    part.in_pitch *= apart;
    part.out_pitch *= apart;
    for (int64_t first = 0; first < lt_min(apart, rows);
         first++, part.in += taps->in_pitch, part.out += taps->out_pitch) {
        part.rows = lt_div_up(rows - first, apart);
        LT_KERNELS(lt_tap_kernels)->sum_lines(&part, job->step->src[0].ne[0], job->layout.axes[1].pieces);
    }
}

static void sum_planes(const struct job *job, const struct lt_box *box, struct lt_taps taps) {
    struct lt_region region = {
        {box->first[0], box->first[1], box->first[2], box->first[3]}, 1, 0, box->count[1], box->count[0]};
    const int64_t pitch = job->layout.result_step[1];
    for (int64_t c = 0; c < box->count[2]; c++, region.first[2]++) {
        const struct lt_block results =
            job->through ? lt_block_of_floats(taps.out, pitch) : lt_cpu_place_for_results(job->step, &region, taps.out);
        struct lt_taps plane = taps;
        plane.rows = box->count[1];
        plane.count = box->count[0];
        plane.in_pitch = pitch;
        plane.out = (float *)results.data;
        plane.out_pitch = results.stride / (int64_t)sizeof(float);
        (job->in_strips ? sum_strips : sum_plane)(job, &plane);
        lt_cpu_store_results(job->step, &region, results);
        taps.in += job->layout.channel_step;
        taps.weights += job->n_taps;
    }
}

static void run_box(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_view *filters = &job->step->src[0];
    const struct lt_box box = lt_grid_box(&job->grid, task);
    float *sums = lt_cpu_worker_memory(job->cpu, worker);
    int64_t *offsets = (int64_t *)(sums + job->n_sums);
    float *copy = (float *)(offsets + lt_round_up(job->n_taps, 8));
    float *weights = copy + job->layout.floats;
    const int64_t width = filters->ne[0];
    for (int64_t v = 0; v < filters->ne[1]; v++) {
        const struct lt_block row = lt_block_of_view(filters, (int64_t[]){0, v, 0, box.first[2]}, 3, 0);
        if (job->layout.channels_last) {
            LT_KERNELS(lt_block_kernels)
                ->load(weights + v * width * box.count[2], box.count[2], lt_block_transposed(row), width, box.count[2]);
        } else {
            LT_KERNELS(lt_block_kernels)->load(weights + v * width, job->n_taps, row, box.count[2], width);
        }
        for (int64_t u = 0; u < width; u++) {
            offsets[v * width + u] = lt_window_tap(&job->layout, u, v);
        }
    }
    const struct lt_box taps = {{0, 0, box.first[2]}, {width, filters->ne[1], box.count[2]}};
    lt_window_pad(job->step, &job->layout, &box, &taps, copy);
    lt_window_copy(job->step, &job->layout, &box, &taps, copy);
    (job->layout.channels_last ? sum_pixels : sum_planes)(
        job, &box,
        (struct lt_taps){.n_taps = job->n_taps, .out = sums, .in = copy, .offsets = offsets, .weights = weights});
}

static struct job start(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t *size = step->src[0].ne;
    const bool channels_last = step->src[1].nb[2] == step->src[1].unit && ne[2] >= 8;
    struct job job = {.step = step, .grid.extent = ne, .n_taps = size[0] * size[1]};
    const int64_t *box = job.grid.size;
    const int64_t first_channels = channels_last ? lt_even_block(ne[2], MAX_BOX_CHANNELS, 16) : 1;
    const int64_t budget = channels_last ? 8 * BOX_FLOATS : BOX_FLOATS;
    lt_grid_cut(&job.grid, 0, lt_even_block(ne[0], budget / first_channels / lt_min(ne[1], 16), 1));
    lt_grid_cut(&job.grid, 1, lt_even_block(ne[1], budget / first_channels / box[0], 1));
    lt_grid_cut(&job.grid, 2,
                channels_last ? lt_min(first_channels, ne[2])
                              : lt_even_block(ne[2], budget / 2 / (box[0] * box[1]), 1));
    lt_grid_cut(&job.grid, 3, 1);
    job.layout = lt_window_layout(step, box, (int64_t[]){size[0], size[1], box[2]},
                                  channels_last ? LT_WINDOW_COMPACT : LT_WINDOW_ROWS);
    job.n_sums = lt_round_up(box[0] * (channels_last ? box[2] : 2 * box[1]), 16);
    const int64_t apart = job.layout.axes[1].shift;
    job.in_strips = !channels_last && size[1] > job.layout.axes[1].pieces && ne[0] >= MIN_STRIP_SIDE &&
                    box[1] >= MIN_STRIP_SIDE * apart;
    job.through = !job.in_strips && box[1] > 1 && job.layout.result_step[1] <= 2 * box[0] && box[0] < MAX_THROUGH_WIDTH;
    return job;
}

double lt_depthwise_boxes_cost(const struct lt_step *step) {
    const struct job job = start(step);
    const int64_t *box = job.grid.size, lanes = LT_KERNELS(lt_tap_kernels)->lanes;
    const double taps = (double)job.n_taps, boxes = (double)lt_volume(job.grid.count);
    const double copied = (double)job.layout.floats / (double)lanes;
    if (job.layout.channels_last) {
        return boxes * ((double)(box[0] * box[1] * lt_div_up(box[2], lanes)) * (taps + 4) + 3 * copied);
    }
    const struct lt_window_axis *down = &job.layout.axes[1];
    const int64_t vectors = lt_div_up(box[0], lanes), lines = job.layout.channel_step / down->pitch;
    const int64_t strip_rows =
        job.in_strips ? lt_round_up(lt_div_up(box[1], down->shift), LT_TAP_ROWS) * down->shift : 0;
    const double summing =
        job.in_strips
            ? (double)(vectors * strip_rows) * (0.6 * taps + 0.8 * (double)(step->src[0].ne[0] * down->pieces) + 2)
        : job.through
            ? (double)lt_div_up(box[1] * down->pitch, lanes) * (1.2 * taps + 2) + (double)(box[1] * vectors) * 3
            : (double)(box[1] * vectors) * ((vectors < 4 ? 3 : 1.2) * taps + 3);
    return boxes *
           ((double)box[2] * (summing + (double)(3 * lines) + 200) + (2 + step->window.stride[0]) * copied + 500);
}

bool lt_depthwise_boxes(struct lt_cpu *cpu, const struct lt_step *step, int n_threads) {
    struct job job = start(step);
    job.cpu = cpu;
    const int64_t overrun = job.in_strips ? LT_TAP_ROWS * job.layout.axes[1].shift * job.layout.result_step[1] + 16 : 0;
    const int64_t floats =
        job.n_sums + 2 * lt_round_up(job.n_taps, 8) + job.layout.floats + job.n_taps * job.grid.size[2] + overrun;
    if (!lt_cpu_reserve_workers(cpu, (size_t)floats * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, lt_volume(job.grid.count), run_box, &job);
    return true;
}
