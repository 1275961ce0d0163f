#include "support/trainer.h"

struct ggml_opt_params test_opt_params(struct test *test, struct ggml_tensor *inputs, struct ggml_tensor *outputs,
                                       enum ggml_opt_loss_type loss, const struct ggml_opt_optimizer_params *settings) {
    struct ggml_opt_params params = ggml_opt_default_params(
        ggml_backend_sched_new(&test->backend, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, false), loss);
    params.ctx_compute = test->ctx;
    params.inputs = inputs;
    params.outputs = outputs;
    params.get_opt_pars = ggml_opt_get_constant_optimizer_params;
    params.get_opt_pars_ud = (void *)settings;
    return params;
}

double test_loss(ggml_opt_result_t result) {
    double loss;
    ggml_opt_result_loss(result, &loss, NULL);
    return loss;
}
