// Small stacks, several threads, more workers than cores, and fork.
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.h"

struct chain {
    ggml_backend_t backend;
    int64_t length, additions;
    float result;
};

// Adds 1 to 0 that many times, in a graph of the default size.
static void *run_chain(void *argument) {
    struct chain *chain = argument;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 16});
    struct ggml_tensor *one = ggml_set_f32(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, chain->length), 1);
    struct ggml_tensor *sum = ggml_set_f32(ggml_dup_tensor(ctx, one), 0);
    for (int64_t i = 0; i < chain->additions; i++) {
        sum = ggml_add_inplace(ctx, sum, one);
    }
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, sum);
    const bool computed = ggml_backend_graph_compute(chain->backend, graph) == GGML_STATUS_SUCCESS;
    chain->result = computed ? ggml_get_f32_1d(sum, (int)chain->length - 1) : -1;
    ggml_free(ctx);
    return NULL;
}

static void a_long_chain_needs_no_deep_stack(void **state) {
    struct chain chain = {((struct test *)*state)->backend, 1, 100000, 0};
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, (size_t)512 << 10), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run_chain, &chain), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
    assert_true(chain.result == 100000);
}

static void threads_with_their_own_back_ends_do_not_meet(void **state) {
    (void)state;
    struct chain chains[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        chains[i] = (struct chain){ggml_backend_cpu_init(), 200000, 30 + i, 0};
        ggml_backend_cpu_set_n_threads(chains[i].backend, 16);
        assert_int_equal(pthread_create(&threads[i], NULL, run_chain, &chains[i]), 0);
    }
    for (int i = 0; i < 2; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_true(chains[i].result == (float)chains[i].additions);
        ggml_backend_free(chains[i].backend);
    }
}

static void a_forked_child_computes_and_exits_with_nothing_freed(void **state) {
    if (test_is_quick()) {
        skip(); // ThreadSanitizer and qemu cannot start threads after a fork
    }
    struct chain chain = {((struct test *)*state)->backend, 200000, 3, 0};
    run_chain(&chain);
    (void)fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        chain.additions = 5;
        run_chain(&chain);
        exit(chain.result == 5 ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    if (setenv("LATHE_CORES", "16", 1) != 0) {
        return 1;
    }
    const struct CMUnitTest tests[] = {
        TEST(a_long_chain_needs_no_deep_stack),
        TEST(threads_with_their_own_back_ends_do_not_meet),
        TEST(a_forked_child_computes_and_exits_with_nothing_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
