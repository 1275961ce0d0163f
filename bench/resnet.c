// Times the example's ResNet-18 with random weights.
#include <math.h>
#include <stdlib.h>

#include "../examples/resnet/network.h"
#include "common/options.h"
#include "common/timing.h"
#include "ggml-alloc.h"

#define MAX_TENSORS 1024

static void add_layer(struct ggml_context *ctx, enum ggml_type type, const char *block, const char *layer, int side,
                      int in, int out) {
    ggml_format_name(ggml_new_tensor_4d(ctx, type, side, side, in, out), "%s%s.weight", block, layer);
    ggml_format_name(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, out), "%s%s.bias", block, layer);
}

static void add_weights(struct ggml_context *ctx, enum ggml_type type) {
    add_layer(ctx, type, "", "conv1", 7, 3, 64);
    for (int i = 0, in = 64; i < 8; i++) {
        const int out = 64 << i / 2;
        char block[32];
        snprintf(block, sizeof block, "layer%d.%d.", 1 + i / 2, i % 2);
        add_layer(ctx, type, block, "conv1", 3, in, out);
        add_layer(ctx, type, block, "conv2", 3, out, out);
        if (in != out) {
            add_layer(ctx, type, block, "downsample.0", 1, in, out);
        }
        in = out;
    }
    ggml_set_name(ggml_new_tensor_2d(ctx, type, 512, 1000), "fc.weight");
    ggml_set_name(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 1000), "fc.bias");
}

// A filter's values are scaled to keep the activations near 1.
static bool randomize(struct ggml_tensor *tensor, bool is_filter) {
    const int64_t count = ggml_nelements(tensor);
    float *values = malloc((size_t)count * (sizeof(float) + sizeof(ggml_fp16_t)));
    if (!values) {
        return false;
    }
    cli_fill_random(values, (size_t)count, (uint64_t)count);
    const float scale = is_filter ? sqrtf(3.0F * (float)tensor->ne[ggml_n_dims(tensor) - 1] / (float)count) : 1;
    for (int64_t i = 0; i < count; i++) {
        values[i] *= scale;
    }
    if (tensor->type == GGML_TYPE_F16) {
        ggml_fp32_to_fp16_row(values, (ggml_fp16_t *)(values + count), count);
    }
    ggml_backend_tensor_set(tensor, tensor->type == GGML_TYPE_F16 ? values + count : values, 0, ggml_nbytes(tensor));
    free(values);
    return true;
}

static bool time_network(ggml_backend_t backend, const struct resnet *net, int batch, double seconds,
                         struct cli_timing *timing) {
    struct ggml_context *ctx =
        ggml_init((struct ggml_init_params){MAX_TENSORS * ggml_tensor_overhead() + ggml_graph_overhead(), NULL, true});
    struct ggml_tensor *images = ggml_new_tensor_4d(ctx, GGML_TYPE_F32, 224, 224, 3, batch);
    ggml_set_input(images);
    ggml_set_output(images); // or ggml would reuse its memory
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, resnet_logits(net, ctx, images));
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    const bool timed = ggml_gallocr_alloc_graph(allocator, graph) && randomize(images, false) &&
                       cli_time_graph(backend, graph, seconds, timing);
    ggml_gallocr_free(allocator);
    ggml_free(ctx);
    return timed;
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    struct resnet net = {0};
    int batch = 1;
    double seconds = 0.5;
    bool half = false;
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "default: the best"),
        CLI_THREADS_OPTION(common),
        {"batch", "N", "images at once (default: 1)", .integer = &batch, .low = 1, .high = 4096},
        {"channels-last", NULL, "keep the activations with the channels fastest", .flag = &net.channels_last},
        {"f16", NULL, "store the weights as F16", .flag = &half},
        {"seconds", "S", "time for about this long (default: 0.5)", .real = &seconds, .high = 3600},
        {0},
    };
    cli_parse(&argc, &argv, "Usage: bench-resnet [OPTION]...\nTimes ResNet-18 on 224x224 images, and prints JSON.",
              options);
    ggml_backend_t backend = cli_open(cli_find_device(common.device), common.threads);
    if (!backend) {
        return CLI_FAILED;
    }
    net.weights = ggml_init((struct ggml_init_params){MAX_TENSORS * ggml_tensor_overhead(), NULL, true});
    add_weights(net.weights, half ? GGML_TYPE_F16 : GGML_TYPE_F32);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(net.weights, backend);
    bool ready = buffer != NULL;
    for (struct ggml_tensor *t = ggml_get_first_tensor(net.weights); ready && t;
         t = ggml_get_next_tensor(net.weights, t)) {
        ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
        ready = randomize(t, ggml_n_dims(t) > 1);
    }
    struct cli_timing timing;
    const bool timed = ready && time_network(backend, &net, batch, seconds, &timing);
    if (timed) {
        printf("{\"device\": \"%s\", \"batch\": %d, \"channels_last\": %s, \"ms\": %.5g, \"first_ms\": %.5g}\n",
               ggml_backend_name(backend), batch, net.channels_last ? "true" : "false", 1e3 * timing.median,
               1e3 * timing.first);
    }
    ggml_backend_buffer_free(buffer);
    ggml_free(net.weights);
    ggml_backend_free(backend);
    return timed ? CLI_OK : CLI_FAILED;
}
