// The graph of a ResNet whose batch normalisations are folded into its convolutions.
#pragma once

#include "ggml.h"

struct resnet {
    struct ggml_context *weights; // under PyTorch's names, such as "layer1.0.conv1.weight" and "layer1.0.conv1.bias"
    bool channels_last;           // how the activations lie in memory
};

// Images [width, height, 3, batch] give logits [classes, batch]. The blocks are those that the weights have.
struct ggml_tensor *resnet_logits(const struct resnet *net, struct ggml_context *ctx, struct ggml_tensor *images);
