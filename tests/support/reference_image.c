// References for the ops of image models: the rarer convolutions, resizing and rearranging.
#include <math.h>
#include <stdlib.h>

#include "base/common.h"
#include "support/reference.h"

// Zero outside the tensor.
static double padded(const struct ggml_tensor *tensor, const double *values, int64_t x, int64_t y, int64_t z,
                     int64_t w) {
    const bool inside = x >= 0 && y >= 0 && z >= 0 && x < tensor->ne[0] && y < tensor->ne[1] && z < tensor->ne[2];
    return inside ? values[reference_index(tensor, x, y, z, w)] : 0;
}

// For parameters that hold `axes` strides, then as many paddings and dilations.
static int64_t reached(const struct ggml_tensor *node, int axes, int axis, int64_t result, int64_t tap) {
    const int32_t *p = node->op_params;
    return result * p[axis] - p[axes + axis] + tap * p[2 * axes + axis];
}

void reference_depthwise(const struct ggml_tensor *node, double *const *in, double *out) {
    const bool is_2d = node->op_params[6];
    const int64_t width = node->src[0]->ne[0];
    const int64_t taps = width * node->src[0]->ne[1];
    REFERENCE_FOR_EACH(node, i, at) {
        for (int64_t t = 0; t < taps; t++) {
            const int64_t y = is_2d ? reached(node, 2, 1, at[1], t / width) : at[1];
            out[i] += in[0][at[is_2d ? 2 : 1] * taps + t] *
                      padded(node->src[1], in[1], reached(node, 2, 0, at[0], t % width), y, at[2], at[3]);
        }
    }
}

void reference_ssm_conv(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t taps = node->src[1]->ne[0];
    REFERENCE_FOR_EACH(node, i, at) {
        for (int64_t t = 0; t < taps; t++) {
            out[i] += in[1][at[0] * taps + t] * in[0][reference_index(node->src[0], at[1] + t, at[0], at[2], 0)];
        }
    }
}

void reference_conv_transpose(const struct ggml_tensor *node, double *const *in, double *out) {
    const bool is_2d = node->op == GGML_OP_CONV_TRANSPOSE_2D;
    const int64_t width = node->src[0]->ne[0];
    const int64_t height = is_2d ? node->src[0]->ne[1] : 1;
    const int64_t n_out = node->ne[is_2d ? 2 : 1];
    REFERENCE_FOR_EACH(node->src[1], i, at) {
        const double *filters = in[0] + at[is_2d ? 2 : 1] * n_out * height * width;
        for (int64_t t = 0; t < n_out * height * width; t++) {
            const int64_t x = reached(node, 2, 0, at[0], t % width);
            const int64_t o = t / width / height;
            if (x >= 0 && x < node->ne[0]) {
                out[is_2d ? reference_index(node, x, reached(node, 2, 1, at[1], t / width % height), o, at[3])
                          : reference_index(node, x, o, at[2], 0)] += filters[t] * in[1][i];
            }
        }
    }
}

// Element `tap` of the patch at (x, y, z) of one batch item.
static double patch_3d(const struct ggml_tensor *node, const double *volume, const int64_t xyz[3], int64_t item,
                       int64_t tap) {
    int64_t t[4];
    reference_position(node->src[0], tap, t);
    return padded(node->src[1], volume, reached(node, 3, 0, xyz[0], t[0]), reached(node, 3, 1, xyz[1], t[1]),
                  reached(node, 3, 2, xyz[2], t[2]), item * node->op_params[9] + t[3]);
}

void reference_conv_3d(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t n_filters = node->src[0]->ne[3] / node->op_params[9];
    const int64_t taps = ggml_nelements(node->src[0]) / n_filters;
    REFERENCE_FOR_EACH(node, i, at) {
        for (int64_t t = 0; t < taps; t++) {
            out[i] += in[0][at[3] % n_filters * taps + t] * patch_3d(node, in[1], at, at[3] / n_filters, t);
        }
    }
}

void reference_im2col_3d(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t depth = node->ne[3] / (node->src[1]->ne[3] / node->op_params[9]);
    REFERENCE_FOR_EACH(node, i, at) {
        out[i] = patch_3d(node, in[1], (int64_t[]){at[1], at[2], at[3] % depth}, at[3] / depth, at[0]);
    }
}

