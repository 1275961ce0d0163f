#include "network.h"

static struct ggml_tensor *find(const struct resnet *net, const char *block, const char *layer, const char *part) {
    char name[2 * GGML_MAX_NAME];
    snprintf(name, sizeof name, "%s%s.%s", block, layer, part);
    return ggml_get_tensor(net->weights, name);
}

static struct ggml_tensor *convolve(const struct resnet *net, struct ggml_context *ctx, const char *block,
                                    const char *layer, struct ggml_tensor *x, int stride) {
    struct ggml_tensor *kernel = find(net, block, layer, "weight");
    const int pad = kernel ? (int)kernel->ne[0] / 2 : 0;
    x = ggml_conv_2d(ctx, kernel, x, stride, stride, pad, pad, 1, 1);
    return ggml_add(ctx, x, ggml_reshape_3d(ctx, find(net, block, layer, "bias"), 1, 1, x->ne[2]));
}

// The same values in the layout that the network keeps. The copy folds into the convolution before it.
static struct ggml_tensor *store(const struct resnet *net, struct ggml_context *ctx, struct ggml_tensor *x) {
    return net->channels_last ? ggml_permute(ctx, ggml_cont(ctx, ggml_permute(ctx, x, 1, 2, 0, 3)), 2, 0, 1, 3) : x;
}

static struct ggml_tensor *activate(const struct resnet *net, struct ggml_context *ctx, struct ggml_tensor *x) {
    return store(net, ctx, ggml_relu(ctx, x));
}

static struct ggml_tensor *residual_block(const struct resnet *net, struct ggml_context *ctx, const char *block,
                                          struct ggml_tensor *x, int stride) {
    const bool bottleneck = find(net, block, "conv3", "weight") != NULL;
    struct ggml_tensor *y = activate(net, ctx, convolve(net, ctx, block, "conv1", x, bottleneck ? 1 : stride));
    if (bottleneck) {
        y = activate(net, ctx, convolve(net, ctx, block, "conv2", y, stride));
    }
    y = convolve(net, ctx, block, bottleneck ? "conv3" : "conv2", y, 1);
    if (find(net, block, "downsample.0", "weight")) {
        x = store(net, ctx, convolve(net, ctx, block, "downsample.0", x, stride));
    }
    // With the shortcut as the first operand, it is ready in time for the sum to fuse into the last convolution.
    return activate(net, ctx, ggml_add(ctx, x, y));
}

struct ggml_tensor *resnet_logits(const struct resnet *net, struct ggml_context *ctx, struct ggml_tensor *images) {
    struct ggml_tensor *x = activate(net, ctx, convolve(net, ctx, "", "conv1", images, 2));
    x = store(net, ctx, ggml_pool_2d(ctx, x, GGML_OP_POOL_MAX, 3, 3, 2, 2, 1, 1));
    for (int stage = 1; stage <= 4; stage++) {
        for (int index = 0;; index++) {
            char block[GGML_MAX_NAME];
            snprintf(block, sizeof block, "layer%d.%d.", stage, index);
            if (index > 0 && !find(net, block, "conv1", "weight")) {
                break;
            }
            x = residual_block(net, ctx, block, x, stage > 1 && index == 0 ? 2 : 1);
        }
    }
    x = ggml_pool_2d(ctx, x, GGML_OP_POOL_AVG, (int)x->ne[0], (int)x->ne[1], 1, 1, 0, 0);
    x = ggml_mul_mat(ctx, find(net, "", "fc", "weight"), ggml_reshape_2d(ctx, x, x->ne[2], x->ne[3]));
    return ggml_add(ctx, x, find(net, "", "fc", "bias"));
}
