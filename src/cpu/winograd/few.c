// Winograd's method for an image of few tiles, where storing the transformed filters would cost more than using them.
//
// A task takes some groups of filters through all the channels, and transforms the image for itself: that costs less
// than fetching it from another core.
#include "cpu/conv.h"
#include "cpu/winograd/stages.h"

#define POSITIONS ((int64_t)LT_WINOGRAD_POSITIONS)
#define GROUP ((int64_t)LT_WINOGRAD_GROUP)
#define CHUNK ((int64_t)LT_WINOGRAD_FEW_CHANNELS)
// The channels whose tiles are in hand at once, and the most tiles times groups in a task's sums.
#define SLAB (4 * CHUNK)
#define MAX_SUMS 512

struct job {
    const struct lt_cpu *cpu;
    struct lt_winograd conv;
    int64_t filters, n_tasks;
    atomic_bool met_non_finite;
};

static struct lt_interval chunk_of(struct lt_interval slab, int64_t offset) {
    return (struct lt_interval){slab.first + offset, lt_min(CHUNK, slab.count - offset)};
}

// `tiles` is [chunk][tile][position][channel].
static void multiply_slab(const struct job *job, struct lt_interval slab, struct lt_interval filters, float *staging,
                          struct lt_winograd_few few) {
    lt_prefetch_pace(few.later,
                     lt_div_up(slab.count, CHUNK) * LT_WINOGRAD_SIDE * lt_div_up(few.n_tiles, LT_WINOGRAD_FEW_TILES));
    for (int64_t offset = 0; offset < slab.count; offset += CHUNK, few.tiles += few.n_tiles * POSITIONS * CHUNK) {
        lt_winograd_gather_taps(&job->conv, chunk_of(slab, offset), filters, GROUP, staging);
        few.channels = chunk_of(slab, offset).count;
        LT_KERNELS(lt_winograd_kernels)->multiply_few(&few);
    }
}

static void run_task(void *argument, int64_t task, int worker) {
    struct job *job = argument;
    const int64_t first = lt_div_up(job->filters, GROUP) * task / job->n_tasks;
    const int64_t n_groups = lt_div_up(job->filters, GROUP) * (task + 1) / job->n_tasks - first;
    const int64_t n_slabs = lt_div_up(job->conv.channels, SLAB);
    const int64_t n_tiles = job->conv.tiles;
    const struct lt_interval all_tiles = {0, n_tiles};
    float *staging = lt_cpu_worker_memory(job->cpu, worker);
    float *tiles = staging + LT_WINOGRAD_STAGING_FLOATS;
    struct lt_prefetch queue;
    for (int64_t i = 0; i < n_slabs * n_groups; i++) {
        const struct lt_interval slab = lt_interval_part(job->conv.channels, SLAB, i / n_groups);
        const struct lt_interval filters = lt_interval_part(job->filters, GROUP, first + i % n_groups);
        float *sums = tiles + n_tiles * POSITIONS * (SLAB + i % n_groups * GROUP);
        for (int64_t offset = 0; i % n_groups == 0 && offset < slab.count; offset += CHUNK) {
            const struct lt_winograd_tiles chunk = {tiles + offset * n_tiles * POSITIONS, POSITIONS * CHUNK, CHUNK};
            lt_winograd_load_tiles(&job->conv, all_tiles, chunk_of(slab, offset), staging, chunk);
        }
        if (slab.first == 0) {
            memset(sums, 0, (size_t)(n_tiles * POSITIONS * GROUP) * sizeof *sums);
        }
        lt_prefetch_clear(&queue);
        if (i + 1 < n_slabs * n_groups) {
            lt_winograd_prefetch_taps(&job->conv, lt_interval_part(job->conv.channels, SLAB, (i + 1) / n_groups),
                                      lt_interval_part(job->filters, GROUP, first + (i + 1) % n_groups), &queue);
        }
        multiply_slab(job, slab, filters, staging,
                      (struct lt_winograd_few){staging, tiles, sums, .n_tiles = n_tiles, .later = &queue});
        if (i / n_groups == n_slabs - 1 &&
            !lt_winograd_store_tiles(&job->conv, all_tiles, filters, staging,
                                     (struct lt_winograd_tiles){sums, POSITIONS * GROUP, GROUP})) {
            atomic_store(&job->met_non_finite, true);
        }
    }
}

bool lt_conv_winograd_few(struct lt_cpu *cpu, const struct lt_step *step, bool *finite) {
    struct job job = {.cpu = cpu, .filters = step->src[0].ne[3]};
    lt_winograd_init(&job.conv, step);
    const int64_t tiles = job.conv.tiles;
    const int64_t groups = lt_div_up(job.filters, GROUP);
    const int n_threads = lt_cpu_threads_for(cpu, (tiles + 4) * job.conv.channels * job.filters);
    job.n_tasks = lt_min(groups, lt_round_up(lt_div_up(groups * tiles, MAX_SUMS), n_threads));
    const int64_t floats =
        LT_WINOGRAD_STAGING_FLOATS + tiles * POSITIONS * (SLAB + lt_div_up(groups, job.n_tasks) * GROUP);
    if (!lt_cpu_reserve_workers(cpu, (size_t)floats * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, job.n_tasks, run_task, &job);
    *finite = !atomic_load(&job.met_non_finite);
    return true;
}
