// Fails each host allocation of a job in turn. The job must give the right answer or say why not, and under a
// sanitizer it must leak nothing.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "support/gguf_sample.h"
#include "support/harness.h"
#include "support/jobs.h"
#include "support/remote.h"

// Returns a number that depends on all its work, or NaN after a failure.
typedef double job_fn(void);

static void fail_each_allocation(job_fn *job) {
    const double expected = job();
    assert_true(isfinite(expected));
    long count = 0;
    for (bool happened = true; happened; count++) {
        lathe_clear_error();
        lt_fail_allocation_after(count);
        const double result = job();
        happened = lt_fail_allocation_after(-1) < 0;
        if (result != expected && !(happened && isnan(result) && lathe_last_error()[0])) {
            fail_msg("with allocation %ld failing the result is %g, not %g: %s", count, result, expected,
                     lathe_last_error());
        }
    }
    assert_true(count > 3);
}

static double value_of(const struct ggml_tensor *scalar, enum ggml_status status) {
    float value = NAN;
    if (status == GGML_STATUS_SUCCESS) {
        ggml_backend_tensor_get(scalar, &value, 0, sizeof value);
    }
    return value;
}

// Long enough for the context, the graph and every table to grow.
static struct ggml_tensor *network(struct ggml_context *ctx, struct ggml_tensor *kernel, struct ggml_tensor *x) {
    x = ggml_reshape_2d(ctx, ggml_relu(ctx, ggml_conv_2d(ctx, kernel, x, 1, 1, 1, 1, 1, 1)), 16, 16);
    for (int i = 0; i < 24; i++) {
        x = ggml_sigmoid(ctx, ggml_add(ctx, ggml_mul_mat(ctx, x, ggml_transpose(ctx, x)), x));
    }
    return ggml_sum(ctx, x);
}

static double compute(bool scheduled) {
    struct test_remote remote;
    ggml_backend_t backends[] = {test_open_remote(&remote, 2048), ggml_backend_cpu_init()};
    remote.lacks = scheduled ? LT_STEP_CONV : LT_STEP_KIND_COUNT;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    struct ggml_tensor *kernel = ggml_new_tensor_4d(ctx, GGML_TYPE_F32, 3, 3, 4, 4);
    struct ggml_tensor *x = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, 8, 8, 4);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(ctx, backends[0]);
    test_job_set_values(kernel);
    test_job_set_values(x);
    struct ggml_tensor *result = network(ctx, kernel, x);
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 8, false);
    ggml_build_forward_expand(graph, result);

    ggml_backend_sched_t sched = scheduled ? ggml_backend_sched_new(backends, NULL, 2, 8, false, false) : NULL;
    ggml_gallocr_t allocator = scheduled ? NULL : ggml_gallocr_new(&remote.memory);
    enum ggml_status status = GGML_STATUS_FAILED;
    if (buffer && scheduled) {
        ggml_backend_sched_set_tensor_backend(sched, result, backends[1]);
        status = ggml_backend_sched_graph_compute(sched, graph);
    } else if (buffer && ggml_gallocr_alloc_graph(allocator, graph)) {
        status = ggml_backend_graph_compute(backends[0], graph);
    }
    const double value = value_of(result, status);
    ggml_backend_sched_free(sched);
    ggml_gallocr_free(allocator);
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
    ggml_backend_free(backends[0]);
    ggml_backend_free(backends[1]);
    return value;
}

static double compute_directly(void) {
    return compute(false);
}

static double compute_scheduled(void) {
    return compute(true);
}

static struct ggml_tensor *filled(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2,
                                  int64_t ne3) {
    return ggml_cast(ctx, ggml_fill(ctx, ggml_new_tensor_4d(ctx, GGML_TYPE_F32, ne0, ne1, ne2, ne3), 0.125F), type);
}

// Kernels with scratch of their own, on several threads.
static double compute_model_ops(void) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){0});
    struct ggml_tensor *x = filled(ctx, GGML_TYPE_F32, 16, 16, 32, 1);
    x = ggml_conv_2d(ctx, filled(ctx, GGML_TYPE_F32, 3, 3, 32, 32), x, 1, 1, 1, 1, 1, 1);
    x = ggml_conv_2d_dw_direct(ctx, filled(ctx, GGML_TYPE_F32, 3, 3, 1, 32), x, 1, 1, 1, 1, 1, 1);
    x = ggml_conv_transpose_2d_p0(ctx, filled(ctx, GGML_TYPE_F16, 2, 2, 2, 32), ggml_sigmoid(ctx, x), 2);
    x = ggml_mul_mat(ctx, filled(ctx, GGML_TYPE_Q4_0, 32, 32, 1, 1), x);
    struct ggml_tensor *keys = filled(ctx, GGML_TYPE_F16, 32, 40, 2, 1);
    x = ggml_flash_attn_ext(ctx, x, keys, keys, NULL, 0.01F, 0, 0);
    struct ggml_tensor *result = ggml_sum(ctx, x);
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 8, false);
    ggml_build_forward_expand(graph, result);
    const double value = value_of(result, ggml_graph_compute_with_ctx(ctx, graph, 2));
    ggml_free(ctx);
    return value;
}

static double write_and_read_gguf(void) {
    static const char path[] = "out_of_memory.gguf";
    struct ggml_context *tensors = NULL;
    struct ggml_context *loaded = NULL;
    struct gguf_context *file = test_gguf_sample(&tensors);
    struct gguf_context *copy = gguf_init_empty();
    gguf_set_kv(copy, file);
    const bool written = gguf_get_meta_size(copy) > 0 && gguf_write_to_file(file, path, false);
    struct gguf_context *read = written ? gguf_init_from_file(path, (struct gguf_init_params){.ctx = &loaded}) : NULL;
    const double value =
        read ? (double)(gguf_get_meta_size(read) + gguf_get_meta_size(copy) + ggml_used_mem(loaded)) : NAN;
    remove(path);
    gguf_free(read);
    gguf_free(copy);
    gguf_free(file);
    ggml_free(loaded);
    ggml_free(tensors);
    return value;
}

static double train(void) {
    ggml_backend_t backend = ggml_backend_cpu_init();
    const double loss = test_job_train(backend);
    ggml_backend_free(backend);
    return loss;
}

#define JOB(job)                            \
    static void job##_fails(void **state) { \
        (void)state;                        \
        fail_each_allocation(job);          \
    }
JOB(compute_directly)
JOB(compute_scheduled)
JOB(compute_model_ops)
JOB(write_and_read_gguf)
JOB(train)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(compute_directly_fails),
        TEST(compute_scheduled_fails),
        TEST(compute_model_ops_fails),
        TEST(write_and_read_gguf_fails),
        TEST(train_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
