// ggml-opt.h: its losses, optimizers and loops against a linear model worked out in double precision.
#define _POSIX_C_SOURCE 200809L // NOLINT: a feature-test macro
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/common.h"
#include "support/trainer.h"

enum { INPUTS = 5, CLASSES = 3, WEIGHTS = INPUTS * CLASSES, BATCH = 4, POINTS = 24 };

static const struct ggml_opt_optimizer_params settings = {
    .adamw = {.alpha = 0.02F, .beta1 = 0.8F, .beta2 = 0.95F, .eps = 1e-3F, .wd = 0.1F}, .sgd = {0.05F, 0.1F}};

struct problem {
    struct ggml_tensor *weights, *inputs, *outputs;
    struct ggml_opt_params params;
    ggml_opt_dataset_t dataset;
    ggml_opt_result_t result;
    // The model in double precision.
    double exact[WEIGHTS], gradient[WEIGHTS], moments[2][WEIGHTS];
    int updates;
    int32_t predictions[POINTS];
};

static struct problem make_problem(struct test *test, enum ggml_opt_loss_type loss, int period) {
    struct problem p = {.weights = test_tensor(test, GGML_TYPE_F32, INPUTS, CLASSES, 1, 1),
                        .inputs = test_tensor(test, GGML_TYPE_F32, INPUTS, BATCH, 1, 1),
                        .dataset = ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, INPUTS, CLASSES, POINTS, 1),
                        .result = ggml_opt_result_init()};
    ggml_set_param(ggml_set_name(p.weights, "weights"));
    p.outputs = ggml_mul_mat(test->ctx, p.weights, p.inputs);
    p.params = test_opt_params(test, p.inputs, p.outputs, loss, &settings);
    p.params.opt_period = period;
    test_fill_random(test, ggml_opt_dataset_data(p.dataset), -1, 1);
    float *labels = ggml_get_data_f32(test_fill(ggml_opt_dataset_labels(p.dataset), 0));
    for (int64_t i = 0; i < POINTS; i++) {
        labels[i * CLASSES + test_pick(test, 0, CLASSES - 1)] = 1;
    }
    double *values = test_read(p.weights);
    memcpy(p.exact, values, sizeof p.exact);
    free(values);
    return p;
}

static void free_problem(struct problem *p, ggml_opt_context_t opt) {
    ggml_opt_free(opt);
    ggml_opt_result_free(p->result);
    ggml_opt_dataset_free(p->dataset);
    ggml_backend_sched_free(p->params.backend_sched);
}

// Gives one point's loss, not yet divided by the size of its batch, and adds its gradient times `share`.
static double exact_point(struct problem *p, int64_t point, double share) {
    const float *x = ggml_get_data_f32(ggml_opt_dataset_data(p->dataset)) + point * INPUTS;
    const float *label = ggml_get_data_f32(ggml_opt_dataset_labels(p->dataset)) + point * CLASSES;
    double y[CLASSES] = {0}, partition = 0, loss = 0;
    int best = 0;
    for (int c = 0; c < CLASSES; c++) {
        for (int i = 0; i < INPUTS; i++) {
            y[c] += p->exact[c * INPUTS + i] * x[i];
        }
        partition += exp(y[c]);
        best = y[c] > y[best] ? c : best;
    }
    p->predictions[point] = best;
    for (int c = 0; c < CLASSES; c++) {
        const double miss = y[c] - label[c];
        const double values[] = {y[c] / CLASSES, y[c], label[c] * (log(partition) - y[c]), miss * miss / CLASSES};
        const double slopes[] = {1.0 / CLASSES, 1, exp(y[c]) / partition - label[c], 2 * miss / CLASSES};
        loss += values[p->params.loss_type];
        for (int i = 0; i < INPUTS; i++) {
            p->gradient[c * INPUTS + i] += share * slopes[p->params.loss_type] * x[i];
        }
    }
    return loss;
}

