// Times a graph with the shape of the Stable Diffusion VAE decoder, on random F16 weights.
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "network.h"

#define LATENT_CHANNELS 4
#define ENLARGEMENT 8
#define NORM_GROUPS 32
#define MIB (1024.0 * 1024.0)

static const char usage[] =
    "Usage: bench-decoder [OPTION]...\nTimes an image decoder, and prints the memory that it needs.";

struct decoder {
    struct network network;
    bool direct;
};

static struct ggml_tensor *per_channel(struct decoder *decoder, int64_t channels, float centre) {
    return network_constant(&decoder->network, GGML_TYPE_F32, (int64_t[]){1, 1, channels, 1}, centre, 0.1F);
}

static struct ggml_tensor *conv(struct decoder *decoder, struct ggml_tensor *x, int64_t channels, int size) {
    struct ggml_context *ctx = decoder->network.ctx;
    const float spread = sqrtf(3.0F / (float)((int64_t)size * size * x->ne[2]));
    struct ggml_tensor *kernel =
        network_constant(&decoder->network, GGML_TYPE_F16, (int64_t[]){size, size, x->ne[2], channels}, 0, spread);
    x = (decoder->direct ? ggml_conv_2d_direct : ggml_conv_2d)(ctx, kernel, x, 1, 1, size / 2, size / 2, 1, 1);
    return ggml_add_inplace(ctx, x, per_channel(decoder, channels, 0));
}

static struct ggml_tensor *norm(struct decoder *decoder, struct ggml_tensor *x) {
    struct ggml_context *ctx = decoder->network.ctx;
    x = ggml_mul_inplace(ctx, ggml_group_norm(ctx, x, NORM_GROUPS, 1e-6F), per_channel(decoder, x->ne[2], 1));
    return ggml_add_inplace(ctx, x, per_channel(decoder, x->ne[2], 0));
}

static struct ggml_tensor *activated_conv(struct decoder *decoder, struct ggml_tensor *x, int64_t channels) {
    return conv(decoder, ggml_silu_inplace(decoder->network.ctx, norm(decoder, x)), channels, 3);
}

static struct ggml_tensor *residual_block(struct decoder *decoder, struct ggml_tensor *x, int64_t channels) {
    struct ggml_tensor *branch = activated_conv(decoder, activated_conv(decoder, x, channels), channels);
    return ggml_add(decoder->network.ctx, branch, x->ne[2] == channels ? x : conv(decoder, x, channels, 1));
}

// [pixels, channels]
static struct ggml_tensor *projection(struct decoder *decoder, struct ggml_tensor *x) {
    return ggml_reshape_2d(decoder->network.ctx, conv(decoder, x, x->ne[2], 1), x->ne[0] * x->ne[1], x->ne[2]);
}

static struct ggml_tensor *attention_block(struct decoder *decoder, struct ggml_tensor *x) {
    struct ggml_context *ctx = decoder->network.ctx;
    struct ggml_tensor *normed = norm(decoder, x);
    struct ggml_tensor *queries = ggml_cont(ctx, ggml_transpose(ctx, projection(decoder, normed)));
    struct ggml_tensor *keys = ggml_cont(ctx, ggml_transpose(ctx, projection(decoder, normed)));
    struct ggml_tensor *values = projection(decoder, normed);
    struct ggml_tensor *scores = ggml_scale_inplace(ctx, ggml_mul_mat(ctx, keys, queries), 1 / sqrtf((float)x->ne[2]));
    struct ggml_tensor *mixed = ggml_mul_mat(ctx, values, ggml_soft_max_inplace(ctx, scores));
    mixed = ggml_cont_3d(ctx, ggml_transpose(ctx, mixed), x->ne[0], x->ne[1], x->ne[2]);
    return ggml_add(ctx, conv(decoder, mixed, x->ne[2], 1), x);
}

static struct ggml_tensor *decode(struct decoder *decoder, int64_t side) {
    static const int64_t widths[] = {512, 512, 256, 128};
    const int64_t latent_ne[] = {side / ENLARGEMENT, side / ENLARGEMENT, LATENT_CHANNELS, 1};
    struct ggml_tensor *x = network_constant(&decoder->network, GGML_TYPE_F32, latent_ne, 0, 2);
    x = conv(decoder, conv(decoder, x, LATENT_CHANNELS, 1), widths[0], 3);
    x = residual_block(decoder, attention_block(decoder, residual_block(decoder, x, widths[0])), widths[0]);
    for (int level = 0; level < 4; level++) {
        if (level > 0) {
            x = conv(decoder, ggml_upscale(decoder->network.ctx, x, 2, GGML_SCALE_MODE_NEAREST), x->ne[2], 3);
        }
        for (int block = 0; block < 3; block++) {
            x = residual_block(decoder, x, widths[level]);
        }
    }
    return activated_conv(decoder, x, 3);
}

static void print_result(ggml_backend_t backend, int side, const struct network_result *result) {
    // Both libraries should print nearly the same sums.
    double squares = 0;
    double signed_sum = 0;
    for (size_t i = 0; i < result->n_values; i++) {
        squares += (double)result->values[i] * result->values[i];
        signed_sum += i % 3 ? result->values[i] : -2.0 * result->values[i];
    }
    printf("%s, %dx%d: %.2f ms, graph %.0f MiB, ", ggml_backend_name(backend), side, side, 1e3 * result->seconds,
           (double)result->graph_bytes / MIB);
    if (ggml_backend_dev_type(ggml_backend_get_device(backend)) == GGML_BACKEND_DEVICE_TYPE_CPU) {
        struct rusage use;
        getrusage(RUSAGE_SELF, &use);
        printf("process peak %.0f MiB", (double)use.ru_maxrss / 1024);
    } else {
        printf("with scratch %.0f MiB", (double)result->device_bytes / MIB);
    }
    printf(", rms %.5f, checksum %.2f\n", sqrt(squares / (double)result->n_values), signed_sum);
}

int main(int argc, char **argv) {
    struct cli_common common = {0};
    struct decoder decoder = {.direct = false};
    int side = 256;
    double seconds = 1;
    const struct cli_option options[] = {
        CLI_DEVICE_OPTION(common, "the device (default: the best)"),
        CLI_THREADS_OPTION(common),
        {"size", "N", "the side of the image, a multiple of 8 (default: 256)", .integer = &side, .low = ENLARGEMENT,
         .high = 4096},
        {"direct", NULL, "call ggml_conv_2d_direct in place of ggml_conv_2d", .flag = &decoder.direct},
        {"seconds", "S", "time it for about this long (default: 1)", .real = &seconds, .high = 3600},
        {0},
    };
    cli_parse(&argc, &argv, usage, options);
    ggml_backend_load_all();
    ggml_backend_t backend = cli_open(cli_find_device(common.device), common.threads);
    if (!backend) {
        return CLI_FAILED;
    }
    decoder.network = network_new();
    struct network_result result;
    const bool ran = network_run(&decoder.network, backend, decode(&decoder, side), seconds, &result);
    if (ran) {
        print_result(backend, side / ENLARGEMENT * ENLARGEMENT, &result);
    }
    free(result.values);
    ggml_backend_free(backend);
    return ran ? CLI_OK : CLI_FAILED;
}
