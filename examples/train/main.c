// Trains a small CNN on Fashion-MNIST, saves it as GGUF, resumes from that file, and predicts.
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "idx.h"

enum { BATCH = 128, LARGEST_TEST_BATCH = 250, SHOWN = 10 };

static const char *const usage =
    "Usage: train [--device NAME] [--epochs N] [--data FOLDER] start|resume|predict MODEL.gguf\n"
    "  start    trains a new network, and saves it after each epoch (default: 3 epochs)\n"
    "  resume   trains the saved network further, with its optimizer's state\n"
    "  predict  classifies the test images\n"
    "FOLDER holds Fashion-MNIST's four IDX files (default: /usr/share/datasets/fashion-mnist).\n";

struct session {
    const char *folder, *path;
    long epochs;
    struct model model;
    struct runner trainer, tester;
    ggml_opt_dataset_t training_set, test_set;
    ggml_opt_result_t result;
};

// The batch divides the test set, so that every image counts.
static bool open_tester(struct session *s) {
    s->test_set = idx_read(s->folder, "t10k");
    int64_t batch = LARGEST_TEST_BATCH;
    while (ggml_opt_dataset_ndata(s->test_set) % batch != 0) {
        batch--;
    }
    return s->test_set && runner_init(&s->tester, &s->model, batch, GGML_OPT_BUILD_TYPE_FORWARD);
}

static bool test(struct session *s) {
    ggml_opt_result_reset(s->result);
    ggml_opt_epoch(s->tester.opt, s->test_set, NULL, s->result, 0, NULL, NULL);
    double loss, accuracy;
    ggml_opt_result_loss(s->result, &loss, NULL);
    ggml_opt_result_accuracy(s->result, &accuracy, NULL);
    printf("test loss %.4f, test accuracy %.2f%%\n", loss, 100 * accuracy);
    return lathe_opt_status(s->tester.opt) == GGML_STATUS_SUCCESS;
}

static bool train(struct session *s, bool resume) {
    s->training_set = idx_read(s->folder, "train");
    bool ok = s->training_set && runner_init(&s->trainer, &s->model, BATCH, GGML_OPT_BUILD_TYPE_OPT) &&
              (!resume || lathe_opt_load(s->trainer.opt, s->path));
    ggml_opt_context_t opt = s->trainer.opt;
    for (long epoch = 0; ok && epoch < s->epochs; epoch++) {
        ggml_opt_result_reset(s->result);
        ggml_opt_dataset_shuffle(opt, s->training_set, -1);
        ggml_opt_epoch(opt, s->training_set, s->result, NULL, -1, ggml_opt_epoch_callback_progress_bar, NULL);
        printf("after %lld updates: ", (long long)lathe_opt_updates(opt));
        ok = lathe_opt_status(opt) == GGML_STATUS_SUCCESS && test(s) && lathe_opt_save(opt, s->path);
    }
    return ok;
}

static bool predict(struct session *s) {
    static const char *const names[CLASSES] = {"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
                                               "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};
    const int64_t count = ggml_opt_dataset_ndata(s->test_set);
    int32_t *classes = calloc((size_t)count, sizeof *classes);
    const bool ok = classes && lathe_opt_load(s->tester.opt, s->path) && test(s);
    if (ok) {
        ggml_opt_result_pred(s->result, classes);
    }
    const float *labels = ggml_get_data_f32(ggml_opt_dataset_labels(s->test_set));
    for (int64_t i = 0; ok && i < SHOWN && i < count; i++) {
        printf("image %d: %s%s\n", (int)i + 1, names[classes[i]],
               labels[i * CLASSES + classes[i]] > 0 ? "" : " (wrong)");
    }
    free(classes);
    return ok;
}

static void close_session(struct session *s) {
    ggml_opt_result_free(s->result);
    ggml_opt_dataset_free(s->training_set);
    ggml_opt_dataset_free(s->test_set);
    runner_free(&s->trainer);
    runner_free(&s->tester);
    model_free(&s->model);
    ggml_backend_free(s->model.backend);
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"epochs", required_argument, NULL, 'e'},
                                            {"data", required_argument, NULL, 'f'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct session s = {.folder = "/usr/share/datasets/fashion-mnist", .model.convolutional = true};
    const char *device = NULL;
    const char *epochs = "3";
    int code = 0;
    while ((code = getopt_long(argc, argv, "", options, NULL)) == 'd' || code == 'e' || code == 'f') {
        *(code == 'd' ? &device : code == 'e' ? &epochs : &s.folder) = optarg;
    }
    char *rest = NULL;
    s.epochs = strtol(epochs, &rest, 10);
    const char *command = code == -1 && argc - optind == 2 && s.epochs > 0 && !*rest ? argv[optind] : "";
    const bool predicts = strcmp(command, "predict") == 0;
    const bool resumes = strcmp(command, "resume") == 0;
    if (!predicts && !resumes && strcmp(command, "start") != 0) {
        (void)fputs(usage, code == 'h' ? stdout : stderr);
        return code == 'h' ? 0 : 2;
    }
    s.path = argv[optind + 1];
    s.model.backend = device ? ggml_backend_init_by_name(device, NULL) : ggml_backend_init_best();
    s.result = ggml_opt_result_init();
    const bool ok = s.model.backend && s.result && model_init(&s.model) && open_tester(&s) &&
                    (predicts ? predict(&s) : train(&s, resumes));
    close_session(&s);
    return ok ? 0 : 1;
}