static void exact_update(struct problem *p) {
    p->updates++;
    for (int i = 0; i < WEIGHTS; i++) {
        const double g = p->gradient[i], beta1 = settings.adamw.beta1, beta2 = settings.adamw.beta2;
        p->gradient[i] = 0;
        if (p->params.optimizer == GGML_OPT_OPTIMIZER_TYPE_SGD) {
            p->exact[i] -= settings.sgd.alpha * (g + settings.sgd.wd * p->exact[i]);
            continue;
        }
        p->moments[0][i] = beta1 * p->moments[0][i] + (1 - beta1) * g;
        p->moments[1][i] = beta2 * p->moments[1][i] + (1 - beta2) * g * g;
        const double direction = p->moments[0][i] / (1 - pow(beta1, p->updates)) /
                                 (sqrt(p->moments[1][i] / (1 - pow(beta2, p->updates))) + settings.adamw.eps);
        p->exact[i] -= settings.adamw.alpha * (direction + settings.adamw.wd * p->exact[i]);
    }
}

// Gives the loss as a result reports it.
static double exact_points(struct problem *p, int first, int end, bool train) {
    const int logical = BATCH * p->params.opt_period;
    const bool is_sum = p->params.loss_type == GGML_OPT_LOSS_TYPE_SUM;
    double total = 0;
    for (int point = first; point < end; point++) {
        total += exact_point(p, point, !train ? 0 : is_sum ? 1 : 1.0 / logical);
        if (train && p->params.build_type == GGML_OPT_BUILD_TYPE_OPT && (point + 1) % logical == 0) {
            exact_update(p);
        }
    }
    return is_sum ? total : total / (end - first);
}

static void assert_close(const struct ggml_tensor *tensor, const double exact[WEIGHTS]) {
    double *values = test_read(tensor);
    assert_true(test_compare(values, exact, WEIGHTS) < TEST_F32_BOUND);
    free(values);
}

static void assert_result(const struct problem *p, ggml_opt_result_t result, int first, int end, double exact_loss) {
    int64_t count;
    double accuracy;
    ggml_opt_result_ndata(result, &count);
    ggml_opt_result_accuracy(result, &accuracy, NULL);
    assert_int_equal(count, end - first);
    assert_true(fabs(test_loss(result) - exact_loss) < TEST_F32_BOUND * (1 + fabs(exact_loss)));
    if (p->params.loss_type != GGML_OPT_LOSS_TYPE_CROSS_ENTROPY) {
        assert_true(isnan(accuracy));
        return;
    }
    int32_t predictions[POINTS];
    ggml_opt_result_pred(result, predictions);
    assert_memory_equal(predictions, p->predictions + first, (size_t)count * sizeof *predictions);
    double right = 0;
    for (int point = first; point < end; point++) {
        right += ggml_get_data_f32(ggml_opt_dataset_labels(p->dataset))[point * CLASSES + p->predictions[point]];
    }
    assert_near(accuracy, right / (double)count, 1e-7);
}

static void epochs_follow_the_exact_model(void **state) {
    struct test *test = *state;
    for (int round = 0; round < 16; round += test_is_quick() ? 5 : 1, test_clear(test)) {
        struct problem p = make_problem(test, (enum ggml_opt_loss_type)(round % 4), 1 + round / 8);
        p.params.optimizer = (enum ggml_opt_optimizer_type)(round / 4 % 2);
        ggml_opt_context_t opt = ggml_opt_init(p.params);
        ggml_opt_result_t held_out = ggml_opt_result_init();
        for (int epoch = 0; epoch < 3; epoch++) {
            ggml_opt_result_reset(p.result);
            ggml_opt_result_reset(held_out);
            ggml_opt_epoch(opt, p.dataset, p.result, held_out, 16, NULL, NULL);
            assert_result(&p, p.result, 0, 16, exact_points(&p, 0, 16, true));
            assert_result(&p, held_out, 16, POINTS, exact_points(&p, 16, POINTS, false));
            assert_close(p.weights, p.exact);
        }
        assert_int_equal(lathe_opt_updates(opt), p.updates);
        ggml_opt_result_free(held_out);
        free_problem(&p, opt);
    }
}

