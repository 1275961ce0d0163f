// The SORT step. Workgroups sort runs, and then passes merge them. Each keeps only as much of a run as the result has
// room for, so that few wanted entries go through the workgroups again instead.
#include "vulkan/grid.h"
#include "vulkan/steps.h"

enum { EACH = 8, LARGEST_GROUP = 512, WORTH_SORTING_AGAIN = 4 };
enum { RUN = 1, KEPT }; // in ints, as in shaders/sorting.glsl

static int64_t power_of_two_from(int64_t value) {
    return (int64_t)1 << lt_vk_log2_up(lt_max(value, EACH));
}

static int64_t longest_run(const struct lathe_vulkan_info *info) {
    const int64_t most = lt_min(lt_min(LARGEST_GROUP, info->max_invocations) * EACH, info->shared_memory / 8);
    return power_of_two_from(most + 1) / 2;
}

struct sorter {
    struct lt_vk_recorder *recorder;
    struct lt_view result;
    struct lt_step pass;
    char *spare; // the source of the pass before: no later pass needs more
};

static struct lt_view next_entries(struct sorter *sorter, int64_t length) {
    const struct lt_view *src = &sorter->pass.src[0];
    const int64_t ne[] = {length, src->ne[1], src->ne[2], src->ne[3]};
    struct lt_view entries = sorter->spare ? *src : lt_vk_scratch_view(sorter->recorder, GGML_TYPE_I64, ne);
    entries.data = sorter->spare ? sorter->spare : entries.data;
    entries.ne[0] = length;
    sorter->spare = src->type == GGML_TYPE_I64 ? src->data : NULL;
    return entries;
}

// Runs a pass that makes `kept` sorted entries of each `run` in src[0], and leaves its result as the next pass's
// source.
static void run_pass(struct sorter *sorter, int64_t run, int64_t kept, const struct lt_vk_dispatch *dispatch) {
    struct lt_step *pass = &sorter->pass;
    const int64_t length = pass->src[0].ne[0];
    pass->dst = length <= run ? sorter->result : next_entries(sorter, length / run * kept + lt_min(kept, length % run));
    pass->ints[RUN] = (int32_t)run;
    pass->ints[KEPT] = (int32_t)kept;
    lt_vk_dispatch_step(sorter->recorder, pass, dispatch);
    pass->src[0] = pass->dst;
}

void lt_vk_sort(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "vulkan.sort.runs"}, {.name = "vulkan.sort.merge"}};
    const int64_t longest = longest_run(lt_vk_info(recorder));
    const int64_t wanted = power_of_two_from(step->dst.ne[0]);
    struct sorter sorter = {.recorder = recorder, .result = step->dst, .pass = *step};
    const int64_t *ne = sorter.pass.src[0].ne;
    int64_t kept = 0;
    do {
        const int64_t run = lt_min(power_of_two_from(ne[0]), longest);
        const int64_t group = lt_max(run / EACH, LT_VK_GROUP);
        kept = lt_min(run, wanted);
        struct lt_vk_dispatch dispatch = {.shader = "sort_runs",
                                          .kernel = &kernels[0],
                                          .constants = {(uint32_t)group, lt_vk_log2_up(run), lt_vk_log2_up(kept)},
                                          .grid = LT_VK_RUNS(ne, run),
                                          .flops = 1024.0 * (double)lt_view_count(&sorter.pass.src[0])};
        dispatch.groups[0] = lt_div_up(lt_vk_positions(dispatch.grid), group * EACH / run);
        run_pass(&sorter, run, kept, &dispatch);
    } while (sorter.pass.dst.type == GGML_TYPE_I64 && wanted * WORTH_SORTING_AGAIN <= longest);
    for (; sorter.pass.dst.type == GGML_TYPE_I64; kept = lt_min(2 * kept, wanted)) {
        run_pass(&sorter, 2 * kept, lt_min(2 * kept, wanted),
                 &(struct lt_vk_dispatch){.shader = "sort_merge", .kernel = &kernels[1], .grid = LT_VK_SHAPE(ne)});
    }
}
