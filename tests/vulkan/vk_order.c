// Barriers and replay. Validation layers cannot see what shaders reach by address, and a software device runs one
// dispatch at a time, so the recorder's levels are checked here directly.
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os.h"
#include "support/harness.h"
#include "vulkan/driver/api.h"
#include "vulkan/recorder.h"

enum { MAX_DISPATCHES = 300 };

struct work {
    struct lt_vk_dispatch dispatches[MAX_DISPATCHES];
    size_t count;
};

static struct lt_vk_device *device_of(const struct test *test) {
    return ggml_backend_get_device(test->backend)->state;
}

static void record(struct lt_vk_recorder *recorder, void *argument) {
    const struct work *work = argument;
    for (size_t i = 0; i < work->count; i++) {
        lt_vk_dispatch(recorder, &work->dispatches[i]);
    }
}

// Records the work without running it, and returns the number of levels.
static size_t find_levels(const struct test *test, struct work *work, size_t levels[MAX_DISPATCHES]) {
    struct lt_vk_recorder recorder = {.device = device_of(test)};
    uint64_t generation = 0;
    assert_int_equal(lt_vk_collect(&recorder, record, work, &generation), GGML_STATUS_SUCCESS);
    size_t placed = 0;
    for (size_t level = 0; level < recorder.n_levels; level++) {
        size_t index = recorder.levels[level].first;
        do {
            levels[index] = level;
            placed++;
            index = recorder.entries[index].next_in_level;
        } while (index);
    }
    assert_int_equal(placed, work->count);
    lt_vk_free_recorder(&recorder);
    return recorder.n_levels;
}

static struct lt_vk_dispatch dispatch_on(struct lt_range written, struct lt_range first, struct lt_range second) {
    return (struct lt_vk_dispatch){
        .shader = "map", .groups = {1}, .params = "", .writes = {written}, .reads = {first, second}};
}

static struct lt_range pick_range(struct test *test, int64_t space) {
    const uintptr_t begin = (uintptr_t)test_pick(test, 1, space);
    return (struct lt_range){begin, begin + (uintptr_t)test_pick(test, 1, 8)};
}

static bool writes_into(const struct lt_vk_dispatch *a, const struct lt_vk_dispatch *b) {
    return lt_vk_ranges_overlap(a->writes[0], b->writes[0]) || lt_vk_ranges_overlap(a->writes[0], b->reads[0]) ||
           lt_vk_ranges_overlap(a->writes[0], b->reads[1]);
}

static void dispatches_that_conflict_keep_their_order(void **state) {
    struct test *test = *state;
    static struct work work = {.count = MAX_DISPATCHES};
    for (int64_t space = 10; space < 100000; space *= 2) {
        for (size_t i = 0; i < work.count; i++) {
            work.dispatches[i] = dispatch_on(pick_range(test, space), pick_range(test, space), pick_range(test, space));
        }
        size_t levels[MAX_DISPATCHES] = {0};
        find_levels(test, &work, levels);
        for (size_t i = 0; i < work.count; i++) {
            for (size_t j = 0; j < i; j++) {
                const struct lt_vk_dispatch *pair[] = {&work.dispatches[i], &work.dispatches[j]};
                assert_true(levels[j] < levels[i] || !(writes_into(pair[0], pair[1]) || writes_into(pair[1], pair[0])));
            }
        }
    }
}

static void independent_chains_share_their_barriers(void **state) {
    enum { CHAINS = 16, LENGTH = 4 };
    static struct work work = {.count = (size_t)CHAINS * LENGTH};
    const struct lt_range weights = {1000, 2000};
    for (uintptr_t i = 0; i < work.count; i++) {
        const struct lt_range own = {1 + i / LENGTH, 2 + i / LENGTH};
        work.dispatches[i] = dispatch_on(own, own, weights);
    }
    size_t levels[MAX_DISPATCHES];
    assert_int_equal(find_levels(*state, &work, levels), LENGTH);
}

