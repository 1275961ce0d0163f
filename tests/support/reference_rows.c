// Reductions, and functions of whole rows.
#include <math.h>

#include "base/common.h"
#include "support/reference.h"

void reference_sum(const struct ggml_tensor *node, double *const *in, double *out) {
    const struct ggml_tensor *a = node->src[0];
    for (int64_t i = 0, count = ggml_nelements(a); i < count; i++) {
        out[reference_tile_index(node, a, i)] += node->op == GGML_OP_MEAN ? in[0][i] / (double)a->ne[0] : in[0][i];
    }
}

void reference_argmax(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t length = node->src[0]->ne[0];
    for (int64_t row = 0; row < ggml_nelements(node); row++) {
        const double *x = in[0] + row * length;
        for (int64_t i = 0; i < length; i++) {
            out[row] = x[i] >= x[(int64_t)out[row]] ? (double)i : out[row];
        }
    }
}

// The logarithm of the sum of the exponentials of a row and of one more value.
static double log_partition(const double *x, int64_t length, double extra) {
    double top = extra;
    for (int64_t i = 0; i < length; i++) {
        top = fmax(top, x[i]);
    }
    double total = exp(extra - top);
    for (int64_t i = 0; i < length; i++) {
        total += exp(x[i] - top);
    }
    return top + log(total);
}

double reference_alibi_slope(double max_bias, int64_t head, int64_t n_heads) {
    const double regular = exp2(floor(log2((double)n_heads)));
    const double h = (double)head;
    return h < regular ? pow(exp2(-max_bias / regular), h + 1)
                       : pow(exp2(-max_bias / 2 / regular), 2 * (h - regular) + 1);
}

void reference_softmax(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t *ne = node->ne;
    const struct ggml_tensor *mask = node->src[1];
    for (int64_t row = 0; row < ggml_nrows(node); row++, out += ne[0]) {
        const int64_t head = row / ne[1] % ne[2], item = row / ne[1] / ne[2];
        const double slope = reference_alibi_slope(reference_float_param(node, 1), head, ne[2]);
        const int64_t mask_row =
            mask ? (item % mask->ne[3] * mask->ne[2] + head % mask->ne[2]) * mask->ne[1] + row % ne[1] : 0;
        for (int64_t i = 0; i < ne[0]; i++) {
            out[i] = in[0][row * ne[0] + i] * reference_float_param(node, 0) +
                     (mask ? slope * in[1][mask_row * ne[0] + i] : 0);
        }
        const double log_total = log_partition(out, ne[0], in[2] ? in[2][head] : -INFINITY);
        for (int64_t i = 0; i < ne[0]; i++) {
            out[i] = exp(out[i] - log_total);
        }
    }
}

void reference_cross_entropy(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t length = node->src[0]->ne[0], n_rows = ggml_nrows(node->src[0]);
    for (int64_t row = 0; row < n_rows; row++) {
        const double log_total = log_partition(in[0] + row * length, length, -INFINITY);
        for (int64_t i = row * length; i < (row + 1) * length; i++) {
            *out += in[1][i] == 0 ? 0 : in[1][i] * (log_total - in[0][i]) / (double)n_rows;
        }
    }
}

void reference_diag_mask(const struct ggml_tensor *node, double *const *in, double *out) {
    for (int64_t i = 0, count = ggml_nelements(node); i < count; i++) {
        const bool hidden = i % node->ne[0] > i / node->ne[0] % node->ne[1] + node->op_params[0];
        out[i] = !hidden ? in[0][i] : node->op == GGML_OP_DIAG_MASK_INF ? -INFINITY : 0;
    }
}

static void normalise(enum ggml_op op, double eps, const double *x, double *out, int64_t length) {
    double mean = 0;
    for (int64_t i = 0; i < length && (op == GGML_OP_NORM || op == GGML_OP_GROUP_NORM); i++) {
        mean += x[i] / (double)length;
    }
    double squares = 0;
    for (int64_t i = 0; i < length; i++) {
        squares += (x[i] - mean) * (x[i] - mean);
    }
    const double size = op == GGML_OP_L2_NORM ? fmax(sqrt(squares), eps) : sqrt(squares / (double)length + eps);
    for (int64_t i = 0; i < length; i++) {
        out[i] = (x[i] - mean) / size;
    }
}

void reference_norm(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t *ne = node->ne;
    const bool grouped = node->op == GGML_OP_GROUP_NORM;
    const int64_t item = grouped ? ne[0] * ne[1] * ne[2] : ne[0];
    const int64_t group = grouped ? ne[0] * ne[1] * lt_div_up(ne[2], node->op_params[0]) : item;
    for (int64_t first = 0, length; first < ggml_nelements(node); first += length) {
        length = lt_min(group, item - first % item);
        normalise(node->op, reference_float_param(node, grouped ? 1 : 0), in[0] + first, out + first, length);
    }
}
