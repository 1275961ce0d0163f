// Times epochs of the training example's networks, or prints their first losses.
#include <math.h>

#include "../examples/train/idx.h"
#include "common/options.h"
#include "common/timing.h"

enum { BATCH = 128, N_IMAGES = 60000 };

static ggml_opt_dataset_t random_images(void) {
    ggml_opt_dataset_t dataset = ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, PIXELS, CLASSES, N_IMAGES, 1);
    if (dataset) {
        cli_fill_random(ggml_get_data_f32(ggml_opt_dataset_data(dataset)), (size_t)N_IMAGES * PIXELS, 1);
        float *labels = ggml_get_data_f32(ggml_opt_dataset_labels(dataset));
        for (int i = 0; i < N_IMAGES * CLASSES; i++) {
            labels[i] = i % CLASSES == i / CLASSES % CLASSES ? 1 : 0;
        }
    }
    return dataset;
}

// One for each batch, in the order of the file.
static void print_losses(ggml_opt_context_t opt, ggml_opt_dataset_t dataset, ggml_opt_result_t result, int count) {
    for (int batch = 0; batch < count; batch++) {
        double loss;
        ggml_opt_alloc(opt, true);
        ggml_opt_dataset_get_batch(dataset, ggml_opt_inputs(opt), ggml_opt_labels(opt), batch);
        ggml_opt_result_reset(result);
        ggml_opt_eval(opt, result);
        ggml_opt_result_loss(result, &loss, NULL);
        printf("%s%.9g", batch == 0 ? "[" : ", ", loss);
    }
    puts("]");
}

static void time_epochs(ggml_opt_context_t opt, ggml_opt_dataset_t dataset, ggml_opt_result_t result, int epochs) {
    double fastest = INFINITY;
    double first = 0;
    for (int epoch = 0; epoch < epochs; epoch++) {
        const double start = cli_now();
        ggml_opt_result_reset(result);
        ggml_opt_dataset_shuffle(opt, dataset, -1);
        ggml_opt_epoch(opt, dataset, result, NULL, -1, NULL, NULL);
        fastest = fmin(fastest, cli_now() - start);
        first = epoch == 0 ? fastest : first;
    }
    double loss;
    ggml_opt_result_loss(result, &loss, NULL);
    printf("{\"seconds\": %.5g, \"first_seconds\": %.5g, \"loss\": %.9g}\n", fastest, first, loss);
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    const char *folder = NULL, *weights = NULL;
    bool mlp = false;
    int epochs = 2, n_losses = 0;
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "default: the best"),
        CLI_THREADS_OPTION(common),
        {"mlp", NULL, "the 784-256-10 MLP, not the CNN", .flag = &mlp},
        {"data", "FOLDER", "Fashion-MNIST's IDX files (default: random images)", .text = &folder},
        {"weights", "FILE", "start from the parameters in a GGUF file", .text = &weights},
        {"epochs", "N", "report the fastest of these (default: 2)", .integer = &epochs, .low = 1, .high = 1000},
        {"losses", "N", "print the losses of the first batches instead", .integer = &n_losses, .low = 1, .high = 400},
        {0},
    };
    cli_parse(&argc, &argv, "Usage: bench-training [OPTION]...\nTimes epochs in batches of 128, and prints JSON.",
              options);
    struct model model = {.backend = cli_open(cli_find_device(common.device), common.threads), .convolutional = !mlp};
    struct runner runner = {0};
    ggml_opt_dataset_t dataset = folder ? idx_read(folder, "train") : random_images();
    ggml_opt_result_t result = ggml_opt_result_init();
    bool ok = model.backend && dataset && model_init(&model) &&
              runner_init(&runner, &model, BATCH, GGML_OPT_BUILD_TYPE_OPT) &&
              (!weights || lathe_opt_load(runner.opt, weights));
    if (ok) {
        (n_losses ? print_losses : time_epochs)(runner.opt, dataset, result, n_losses ? n_losses : epochs);
        ok = lathe_opt_status(runner.opt) == GGML_STATUS_SUCCESS;
    }
    ggml_opt_result_free(result);
    ggml_opt_dataset_free(dataset);
    runner_free(&runner);
    model_free(&model);
    ggml_backend_free(model.backend);
    return ok ? CLI_OK : CLI_FAILED;
}
