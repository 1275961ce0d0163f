// Products and convolutions, as a textbook writes them.
#include <stdlib.h>

#include "support/reference.h"

// Four sums at a time, only so that the tests are quick.
static double dot(const double *a, const double *b, int64_t count, int64_t a_step, int64_t b_step) {
    double sums[4] = {0};
    int64_t k = 0;
    for (; k + 4 <= count; k += 4) {
        sums[0] += a[k * a_step] * b[k * b_step];
        sums[1] += a[(k + 1) * a_step] * b[(k + 1) * b_step];
        sums[2] += a[(k + 2) * a_step] * b[(k + 2) * b_step];
        sums[3] += a[(k + 3) * a_step] * b[(k + 3) * b_step];
    }
    for (; k < count; k++) {
        sums[0] += a[k * a_step] * b[k * b_step];
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void multiply(const struct ggml_tensor *node, double *const *in, double *out, bool transposed) {
    const struct ggml_tensor *a = node->src[0];
    const int64_t *ne = node->ne;
    const int64_t depth = a->ne[transposed ? 1 : 0];
    for (int64_t batch = 0; batch < ne[2] * ne[3]; batch++) {
        const int64_t a_batch = batch % ne[2] / (ne[2] / a->ne[2]) + batch / ne[2] / (ne[3] / a->ne[3]) * a->ne[2];
        const double *first = in[0] + a_batch * depth * ne[0];
        const double *second = in[1] + batch * depth * ne[1];
        for (int64_t n = 0; n < ne[1]; n++) {
            for (int64_t m = 0; m < ne[0]; m++) {
                *out++ = transposed ? dot(first + m, second + n, depth, ne[0], ne[1])
                                    : dot(first + m * depth, second + n * depth, depth, 1, 1);
            }
        }
    }
}

void reference_mul_mat(const struct ggml_tensor *node, double *const *in, double *out) {
    multiply(node, in, out, false);
}

void reference_out_prod(const struct ggml_tensor *node, double *const *in, double *out) {
    multiply(node, in, out, true);
}

struct geometry {
    int64_t kernel[2], image[2], result[2], stride[2], pad[2], dilation[2];
    int64_t channels, filters, batch;
};

static struct geometry geometry_of(const struct ggml_tensor *node) {
    const struct ggml_tensor *kernel = node->src[0];
    const struct ggml_tensor *image = node->src[1];
    const int dims = node->op_params[6] ? 2 : 1;
    struct geometry g = {
        {1, 1}, {1, 1}, {1, 1}, {1, 1}, {0, 0}, {1, 1}, image->ne[dims], kernel->ne[dims + 1], image->ne[dims + 1]};
    for (int axis = 0; axis < dims; axis++) {
        g.kernel[axis] = kernel->ne[axis];
        g.image[axis] = image->ne[axis];
        g.stride[axis] = node->op_params[axis];
        g.pad[axis] = node->op_params[2 + axis];
        g.dilation[axis] = node->op_params[4 + axis];
        g.result[axis] =
            (g.image[axis] + 2 * g.pad[axis] - g.dilation[axis] * (g.kernel[axis] - 1) - 1) / g.stride[axis] + 1;
    }
    return g;
}

// What the kernel meets at a pixel of the result, counted over the whole batch.
static void gather_patch(const struct geometry *g, const double *image, int64_t pixel, double *patch) {
    const int64_t left = pixel % g->result[0] * g->stride[0] - g->pad[0];
    const int64_t top = pixel / g->result[0] % g->result[1] * g->stride[1] - g->pad[1];
    const int64_t item = pixel / g->result[0] / g->result[1];
    for (int64_t c = 0; c < g->channels; c++) {
        for (int64_t v = 0; v < g->kernel[1]; v++) {
            for (int64_t u = 0; u < g->kernel[0]; u++) {
                const int64_t x = left + u * g->dilation[0];
                const int64_t y = top + v * g->dilation[1];
                const bool inside = x >= 0 && x < g->image[0] && y >= 0 && y < g->image[1];
                *patch++ = inside ? image[((item * g->channels + c) * g->image[1] + y) * g->image[0] + x] : 0;
            }
        }
    }
}

void reference_im2col(const struct ggml_tensor *node, double *const *in, double *out) {
    const struct geometry g = geometry_of(node);
    for (int64_t pixel = 0; pixel < ggml_nrows(node); pixel++) {
        gather_patch(&g, in[1], pixel, out + pixel * node->ne[0]);
    }
}

void reference_conv(const struct ggml_tensor *node, double *const *in, double *out) {
    const struct geometry g = geometry_of(node);
    const int64_t depth = g.kernel[0] * g.kernel[1] * g.channels;
    const int64_t plane = g.result[0] * g.result[1];
    double *patch = reference_new(depth);
    for (int64_t pixel = 0; pixel < plane * g.batch; pixel++) {
        gather_patch(&g, in[1], pixel, patch);
        for (int64_t filter = 0; filter < g.filters; filter++) {
            out[(pixel / plane * g.filters + filter) * plane + pixel % plane] =
                dot(in[0] + filter * depth, patch, depth, 1, 1);
        }
    }
    free(patch);
}