static void a_workgroup_past_the_limits_is_refused(void **state) {
    struct test *test = *state;
    static struct work work = {.count = 1};
    work.dispatches[0] = (struct lt_vk_dispatch){.shader = "map", .groups = {1}, .params = ""};
    work.dispatches[0].constants[3] = 16;
    work.dispatches[0].constants[5] = 32; // the sides of a tile of words
    work.dispatches[0].constants[4] = device_of(test)->info.shared_memory / 128;
    assert_int_equal(lt_vk_run(test->backend, record, &work), GGML_STATUS_FAILED);
    assert_last_error("exceeds the device's limits");
}

static PFN_vkCmdDispatch real_dispatch;
static int dispatches_encoded;

static void count_dispatch(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z) {
    dispatches_encoded++;
    real_dispatch(buffer, x, y, z);
}

// Each graph is built anew, and moves one row of a cache to another as a decoder would.
static void recordings_serve_again(void **state) {
    struct test *test = *state;
    enum { ROWS = 600 };
    struct lt_vk_driver *vk = device_of(test)->driver;
    real_dispatch = vk->CmdDispatch;
    vk->CmdDispatch = count_dispatch;
    struct ggml_tensor *cache = test_fill(test_tensor(test, GGML_TYPE_F32, 4, ROWS, 1, 1), 0);
    int encoded[ROWS];
    for (size_t turn = 0; turn < ROWS + 2; turn++) {
        const size_t row = turn < 3 ? 1 : turn - 2;
        struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
        struct ggml_tensor *next = ggml_cpy(ctx, ggml_view_1d(ctx, cache, 4, (row - 1) * cache->nb[1]),
                                            ggml_view_1d(ctx, cache, 4, row * cache->nb[1]));
        struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 8, false);
        ggml_build_forward_expand(graph, ggml_scale_bias_inplace(ctx, next, 1, 1));
        assert_int_equal(ggml_backend_graph_compute_async(test->backend, graph), GGML_STATUS_SUCCESS);
        encoded[row] = dispatches_encoded;
        ggml_free(ctx);
    }
    vk->CmdDispatch = real_dispatch;
    assert_int_equal(encoded[1], 1);
    double *values = test_read(cache);
    for (size_t row = 0; row < ROWS; row++) {
        assert_true(values[4 * row] == (double)row);
    }
    free(values);
}

// Two fills without a barrier must draw a message, or the other tests' silence would mean nothing.
static void the_layers_check_synchronization(void **state) {
    struct test *test = *state;
    if (!lt_env_flag("VK_LAYER_VALIDATE_SYNC") || lt_env_flag("LATHE_TEST_OLD_LAVAPIPE")) {
        skip();
    }
    const struct lt_vk_driver *vk = device_of(test)->driver;
    const struct ggml_tensor *x = test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1);
    VkBuffer target = lt_vk_block_of(device_of(test), LT_VK_MEMORY_DEVICE, x->data, 1)->handles->buffer;
    VkCommandBuffer commands = NULL;
    vk->AllocateCommandBuffers(vk->handle,
                               &(VkCommandBufferAllocateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                              .commandPool = vk->command_pool,
                                                              .commandBufferCount = 1},
                               &commands);
    vk->BeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    FILE *messages = tmpfile();
    (void)fflush(stdout);
    const int saved = dup(STDOUT_FILENO);
    dup2(fileno(messages), STDOUT_FILENO);
    vk->CmdFillBuffer(commands, target, 0, 4, 0);
    vk->CmdFillBuffer(commands, target, 0, 4, 0);
    (void)fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    vk->FreeCommandBuffers(vk->handle, vk->command_pool, 1, &commands);
    char text[256] = "";
    rewind(messages);
    assert_true(fread(text, 1, sizeof text - 1, messages) > 0);
    assert_true(strstr(text, "Validation Error") && strstr(text, "WRITE-AFTER-WRITE"));
    (void)fclose(messages);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(dispatches_that_conflict_keep_their_order), TEST(independent_chains_share_their_barriers),
        TEST(a_workgroup_past_the_limits_is_refused),    TEST(recordings_serve_again),
        TEST(the_layers_check_synchronization),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