static void graphs_may_be_built_for_each_batch(void **state) {
    struct test *test = *state;
    for (int period = 1; period <= 2; period++, test_clear(test)) {
        struct problem p = make_problem(test, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY, period);
        p.params.ctx_compute = NULL;
        p.params.inputs = p.params.outputs = NULL;
        ggml_opt_context_t opt = ggml_opt_init(p.params);
        assert_false(ggml_opt_static_graphs(opt));
        for (int batch = 0; batch < POINTS / BATCH; batch++) {
            struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
            struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 64, true);
            struct ggml_tensor *inputs = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, INPUTS, BATCH);
            struct ggml_tensor *outputs = ggml_mul_mat(ctx, p.weights, inputs);
            ggml_build_forward_expand(graph, outputs);
            ggml_opt_prepare_alloc(opt, ctx, graph, inputs, outputs);
            ggml_opt_alloc(opt, true);
            ggml_opt_dataset_get_batch(p.dataset, inputs, ggml_opt_labels(opt), batch);
            ggml_opt_eval(opt, p.result);
            ggml_free(ctx);
        }
        assert_result(&p, p.result, 0, POINTS, exact_points(&p, 0, POINTS, true));
        assert_close(p.weights, p.exact);
        free_problem(&p, opt);
    }
}

// Between the epochs, another graph takes the scheduler and makes its memory grow.
static void the_scheduler_may_serve_others_between_batches(void **state) {
    struct problem p = make_problem(*state, GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR, 1);
    ggml_opt_context_t opt = ggml_opt_init(p.params);
    for (int epoch = 0; epoch < 3; epoch++) {
        ggml_opt_result_reset(p.result);
        ggml_opt_epoch(opt, p.dataset, p.result, NULL, -1, NULL, NULL);
        assert_result(&p, p.result, 0, POINTS, exact_points(&p, 0, POINTS, true));
        struct ggml_context *ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
        struct ggml_cgraph *graph = ggml_new_graph(ctx);
        ggml_build_forward_expand(graph, ggml_repeat_4d(ctx, p.weights, INPUTS, CLASSES, 1000 << 3 * epoch, 1));
        ggml_backend_sched_reset(p.params.backend_sched);
        assert_int_equal(ggml_backend_sched_graph_compute(p.params.backend_sched, graph), GGML_STATUS_SUCCESS);
        ggml_free(ctx);
    }
    assert_close(p.weights, p.exact);
    free_problem(&p, opt);
}

static void gradients_accumulate_until_a_reset(void **state) {
    struct problem p = make_problem(*state, GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR, 3);
    p.params.build_type = GGML_OPT_BUILD_TYPE_GRAD;
    ggml_opt_context_t opt = ggml_opt_init(p.params);
    exact_points(&p, 0, POINTS, true);
    for (int round = 0; round < 2; round++) {
        ggml_opt_epoch(opt, p.dataset, NULL, NULL, -1, NULL, NULL);
        assert_close(ggml_opt_grad_acc(opt, p.weights), p.gradient);
        assert_close(p.weights, p.exact);
        ggml_opt_reset(opt, false);
    }
    free_problem(&p, opt);
}

static struct problem *watched;

static void check_batch(bool train, ggml_opt_context_t opt, ggml_opt_dataset_t dataset, ggml_opt_result_t result,
                        int64_t done, int64_t n_batches, int64_t start) {
    (void)dataset;
    assert_true(train && n_batches == POINTS / BATCH && start <= ggml_time_us());
    const double exact_loss = exact_points(watched, (int)(done - 1) * BATCH, (int)done * BATCH, true);
    double *loss = test_read(ggml_opt_loss(opt));
    assert_near(*loss, exact_loss, TEST_F32_BOUND);
    free(loss);
    assert_close(watched->weights, watched->exact);
    assert_result(watched, result, (int)(done - 1) * BATCH, (int)done * BATCH, exact_loss);
    ggml_opt_result_reset(result);
}

