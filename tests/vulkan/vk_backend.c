// A Vulkan device as clients see it: ggml-vulkan.h, capabilities, the choice of kernels, threads, fork and aborting.
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "ggml-vulkan.h"
#include "support/harness.h"

static struct lathe_vulkan_info info_of(const struct test *test) {
    struct lathe_vulkan_info info;
    assert_true(lathe_vulkan_device_info(ggml_backend_get_device(test->backend), &info));
    return info;
}

static void devices_are_listed_as_in_ggml(void **state) {
    struct test *test = *state;
    const int count = ggml_backend_vk_get_device_count();
    assert_int_equal(ggml_backend_dev_count(), count + 1);
    assert_null(lathe_vulkan_absence());
    ggml_backend_t best = ggml_backend_init_best();
    ggml_backend_t first = ggml_backend_vk_init(0);
    ggml_backend_t cpu = ggml_backend_cpu_init();
    assert_true(ggml_backend_is_vk(best) && ggml_backend_is_vk(test->backend) && !ggml_backend_is_vk(cpu));
    assert_string_equal(ggml_backend_name(first), "Vulkan0");
    assert_ptr_equal(ggml_backend_get_default_buffer_type(first), ggml_backend_vk_buffer_type(0));
    assert_false(ggml_backend_buft_is_host(ggml_backend_vk_buffer_type(0)));
    assert_string_equal(ggml_backend_buft_name(ggml_backend_vk_host_buffer_type()), "Vulkan_Host");
    assert_true(ggml_backend_supports_buft(cpu, ggml_backend_vk_host_buffer_type()));

    char description[5];
    struct ggml_backend_dev_props props;
    ggml_backend_vk_get_device_description(0, description, sizeof description);
    ggml_backend_dev_get_props(ggml_backend_get_device(first), &props);
    assert_int_equal(strlen(description), sizeof description - 1);
    assert_memory_equal(description, props.description, sizeof description - 1);
    assert_true(props.caps.async && props.caps.host_buffer && !props.caps.buffer_from_host_ptr);
    assert_in_range(props.memory_free, 1, props.memory_total);

    assert_null(ggml_backend_vk_init((size_t)count));
    assert_last_error("there is no Vulkan device");
    ggml_backend_free(best);
    ggml_backend_free(first);
    ggml_backend_free(cpu);
}

// The devices that tests run on, but for an old lavapipe, have cooperative matrices, so a tier that lost them is a
// failure.
static void capabilities_follow_the_environment(void **state) {
    struct lathe_vulkan_info info = info_of(*state);
    assert_int_equal(info.f16, !lt_env_flag("GGML_VK_DISABLE_F16"));
    assert_true(info.cooperative_matrix == (info.f16 && !lt_env_flag("GGML_VK_DISABLE_COOPMAT")) ||
                lt_env_flag("LATHE_TEST_OLD_LAVAPIPE"));
    assert_true(!info.cooperative_matrix || (info.n_matrix_shapes > 0 && info.matrix_shapes[0].k > 0));
    assert_true(!info.cooperative_matrix2 || (info.cooperative_matrix && !lt_env_flag("GGML_VK_DISABLE_COOPMAT2")));
    assert_in_range(info.subgroup_size, info.subgroup_min_size, info.subgroup_max_size);
    assert_int_equal(info.max_workgroups[1] < 65535, lt_env_flag("LATHE_VK_LOW_LIMITS"));
    assert_in_range(info.max_buffer, 1, info.memory);
    assert_false(lathe_vulkan_device_info(ggml_backend_dev_by_name("CPU"), &info));
}

static struct ggml_tensor *product(struct test *test, bool conv, enum ggml_type weights, bool marked) {
    struct ggml_tensor *result = conv ? ggml_conv_2d(test->ctx, test_tensor(test, weights, 3, 3, 32, 32),
                                                     test_tensor(test, GGML_TYPE_F32, 8, 8, 32, 1), 1, 1, 1, 1, 1, 1)
                                      : ggml_mul_mat(test->ctx, test_tensor(test, weights, 64, 64, 1, 1),
                                                     test_tensor(test, GGML_TYPE_F32, 64, 64, 1, 1));
    ggml_mul_mat_set_prec(result, marked ? GGML_PREC_F32 : GGML_PREC_DEFAULT);
    return result;
}

