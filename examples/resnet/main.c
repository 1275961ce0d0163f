// Classifies a photo with a ResNet that convert.py wrote, and prints the five likeliest classes.
#include <getopt.h>
#include <stdlib.h>

#include "ggml-backend.h"
#include "gguf.h"
#include "image.h"
#include "network.h"

#define SIDE 224
#define CROP_FRACTION 0.95
#define SHOWN 5

struct classifier {
    ggml_backend_t backend;
    struct gguf_context *file;
    struct resnet net;
    ggml_backend_buffer_t weight_buffer;
    struct ggml_context *ctx;
    ggml_gallocr_t allocator;
    struct ggml_tensor *input, *logits, *probabilities;
};

// Reads the weights into host memory, and copies them to the device.
static bool load(struct classifier *c, const char *path) {
    struct ggml_context *host = NULL;
    c->file = gguf_init_from_file(path, (struct gguf_init_params){.ctx = &host});
    if (c->file && gguf_find_tensor(c->file, "layer1.0.conv1.bias") < 0) {
        fprintf(stderr, "%s is not a ResNet that convert.py wrote\n", path);
    } else if (c->file) {
        c->net.weights = ggml_init((struct ggml_init_params){.no_alloc = true});
        for (struct ggml_tensor *t = ggml_get_first_tensor(host); t; t = ggml_get_next_tensor(host, t)) {
            ggml_set_name(ggml_dup_tensor(c->net.weights, t), t->name);
        }
        c->weight_buffer = ggml_backend_alloc_ctx_tensors(c->net.weights, c->backend);
    }
    if (c->weight_buffer) {
        ggml_backend_buffer_set_usage(c->weight_buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
        for (struct ggml_tensor *t = ggml_get_first_tensor(host); t; t = ggml_get_next_tensor(host, t)) {
            ggml_backend_tensor_set(ggml_get_tensor(c->net.weights, t->name), t->data, 0, ggml_nbytes(t));
        }
    }
    ggml_free(host);
    return c->weight_buffer != NULL;
}

static bool prepare(const char *path, float pixels[3][SIDE * SIDE]) {
    // ImageNet's statistics, which the networks were trained with.
    static const float mean[3] = {0.485F, 0.456F, 0.406F};
    static const float deviation[3] = {0.229F, 0.224F, 0.225F};
    struct image image;
    const bool prepared = image_read(path, &image) && image_crop(&image, CROP_FRACTION, SIDE, (float *)pixels);
    free(image.memory);
    for (int c = 0; prepared && c < 3; c++) {
        for (int i = 0; i < SIDE * SIDE; i++) {
            pixels[c][i] = (pixels[c][i] - mean[c]) / deviation[c];
        }
    }
    return prepared;
}

static bool classify(struct classifier *c, const void *pixels) {
    c->ctx = ggml_init((struct ggml_init_params){.no_alloc = true});
    c->input = ggml_set_name(ggml_new_tensor_3d(c->ctx, GGML_TYPE_F32, SIDE, SIDE, 3), "input");
    c->logits = ggml_set_name(resnet_logits(&c->net, c->ctx, c->input), "logits");
    c->probabilities = ggml_soft_max(c->ctx, c->logits);
    ggml_set_input(c->input);
    ggml_set_output(c->logits);
    struct ggml_cgraph *graph = ggml_new_graph(c->ctx);
    ggml_build_forward_expand(graph, c->probabilities);
    c->allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(c->backend));
    if (!ggml_gallocr_alloc_graph(c->allocator, graph)) {
        return false;
    }
    ggml_backend_tensor_set(c->input, pixels, 0, ggml_nbytes(c->input));
    return ggml_backend_graph_compute(c->backend, graph) == GGML_STATUS_SUCCESS;
}

static bool print_likeliest(const struct classifier *c) {
    const int64_t n_classes = c->probabilities->ne[0];
    float *probabilities = malloc(ggml_nbytes(c->probabilities));
    if (!probabilities) {
        return false;
    }
    ggml_backend_tensor_get(c->probabilities, probabilities, 0, ggml_nbytes(c->probabilities));
    for (int rank = 0; rank < SHOWN && rank < n_classes; rank++) {
        int64_t best = 0;
        for (int64_t i = 1; i < n_classes; i++) {
            best = probabilities[i] > probabilities[best] ? i : best;
        }
        printf("%5.1f%%  %s\n", 100 * probabilities[best],
               gguf_get_arr_str(c->file, gguf_find_key(c->file, "resnet.labels"), (size_t)best));
        probabilities[best] = -1;
    }
    free(probabilities);
    return true;
}

static bool save(const struct classifier *c, const char *path) {
    struct gguf_context *file = gguf_init_empty();
    gguf_add_tensor(file, c->input);
    gguf_add_tensor(file, c->logits);
    const bool saved = gguf_write_to_file(file, path, false);
    gguf_free(file);
    return saved;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"save", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *device = NULL;
    const char *save_path = NULL;
    int code = 0;
    while ((code = getopt_long(argc, argv, "", options, NULL)) == 'd' || code == 's') {
        *(code == 'd' ? &device : &save_path) = optarg;
    }
    if (code != -1 || argc - optind != 2) {
        fputs("Usage: resnet [--device NAME] [--save TENSORS.gguf] MODEL.gguf PHOTO\n"
              "--save keeps the input tensor and the logits.\n",
              code == 'h' ? stdout : stderr);
        return code == 'h' ? 0 : 2;
    }
    static float pixels[3][SIDE * SIDE];
    struct classifier c = {.backend = device ? ggml_backend_init_by_name(device, NULL) : ggml_backend_init_best()};
    const bool done = c.backend && prepare(argv[optind + 1], pixels) && load(&c, argv[optind]) &&
                      classify(&c, pixels) && print_likeliest(&c) && (!save_path || save(&c, save_path));
    ggml_gallocr_free(c.allocator);
    ggml_free(c.ctx);
    ggml_backend_buffer_free(c.weight_buffer);
    ggml_free(c.net.weights);
    gguf_free(c.file);
    ggml_backend_free(c.backend);
    return !done;
}