static void a_callback_sees_its_own_batch(void **state) {
    static struct problem p;
    p = make_problem(*state, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY, 1);
    watched = &p;
    ggml_opt_context_t opt = ggml_opt_init(p.params);
    ggml_opt_epoch(opt, p.dataset, p.result, NULL, -1, check_batch, NULL);
    assert_int_equal(p.updates, POINTS / BATCH);
    free_problem(&p, opt);
}

static int64_t latest_epoch;

static struct ggml_opt_optimizer_params note_epoch(void *epoch) {
    latest_epoch = *(const int64_t *)epoch;
    return settings;
}

// With all points in one update, their order does not matter.
static void fit_trains_and_draws_its_progress(void **state) {
    struct test *test = *state;
    struct problem p = make_problem(test, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY, POINTS / BATCH);
    FILE *capture = tmpfile();
    const int saved = dup(STDERR_FILENO);
    assert_true(capture && saved >= 0 && dup2(fileno(capture), STDERR_FILENO) >= 0);
    ggml_opt_fit(p.params.backend_sched, test->ctx, p.inputs, p.outputs, p.dataset, p.params.loss_type,
                 p.params.optimizer, note_epoch, 2, POINTS, 0, false);
    dup2(saved, STDERR_FILENO);
    close(saved);
    char text[4096] = {0}, line[128];
    assert_true(fseek(capture, 0, SEEK_SET) == 0 && fread(text, 1, sizeof text - 1, capture) > 0);
    (void)fclose(capture);
    exact_points(&p, 0, POINTS, true);
    (void)snprintf(line, sizeof line, "train: [====================] 24/24 loss=%.3f",
                   trunc(1e3 * exact_points(&p, 0, POINTS, true)) / 1e3);
    assert_true(strstr(text, "epoch 2/2") && strstr(text, line));
    assert_int_equal(latest_epoch, 2);
    assert_close(p.weights, p.exact);
    free_problem(&p, NULL);
}

static void results_give_the_spread_of_their_batches(void **state) {
    struct test *test = *state;
    for (int type = GGML_OPT_LOSS_TYPE_MEAN; type <= GGML_OPT_LOSS_TYPE_SUM; type++, test_clear(test)) {
        struct problem p = make_problem(test, (enum ggml_opt_loss_type)type, 1);
        ggml_opt_context_t opt = ggml_opt_init(p.params);
        ggml_opt_epoch(opt, p.dataset, p.result, NULL, 2 * (int64_t)BATCH, NULL, NULL);
        const double first = exact_points(&p, 0, BATCH, true);
        const double gap = fabs(first - exact_points(&p, BATCH, 2 * BATCH, true));
        double loss, spread;
        ggml_opt_result_loss(p.result, &loss, &spread);
        assert_near(spread, gap / (type == GGML_OPT_LOSS_TYPE_SUM ? sqrt(2) : 2), TEST_F32_BOUND);
        free_problem(&p, opt);
    }
}

static void a_shuffle_moves_whole_shards_with_their_labels(void **state) {
    enum { COUNT = 41, SHUFFLED = 30 };
    struct problem p = make_problem(*state, GGML_OPT_LOSS_TYPE_SUM, 1);
    ggml_opt_context_t opt = ggml_opt_init(p.params);
    ggml_opt_dataset_t dataset = ggml_opt_dataset_init(GGML_TYPE_I32, GGML_TYPE_I32, 1, 1, COUNT, 3);
    for (int i = 0; i < COUNT; i++) {
        ggml_set_i32_1d(ggml_opt_dataset_data(dataset), i, i);
        ggml_set_i32_1d(ggml_opt_dataset_labels(dataset), i, -i);
    }
    ggml_opt_dataset_shuffle(opt, dataset, SHUFFLED);
    int32_t points[COUNT], labels[COUNT];
    ggml_opt_dataset_get_batch_host(dataset, points, sizeof points, labels, 0);
    uint64_t seen = 0;
    int moved = 0;
    for (int i = 0; i < COUNT; i++) {
        assert_true(labels[i] == -points[i] && points[i] == (i < SHUFFLED ? points[i - i % 3] + i % 3 : i));
        seen |= (uint64_t)1 << points[i];
        moved += points[i] != i;
    }
    assert_true(seen + 1 == (uint64_t)1 << COUNT && moved > SHUFFLED / 2);
    ggml_opt_dataset_get_batch_host(dataset, points, sizeof points, labels, 1);
    assert_last_error("outside the dataset");
    ggml_opt_dataset_free(dataset);
    free_problem(&p, opt);
}

