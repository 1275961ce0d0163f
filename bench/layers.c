// Times single layers of speech, image and language models.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "network.h"

// A GPU runs a layer this many times in one graph, to hide the cost of submitting it.
#define GPU_COPIES 8

static const char usage[] =
    "Usage: bench-layers [OPTION]... [WORD]...\nTimes the layers, or those whose names hold one of the words.";

struct layer {
    const char *name;
    struct ggml_tensor *(*build)(struct network *network, const struct layer *layer);
    int64_t input[GGML_MAX_DIMS], other[GGML_MAX_DIMS];
    int parameter;
};

static struct ggml_tensor *input(struct network *network, const struct layer *layer) {
    return network_constant(network, GGML_TYPE_F32, layer->input, 0, 1);
}

static struct ggml_tensor *other(struct network *network, const struct layer *layer, enum ggml_type type) {
    return network_constant(network, type, layer->other, 0, 1);
}

static struct ggml_tensor *attention(struct network *network, const struct layer *layer) {
    struct ggml_tensor *queries = input(network, layer);
    struct ggml_tensor *keys = other(network, layer, GGML_TYPE_F16);
    struct ggml_tensor *values = other(network, layer, GGML_TYPE_F16);
    const int64_t mask_ne[] = {keys->ne[1], queries->ne[1], 1, 1};
    struct ggml_tensor *mask = layer->parameter ? network_constant(network, GGML_TYPE_F16, mask_ne, 0, 1) : NULL;
    return ggml_flash_attn_ext(network->ctx, queries, keys, values, mask, 1 / sqrtf((float)keys->ne[0]), 0, 0);
}

static struct ggml_tensor *precise_attention(struct network *network, const struct layer *layer) {
    struct ggml_tensor *node = attention(network, layer);
    ggml_flash_attn_ext_set_prec(node, GGML_PREC_F32);
    return node;
}

static struct ggml_tensor *depthwise(struct network *network, const struct layer *layer) {
    struct ggml_tensor *image = input(network, layer);
    return ggml_conv_2d_dw_direct(network->ctx, other(network, layer, GGML_TYPE_F32), image, layer->parameter,
                                  layer->parameter, (int)layer->other[0] / 2, (int)layer->other[1] / 2, 1, 1);
}

static struct ggml_tensor *transposed(struct network *network, const struct layer *layer) {
    struct ggml_tensor *image = input(network, layer);
    return ggml_conv_transpose_2d_p0(network->ctx, other(network, layer, GGML_TYPE_F16), image, layer->parameter);
}

static struct ggml_tensor *transposed_1d(struct network *network, const struct layer *layer) {
    struct ggml_tensor *signal = input(network, layer);
    return ggml_conv_transpose_1d(network->ctx, other(network, layer, GGML_TYPE_F32), signal, layer->parameter, 0, 1);
}

static struct ggml_tensor *volume(struct network *network, const struct layer *layer) {
    struct ggml_tensor *x = input(network, layer);
    return ggml_conv_3d(network->ctx, other(network, layer, GGML_TYPE_F16), x, x->ne[3], 1, 1, 1, 1, 1, 1, 1, 1, 1);
}

static struct ggml_tensor *resize(struct network *network, const struct layer *layer) {
    const int64_t *ne = layer->other;
    return ggml_interpolate(network->ctx, input(network, layer), ne[0], ne[1], ne[2], ne[3],
                            (uint32_t)layer->parameter);
}

static struct ggml_tensor *rope(struct network *network, const struct layer *layer) {
    struct ggml_tensor *x = input(network, layer);
    return ggml_rope(network->ctx, x, network_constant(network, GGML_TYPE_I32, layer->other, 500, 500), (int)x->ne[0],
                     layer->parameter);
}

static struct ggml_tensor *gate(struct network *network, const struct layer *layer) {
    return ggml_glu(network->ctx, input(network, layer), (enum ggml_glu_op)layer->parameter, false);
}

static struct ggml_tensor *experts(struct network *network, const struct layer *layer) {
    struct ggml_tensor *x = input(network, layer);
    struct ggml_tensor *votes =
        network_constant(network, GGML_TYPE_F32, (int64_t[]){layer->other[2], x->ne[2], 1, 1}, 0, 1);
    return ggml_mul_mat_id(network->ctx, other(network, layer, GGML_TYPE_Q8_0), x,
                           ggml_argsort_top_k(network->ctx, votes, layer->parameter));
}

static struct ggml_tensor *product(struct network *network, const struct layer *layer) {
    struct ggml_tensor *x = input(network, layer);
    return ggml_mul_mat(network->ctx, other(network, layer, (enum ggml_type)layer->parameter), x);
}