static double cubic(double x) {
    const double a = -0.75;
    return x < 1 ? (a + 2) * x * x * x - (a + 3) * x * x + 1 : x < 2 ? a * (x * x * x - 5 * x * x + 8 * x - 4) : 0;
}

// The weight of each of `from` elements in result i of `to`.
static double *resize_weights(int32_t mode, int64_t from, int64_t to, int64_t i) {
    const bool aligned = mode & GGML_SCALE_FLAG_ALIGN_CORNERS;
    const int64_t ends = aligned && from > 1 && to > 1;
    const double ratio = (double)(from - ends) / (double)(to - ends);
    const double centre = aligned ? (double)i * ratio : ((double)i + 0.5) * ratio - 0.5;
    const double radius = mode & GGML_SCALE_FLAG_ANTIALIAS ? fmax(1, ratio) : 1;
    double *weights = reference_new(from);
    double total = 0;
    for (int64_t j = -2; j < from + 2; j++) {
        const double gap = fabs((double)j - centre);
        const bool counts = (j >= 0 && j < from) || !(mode & GGML_SCALE_FLAG_ANTIALIAS);
        const double weight = (mode & 0xff) == GGML_SCALE_MODE_NEAREST   ? j == i * (from - ends) / (to - ends)
                              : (mode & 0xff) == GGML_SCALE_MODE_BICUBIC ? cubic(gap)
                                                                         : counts * fmax(0, 1 - gap / radius);
        weights[lt_clamp(j, 0, from - 1)] += weight;
        total += weight;
    }
    for (int64_t j = 0; j < from; j++) {
        weights[j] /= total;
    }
    return weights;
}

void reference_resize(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t *ne = node->src[0]->ne;
    REFERENCE_FOR_EACH(node, i, at) {
        double *along_x = resize_weights(node->op_params[0], ne[0], node->ne[0], at[0]);
        double *along_y = resize_weights(node->op_params[0], ne[1], node->ne[1], at[1]);
        const double *plane =
            in[0] + reference_index(node->src[0], 0, 0, at[2] * ne[2] / node->ne[2], at[3] * ne[3] / node->ne[3]);
        for (int64_t y = 0; y < ne[1]; y++) {
            for (int64_t x = 0; along_y[y] != 0 && x < ne[0]; x++) {
                out[i] += along_x[x] != 0 ? along_x[x] * along_y[y] * plane[y * ne[0] + x] : 0;
            }
        }
        free(along_x);
        free(along_y);
    }
}

void reference_roll(const struct ggml_tensor *node, double *const *in, double *out) {
    REFERENCE_FOR_EACH(node, i, at) {
        int64_t to[4];
        for (int axis = 0; axis < 4; axis++) {
            to[axis] = ((at[axis] + node->op_params[axis]) % node->ne[axis] + node->ne[axis]) % node->ne[axis];
        }
        out[reference_index(node, to[0], to[1], to[2], to[3])] = in[0][i];
    }
}

void reference_reflect(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t last = node->src[0]->ne[0] - 1;
    REFERENCE_FOR_EACH(node, i, at) {
        out[i] = in[0][reference_index(node->src[0], last - llabs(last - llabs(at[0] - node->op_params[0])), at[1],
                                       at[2], at[3])];
    }
}

void reference_win_part(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t side = node->ne[1];
    const int64_t across = lt_div_up(node->src[0]->ne[1], side);
    REFERENCE_FOR_EACH(node, i, at) {
        out[i] = padded(node->src[0], in[0], at[0], at[3] % across * side + at[1], at[3] / across * side + at[2], 0);
    }
}

void reference_win_unpart(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t side = node->src[0]->ne[1];
    REFERENCE_FOR_EACH(node, i, at) {
        const int64_t window = at[2] / side * lt_div_up(node->ne[1], side) + at[1] / side;
        out[i] = in[0][reference_index(node->src[0], at[0], at[1] % side, at[2] % side, window)];
    }
}

void reference_get_rel_pos(const struct ggml_tensor *node, double *const *in, double *out) {
    REFERENCE_FOR_EACH(node, i, at) {
        out[i] = in[0][(node->ne[1] - 1 - at[1] + at[2]) * node->ne[0] + at[0]];
    }
}

void reference_add_rel_pos(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t side = node->src[1]->ne[0];
    REFERENCE_FOR_EACH(node, i, at) {
        const int64_t row = i / node->ne[0] * side;
        out[i] = in[0][i] + in[1][row + at[0] % side] + in[2][row + at[0] / side];
    }
}