static void shuffled_epoch(struct problem *p, ggml_opt_context_t opt) {
    ggml_opt_dataset_shuffle(opt, p->dataset, -1);
    ggml_opt_epoch(opt, p->dataset, NULL, NULL, -1, NULL, NULL);
    assert_int_equal(lathe_opt_status(opt), GGML_STATUS_SUCCESS);
}

static void a_checkpoint_resumes_bit_for_bit(void **state) {
    struct test *test = *state;
    char path[] = "checkpoint-XXXXXX";
    close(mkstemp(path));
    struct problem p = make_problem(test, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY, 2);
    ggml_opt_context_t opt = ggml_opt_init(p.params);
    shuffled_epoch(&p, opt);
    assert_true(lathe_opt_save(opt, path));
    shuffled_epoch(&p, opt);
    double *unbroken = test_read(p.weights);
    ggml_opt_free(opt);

    opt = ggml_opt_init(p.params);
    assert_true(lathe_opt_load(opt, path));
    shuffled_epoch(&p, opt);
    assert_int_equal(lathe_opt_updates(opt), POINTS / BATCH);
    ggml_set_name(p.weights, "other");
    assert_false(lathe_opt_load(opt, path));
    assert_last_error("no tensor \"other\"");
    double *resumed = test_read(p.weights);
    assert_memory_equal(resumed, unbroken, WEIGHTS * sizeof *resumed);
    free(unbroken);
    free(resumed);
    (void)remove(path);
    free_problem(&p, opt);
}

static void misuse_is_reported_and_changes_nothing(void **state) {
    struct problem p = make_problem(*state, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY, 0);
    assert_null(ggml_opt_init(p.params));
    assert_last_error("opt_period");
    p.params.opt_period = 1;
    p.params.get_opt_pars_ud = &(struct ggml_opt_optimizer_params){.adamw = {.alpha = 1, .beta1 = 1}};
    ggml_opt_context_t opt = ggml_opt_init(p.params);
    ggml_opt_eval(opt, NULL);
    assert_last_error("ggml_opt_alloc first");
    ggml_opt_epoch(opt, p.dataset, p.result, NULL, -1, NULL, NULL);
    assert_last_error("beta1 is 1");
    assert_true(lathe_opt_status(opt) == GGML_STATUS_FAILED && isnan(test_loss(p.result)));
    ggml_opt_epoch(opt, p.dataset, NULL, NULL, POINTS + 1, NULL, NULL);
    assert_last_error("25 of 24 points");
    ggml_opt_dataset_t unlabelled = ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, INPUTS, 0, POINTS, 1);
    ggml_opt_epoch(opt, unlabelled, NULL, NULL, 0, NULL, NULL);
    assert_last_error("needs labels");
    ggml_opt_dataset_free(unlabelled);
    assert_close(p.weights, p.exact);

    ggml_opt_result_reset(p.result);
    ggml_opt_epoch(opt, p.dataset, NULL, p.result, 0, NULL, NULL);
    assert_result(&p, p.result, 0, POINTS, exact_points(&p, 0, POINTS, false));
    free_problem(&p, opt);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(epochs_follow_the_exact_model),
        TEST(graphs_may_be_built_for_each_batch),
        TEST(the_scheduler_may_serve_others_between_batches),
        TEST(gradients_accumulate_until_a_reset),
        TEST(a_callback_sees_its_own_batch),
        TEST(fit_trains_and_draws_its_progress),
        TEST(a_shuffle_moves_whole_shards_with_their_labels),
        TEST(a_checkpoint_resumes_bit_for_bit),
        TEST(misuse_is_reported_and_changes_nothing),
        TEST(results_give_the_spread_of_their_batches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