// All rows run in one process, and then again, with the same bits.
static void only_marked_f32_weights_take_the_plain_kernel(void **state) {
    struct test *test = *state;
    const bool has_matrices = info_of(test).cooperative_matrix;
    const enum ggml_type types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16};
    enum { N_ROWS = 12 };
    double *values[2][N_ROWS];
    for (int turn = 0; turn < 2 * N_ROWS; turn++, test_clear(test)) {
        const int row = turn % N_ROWS;
        const bool conv = row % 2;
        const bool marked = row / 2 % 2;
        const enum ggml_type type = types[row / 4];
        test->random = (struct lt_random){1};
        struct ggml_tensor *result = product(test, conv, type, marked);
        assert_matches_reference(test, result, test_product_bound(test, type, marked));
        const bool plain = !has_matrices || (marked && type == GGML_TYPE_F32);
        assert_int_equal(test_kernel_runs(test, conv ? "conv.plain" : "matmul.plain"), plain);
        assert_int_equal(test_kernel_runs(test, conv ? "conv.coopmat" : "matmul.coopmat"), !plain);
        values[turn / N_ROWS][row] = test_read(result);
        if (turn >= N_ROWS) {
            assert_memory_equal(values[0][row], values[1][row], (size_t)ggml_nelements(result) * sizeof(double));
            free(values[0][row]);
            free(values[1][row]);
        }
    }
}

static void a_back_end_can_do_without_matrices(void **state) {
    struct test *test = *state;
    struct ggml_tensor *result = product(test, false, GGML_TYPE_F32, false);
    for (int turn = 0; turn < 3; turn++) {
        lathe_vulkan_allow_matrices(test->backend, turn != 1);
        assert_matches_reference(test, result, TEST_F32_BOUND);
        assert_int_equal(test_kernel_runs(test, "matmul.coopmat"), turn != 1 && info_of(test).cooperative_matrix);
    }
}

// As a decoder stores its keys and values.
static void a_product_is_rounded_straight_into_a_cache(void **state) {
    struct test *test = *state;
    for (int turn = 0; turn < 4; turn++, test_clear(test)) {
        struct ggml_context *ctx = test->ctx;
        const int64_t tokens = turn < 2 ? 1 : 40;
        struct ggml_tensor *keys = ggml_mul_mat(ctx, test_tensor(test, GGML_TYPE_F16, 64, 64, 1, 1),
                                                test_tensor(test, GGML_TYPE_F32, 64, tokens, 1, 1));
        keys = ggml_add(ctx, keys, test_tensor(test, GGML_TYPE_F32, 64, 1, 1, 1));
        struct ggml_tensor *cache = test_tensor(test, GGML_TYPE_F16, 64, 64, 1, 1);
        struct ggml_tensor *copy =
            turn % 2 ? ggml_cpy(ctx, ggml_transpose(ctx, keys), ggml_view_2d(ctx, cache, tokens, 64, cache->nb[1], 6))
                     : ggml_cpy(ctx, keys, ggml_view_1d(ctx, cache, 64 * tokens, cache->nb[1]));
        test->reuse_memory = true;
        assert_matches_reference(test, copy, 2e-3);
        assert_int_equal(test_kernel_runs(test, "map"), 0);
    }
}

static void profiling_times_each_kernel(void **state) {
    struct test *test = *state;
    lathe_set_profiling(true);
    assert_matches_reference(test, product(test, false, GGML_TYPE_F32, false), TEST_F32_BOUND);
    lathe_set_profiling(false);
    struct lathe_kernel_stats stats[16];
    const size_t count = lathe_kernel_stats(stats, LT_COUNT(stats));
    assert_in_range(count, 1, LT_COUNT(stats));
    for (size_t i = 0; i < count; i++) {
        assert_true(stats[i].seconds > 0 && strncmp(stats[i].name, "vulkan.", strlen("vulkan.")) == 0);
    }
}