#define PRODUCT(TYPE, n) \
    { "product 4096x" #n "x4096 " #TYPE, product, {4096, n, 1, 1}, {4096, 4096, 1, 1}, GGML_TYPE_##TYPE }
#define PRODUCTS(n)                                                                                             \
    PRODUCT(Q4_0, n), PRODUCT(Q4_1, n), PRODUCT(Q5_0, n), PRODUCT(Q5_1, n), PRODUCT(Q8_0, n), PRODUCT(Q2_K, n), \
        PRODUCT(Q3_K, n), PRODUCT(Q4_K, n), PRODUCT(Q5_K, n), PRODUCT(Q6_K, n)

static const struct layer layers[] = {
    PRODUCTS(1),
    PRODUCTS(8),
    PRODUCTS(512),
    {"attention 64x1500x8 over 1536", attention, {64, 1500, 8, 1}, {64, 1536, 8, 1}, false},
    {"attention 64x1x8 over 1536", attention, {64, 1, 8, 1}, {64, 1536, 8, 1}, false},
    {"attention 64x5x8 over 1536", attention, {64, 5, 8, 1}, {64, 1536, 8, 1}, false},
    {"attention 40x4096x2 over 4096", attention, {40, 4096, 2, 1}, {40, 4096, 2, 1}, false},
    {"attention 128x512x16 over 1024x4, masked", attention, {128, 512, 16, 1}, {128, 1024, 4, 1}, true},
    {"precise attention 128x512x16 over 1024x4, masked", precise_attention, {128, 512, 16, 1}, {128, 1024, 4, 1}, true},
    {"attention 128x1x32 over 4096x8, masked", attention, {128, 1, 32, 1}, {128, 4096, 8, 1}, true},
    {"depthwise 3x3 on 112x112x96", depthwise, {112, 112, 96, 1}, {3, 3, 1, 96}, 1},
    {"depthwise 3x3 on 112x112x96, stride 2", depthwise, {112, 112, 96, 1}, {3, 3, 1, 96}, 2},
    {"depthwise 7x7 on 14x14x384", depthwise, {14, 14, 384, 1}, {7, 7, 1, 384}, 1},
    {"depthwise 3x3 on 56x56x144", depthwise, {56, 56, 144, 1}, {3, 3, 1, 144}, 1},
    {"depthwise 3x3 on 14x14x576", depthwise, {14, 14, 576, 1}, {3, 3, 1, 576}, 1},
    {"depthwise 3x3 on 7x7x960", depthwise, {7, 7, 960, 1}, {3, 3, 1, 960}, 1},
    {"depthwise 5x5 on 28x28x240, stride 2", depthwise, {28, 28, 240, 1}, {5, 5, 1, 240}, 2},
    {"depthwise 7x1 on 1500x512", depthwise, {1500, 1, 512, 1}, {7, 1, 1, 512}, 1},
    {"transposed 16 256->128 on 800, stride 8", transposed_1d, {800, 256, 1, 1}, {16, 128, 256, 1}, 8},
    {"transposed 4 64->32 on 12800, stride 2", transposed_1d, {12800, 64, 1, 1}, {4, 32, 64, 1}, 2},
    {"transposed 4x4 128->64 on 32x32", transposed, {32, 32, 128, 1}, {4, 4, 64, 128}, 2},
    {"transposed 2x2 256->64 on 64x64", transposed, {64, 64, 256, 1}, {2, 2, 64, 256}, 2},
    {"conv_3d 3x3x3 64->64 on 32x32x8", volume, {32, 32, 8, 64}, {3, 3, 3, 4096}, 0},
    {"nearest 128x128x64 to 256x256", resize, {128, 128, 64, 1}, {256, 256, 64, 1}, GGML_SCALE_MODE_NEAREST},
    {"bilinear 128x128x64 to 256x256", resize, {128, 128, 64, 1}, {256, 256, 64, 1}, GGML_SCALE_MODE_BILINEAR},
    {"bicubic 640x480x3 to 518x388", resize, {640, 480, 3, 1}, {518, 388, 3, 1}, GGML_SCALE_MODE_BICUBIC},
    {"rope 128x32x512", rope, {128, 32, 512, 1}, {512, 1, 1, 1}, GGML_ROPE_TYPE_NEOX},
    {"swiglu 8192x512", gate, {8192, 512, 1, 1}, {0}, GGML_GLU_OP_SWIGLU},
    {"experts 2 of 8, 1024x1024, 64 tokens", experts, {1024, 1, 64, 1}, {1024, 1024, 8, 1}, 2},
};

static bool time_layer(ggml_backend_t backend, const struct layer *layer, double seconds) {
    const int copies =
        ggml_backend_dev_type(ggml_backend_get_device(backend)) == GGML_BACKEND_DEVICE_TYPE_CPU ? 1 : GPU_COPIES;
    struct network network = network_new();
    struct ggml_tensor *output = NULL;
    for (int copy = 0; copy < copies; copy++) {
        output = layer->build(&network, layer);
        ggml_set_output(output);
        ggml_build_forward_expand(network.graph, output);
    }
    struct network_result result;
    const bool ran = network_run(&network, backend, output, seconds, &result);
    if (ran) {
        double squares = 0;
        for (size_t i = 0; i < result.n_values; i++) {
            squares += (double)result.values[i] * result.values[i];
        }
        printf("%-42s %10.1f us   rms %.6g\n", layer->name, 1e6 * result.seconds / copies,
               sqrt(squares / (double)result.n_values));
        fflush(stdout);
    }
    free(result.values);
    return ran;
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    double seconds = 0.1;
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "the device (default: the best)"),
        CLI_THREADS_OPTION(common),
        {"seconds", "S", "time each layer for about this long (default: 0.1)", .real = &seconds, .high = 3600},
        {0},
    };
    cli_parse(&argc, &argv, usage, options);
    ggml_backend_load_all();
    ggml_backend_t backend = cli_open(cli_find_device(common.device), common.threads);
    bool all_ran = backend;
    for (size_t i = 0; backend && i < sizeof layers / sizeof *layers; i++) {
        bool chosen = argc == 0;
        for (int word = 0; word < argc; word++) {
            chosen = chosen || strstr(layers[i].name, argv[word]);
        }
        if (chosen) {
            all_ran = time_layer(backend, &layers[i], seconds) && all_ran;
        }
    }
    ggml_backend_free(backend);
    return all_ran ? CLI_OK : CLI_FAILED;
}
