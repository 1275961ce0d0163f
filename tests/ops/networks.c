// Whole networks in training: they learn, stay on their device, and repeat bit for bit.
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/gradient.h"
#include "support/reference.h"
#include "support/trainer.h"

static struct ggml_tensor *weights(struct test *test, float bound, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    struct ggml_tensor *tensor = test_tensor(test, GGML_TYPE_F32, ne0, ne1, ne2, ne3);
    // As models mark them, which lets a device keep packed forms.
    ggml_backend_buffer_set_usage(tensor->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    ggml_set_param(tensor);
    return test_fill_random(test, tensor, -bound, bound);
}

static struct ggml_tensor *dense(struct test *test, struct ggml_tensor *x, int64_t width) {
    struct ggml_tensor *matrix = weights(test, 1 / sqrtf((float)x->ne[0]), x->ne[0], width, 1, 1);
    return ggml_add(test->ctx, ggml_mul_mat(test->ctx, matrix, x), weights(test, 0, width, 1, 1, 1));
}

enum { SYMBOLS = 4, LENGTH = 3, SEQUENCES = SYMBOLS * SYMBOLS * SYMBOLS, WIDTH = 16, HEADS = 2 };

static struct ggml_tensor *layer_norm(struct test *test, struct ggml_tensor *x) {
    struct ggml_tensor *gain = test_fill(weights(test, 0, WIDTH, 1, 1, 1), 1);
    struct ggml_tensor *scaled = ggml_mul(test->ctx, ggml_norm(test->ctx, x, 1e-5F), gain);
    return ggml_add(test->ctx, scaled, weights(test, 0, WIDTH, 1, 1, 1));
}

static struct ggml_tensor *attention(struct test *test, struct ggml_tensor *x) {
    struct ggml_context *ctx = test->ctx;
    struct ggml_tensor *all = dense(test, x, 3 * (int64_t)WIDTH);
    struct ggml_tensor *parts[3]; // queries, keys and values, each [WIDTH / HEADS, LENGTH, HEADS, batch]
    for (size_t i = 0; i < 3; i++) {
        parts[i] = ggml_view_4d(ctx, all, WIDTH / HEADS, LENGTH, HEADS, x->ne[2], all->nb[1],
                                WIDTH / HEADS * sizeof(float), all->nb[2], i * WIDTH * sizeof(float));
    }
    struct ggml_tensor *scores = ggml_diag_mask_inf(ctx, ggml_mul_mat(ctx, parts[1], parts[0]), 0);
    struct ggml_tensor *shares = ggml_soft_max_ext(ctx, scores, NULL, 1 / sqrtf((float)WIDTH / HEADS), 0);
    struct ggml_tensor *mixed = ggml_mul_mat(ctx, ggml_transpose(ctx, parts[2]), shares);
    return dense(test, ggml_cont_3d(ctx, ggml_permute(ctx, mixed, 0, 2, 1, 3), WIDTH, LENGTH, x->ne[2]), WIDTH);
}

// Gives the logits of the last position.
static struct ggml_tensor *transformer(struct test *test, struct ggml_tensor *tokens) {
    struct ggml_context *ctx = test->ctx;
    const int64_t batch = tokens->ne[1];
    struct ggml_tensor *x =
        ggml_get_rows(ctx, weights(test, 1, WIDTH, SYMBOLS, 1, 1), ggml_reshape_1d(ctx, tokens, LENGTH * batch));
    x = ggml_add(ctx, ggml_reshape_3d(ctx, x, WIDTH, LENGTH, batch), weights(test, 1, WIDTH, LENGTH, 1, 1));
    x = ggml_add(ctx, x, attention(test, layer_norm(test, x)));
    x = ggml_add(ctx, x, dense(test, ggml_gelu(ctx, dense(test, layer_norm(test, x), 2 * (int64_t)WIDTH)), WIDTH));
    return dense(test, ggml_view_2d(ctx, x, WIDTH, batch, x->nb[2], (LENGTH - 1) * x->nb[1]), SYMBOLS);
}

// The last token's parity says which of the two before it to repeat, which only attention can bring there.
static ggml_opt_dataset_t pointer_task(void) {
    ggml_opt_dataset_t dataset = ggml_opt_dataset_init(GGML_TYPE_I32, GGML_TYPE_F32, LENGTH, SYMBOLS, SEQUENCES, 1);
    int32_t *tokens = ggml_opt_dataset_data(dataset)->data;
    float *labels = ggml_get_data_f32(test_fill(ggml_opt_dataset_labels(dataset), 0));
    for (int i = 0; i < SEQUENCES; i++, tokens += LENGTH, labels += SYMBOLS) {
        for (int position = 0, rest = i; position < LENGTH; position++, rest /= SYMBOLS) {
            tokens[position] = rest % SYMBOLS;
        }
        labels[tokens[tokens[LENGTH - 1] % 2]] = 1;
    }
    return dataset;
}

static void assert_stayed_on_the_device(const struct test *test) {
    assert_true(test_kernel_runs(test, "update") > 0);
    assert_int_equal(test_kernel_runs(test, ""), lathe_kernel_runs(NULL));
    assert_int_equal(test_kernel_runs(test, "im2col"), 0);
}

static void a_transformer_block_fits_a_toy_task(void **state) {
    struct test *test = *state;
    static const struct ggml_opt_optimizer_params settings = {.adamw = {0.01F, 0.9F, 0.99F, 1e-8F, 0}};
    struct ggml_tensor *tokens = test_tensor(test, GGML_TYPE_I32, LENGTH, SEQUENCES, 1, 1);
    const struct ggml_opt_params params =
        test_opt_params(test, tokens, transformer(test, tokens), GGML_OPT_LOSS_TYPE_CROSS_ENTROPY, &settings);
    ggml_opt_context_t opt = ggml_opt_init(params);
    ggml_opt_dataset_t dataset = pointer_task();
    ggml_opt_result_t result = ggml_opt_result_init();
    lathe_reset_kernel_stats();
    double accuracy = 0;
    for (int epoch = 0; epoch < 200 && !(accuracy == 1 && test_loss(result) < 0.1); epoch++) {
        ggml_opt_result_reset(result);
        ggml_opt_epoch(opt, dataset, result, NULL, -1, NULL, NULL);
        ggml_opt_result_accuracy(result, &accuracy, NULL);
        assert_true(epoch > 0 || test_loss(result) > 1);
    }
    assert_true(accuracy == 1 && test_loss(result) < 0.1);
    assert_stayed_on_the_device(test);
    ggml_opt_result_free(result);
    ggml_opt_dataset_free(dataset);
    ggml_opt_free(opt);
    ggml_backend_sched_free(params.backend_sched);
}

static void a_transformer_block_has_the_right_gradients(void **state) {
    struct test *test = *state;
    if (test_is_quick()) {
        skip(); // its ops are checked one by one elsewhere, and a software device is slow to compile them all again
    }
    struct ggml_tensor *tokens = test_tensor(test, GGML_TYPE_I32, LENGTH, 2, 1, 1);
    assert_gradients_match(test, transformer(test, test_set(tokens, (float[]){0, 3, 1, 2, 2, 0})));
}

enum { SIDE = 12, CLASSES = 5, STEPS = 4 };

static struct ggml_tensor *cnn(struct test *test, struct ggml_tensor *x) {
    struct ggml_context *ctx = test->ctx;
    const int64_t batch = x->ne[3];
    for (int64_t channels = 16; channels <= 32; channels *= 2) {
        struct ggml_tensor *kernel = weights(test, 1 / sqrtf(9 * (float)x->ne[2]), 3, 3, x->ne[2], channels);
        x = ggml_add(ctx, ggml_conv_2d(ctx, kernel, x, 1, 1, 1, 1, 1, 1), weights(test, 0.1F, 1, 1, channels, 1));
        x = ggml_pool_2d(ctx, ggml_relu(ctx, x), GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0);
    }
    return dense(test, ggml_reshape_2d(ctx, x, ggml_nelements(x) / batch, batch), CLASSES);
}

// Trains on one batch from seeded weights, and gives the logits of the last step.
static double *train_cnn(struct test *test, int n_threads) {
    static const struct ggml_opt_optimizer_params settings = {.adamw = {0.01F, 0.9F, 0.999F, 1e-8F, 0}};
    test_clear(test);
    test->random.state = 1;
    if (test_on_cpu(test)) {
        ggml_backend_cpu_set_n_threads(test->backend, n_threads);
    }
    struct ggml_tensor *images = test_tensor(test, GGML_TYPE_F32, SIDE, SIDE, 1, test_is_quick() ? 4 : 40);
    struct ggml_tensor *logits = cnn(test, images);
    const struct ggml_opt_params params =
        test_opt_params(test, images, logits, GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR, &settings);
    ggml_opt_context_t opt = ggml_opt_init(params);
    test_fill_random(test, ggml_opt_labels(opt), -1, 1);
    lathe_reset_kernel_stats();
    for (int step = 0; step <= STEPS; step++) {
        ggml_opt_alloc(opt, step < STEPS);
        ggml_opt_eval(opt, NULL);
        assert_int_equal(lathe_opt_status(opt), GGML_STATUS_SUCCESS);
    }
    assert_stayed_on_the_device(test);
    double *values = test_read(ggml_opt_outputs(opt));
    ggml_opt_free(opt);
    ggml_backend_sched_free(params.backend_sched);

    // The reference reads the weights as they are now, so a form kept from before an update would show.
    test_prepare(test, logits);
    reference_run(test->graph);
    double *exact = reference_values(logits);
    assert_true(test_compare(values, exact, ggml_nelements(logits)) < TEST_F32_BOUND);
    free(exact);
    return values;
}

static void a_cnn_trains_repeatably_on_its_latest_weights(void **state) {
    double *first = train_cnn(*state, 1);
    double *second = train_cnn(*state, 3);
    assert_memory_equal(first, second, 4 * sizeof *first * CLASSES);
    free(first);
    free(second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_transformer_block_fits_a_toy_task),
        TEST(a_transformer_block_has_the_right_gradients),
        TEST(a_cnn_trains_repeatably_on_its_latest_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