// Squares a matrix of equal values on a back end of its own, which it never frees. Clears *value if that goes wrong.
static void *square_repeatedly(void *argument) {
    enum { SIDE = 64, COUNT = SIDE * SIDE };
    static _Thread_local float values[COUNT];
    void **kept = argument;
    float *value = kept[0];
    ggml_backend_t backend = kept[1] = ggml_backend_init_by_name(getenv("LATHE_TEST_DEVICE"), NULL);
    for (int round = 0; round < 20; round++) {
        struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
        struct ggml_tensor *x = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, SIDE, SIDE);
        struct ggml_tensor *square = ggml_mul_mat(ctx, x, x);
        struct ggml_cgraph *graph = ggml_new_graph(ctx);
        ggml_build_forward_expand(graph, square);
        ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backend);
        test_fill(x, *value);
        ggml_backend_graph_compute_async(backend, graph);
        ggml_backend_tensor_get(square, values, 0, sizeof values);
        for (int i = 0; i < COUNT; i++) {
            *value = values[i] == SIDE * *value * *value ? *value : 0;
        }
        ggml_backend_buffer_free(buffer);
        ggml_free(ctx);
    }
    return NULL;
}

static void threads_share_a_device_and_free_nothing(void **state) {
    (void)state;
    static float values[] = {3, 5};
    static void *kept[2][2] = {{&values[0]}, {&values[1]}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, square_repeatedly, kept[i]), 0);
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
    }
    assert_true(values[0] == 3 && values[1] == 5);
}

static void a_forked_child_is_refused(void **state) {
    struct test *test = *state;
    struct ggml_tensor *result = ggml_neg(test->ctx, test_tensor(test, GGML_TYPE_F32, 8, 1, 1, 1));
    assert_matches_reference(test, result, 0);
    const pid_t child = fork();
    if (child == 0) {
        const bool refused = ggml_backend_graph_compute(test->backend, test->graph) == GGML_STATUS_FAILED &&
                             strstr(lathe_last_error(), "fork") && !ggml_backend_vk_init(0) &&
                             !ggml_backend_alloc_buffer(test->backend, 1);
        test_teardown(state);
        _exit(!refused || !ggml_backend_is_cpu(ggml_backend_init_best()));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_matches_reference(test, result, 0);
}

static bool count_down(void *calls_left) {
    return --*(int *)calls_left < 0;
}

static void a_callback_aborts_a_long_graph(void **state) {
    struct test *test = *state;
    enum { LENGTH = 3000 };
    ggml_backend_set_abort_callback_t set_callback =
        (ggml_backend_set_abort_callback_t)ggml_backend_reg_get_proc_address(ggml_backend_vk_reg(),
                                                                             "ggml_backend_set_abort_callback");
    struct ggml_tensor *x = test_fill(test_tensor(test, GGML_TYPE_F32, 4, 1, 1, 1), 1);
    for (int i = 0; i < LENGTH; i++) {
        x = ggml_scale_bias_inplace(test->ctx, ggml_soft_max_inplace(test->ctx, x), 4, 0);
    }
    int calls_left = 1;
    set_callback(test->backend, count_down, &calls_left);
    assert_int_equal(test_compute(test, x), GGML_STATUS_ABORTED);
    assert_in_range(test_kernel_runs(test, "rows"), 1, LENGTH - 1);
    calls_left = LENGTH;
    assert_computes(test, x, TEST_ROUNDING_BOUND, 1);
    assert_int_equal(test_kernel_runs(test, "rows"), LENGTH);
}

static ggml_backend_t late_backend;
static ggml_backend_buffer_t late_buffer;

// As a static destructor would. The driver may be gone by then, so the device refuses new work.
static void free_at_exit(void) {
    lathe_clear_error();
    ggml_backend_buffer_free(late_buffer);
    ggml_backend_free(late_backend);
    if (*lathe_last_error() || ggml_backend_vk_init(0) || !strstr(lathe_last_error(), "exiting")) {
        _exit(EXIT_FAILURE);
    }
}

int main(void) {
    (void)atexit(free_at_exit);
    late_backend = ggml_backend_vk_init(0);
    late_buffer = ggml_backend_alloc_buffer(late_backend, 1);
    const struct CMUnitTest tests[] = {
        TEST(devices_are_listed_as_in_ggml),
        TEST(capabilities_follow_the_environment),
        TEST(only_marked_f32_weights_take_the_plain_kernel),
        TEST(a_back_end_can_do_without_matrices),
        TEST(a_product_is_rounded_straight_into_a_cache),
        TEST(profiling_times_each_kernel),
        TEST(a_forked_child_is_refused),
        TEST(a_callback_aborts_a_long_graph),
        TEST(threads_share_a_device_and_free_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
