// References for the ops of sequence models: attention, positions, gates, experts and sorting.
#include <math.h>
#include <stdlib.h>

#include "support/reference.h"

#define PI 3.14159265358979323846

static double attention_score(const struct ggml_tensor *node, double *const *in, const int64_t at[4], int64_t key) {
    const struct ggml_tensor *q = node->src[0];
    const struct ggml_tensor *k = node->src[1];
    const struct ggml_tensor *mask = node->src[3];
    const int64_t head = at[1];
    const double *query = in[0] + reference_index(q, 0, at[2], head, at[3]);
    const double *row = in[1] + reference_index(k, 0, key, head / (q->ne[2] / k->ne[2]), at[3] / (q->ne[3] / k->ne[3]));
    double score = 0;
    for (int64_t i = 0; i < q->ne[0]; i++) {
        score += query[i] * row[i] * reference_float_param(node, 0);
    }
    const double cap = reference_float_param(node, 2);
    score = cap != 0 ? cap * tanh(score / cap) : score;
    if (!mask) {
        return score;
    }
    const double whole = exp2(floor(log2((double)q->ne[2])));
    const double base = exp2(-reference_float_param(node, 1) / whole);
    const double slope =
        (double)head < whole ? pow(base, (double)head + 1) : pow(sqrt(base), 2 * ((double)head - whole) + 1);
    return score + slope * in[3][reference_index(mask, key, at[2], head % mask->ne[2], at[3] % mask->ne[3])];
}

void reference_attention(const struct ggml_tensor *node, double *const *in, double *out) {
    const struct ggml_tensor *v = node->src[2];
    double *scores = reference_new(v->ne[1]);
    for (int64_t row = 0; row < ggml_nrows(node); row++, out += node->ne[0]) {
        int64_t at[4];
        reference_position(node, row * node->ne[0], at);
        const double sink = in[4] ? in[4][at[1]] : -INFINITY;
        double peak = fmax(sink, -1e300);
        for (int64_t key = 0; key < v->ne[1]; key++) {
            scores[key] = attention_score(node, in, at, key);
            peak = fmax(peak, scores[key]);
        }
        double total = exp(sink - peak);
        for (int64_t key = 0; key < v->ne[1]; key++) {
            scores[key] = exp(scores[key] - peak);
            total += scores[key];
        }
        const double *value =
            in[2] + reference_index(v, 0, 0, at[1] / (node->ne[1] / v->ne[2]), at[3] / (node->ne[3] / v->ne[3]));
        for (int64_t key = 0; total != 0 && key < v->ne[1]; key++, value += v->ne[0]) {
            for (int64_t i = 0; i < v->ne[0]; i++) {
                out[i] += scores[key] / total * value[i];
            }
        }
    }
    free(scores);
}

// The position that a pair follows. *power comes in as the pair's number.
static int rope_section(const int32_t *params, int64_t *power) {
    const int32_t *sections = params + 11;
    if (!(params[2] & GGML_ROPE_TYPE_MROPE)) {
        return 0;
    }
    int64_t sector = *power % (sections[0] + sections[1] + sections[2] + sections[3]);
    if (params[2] == GGML_ROPE_TYPE_IMROPE) {
        return sector / 3 < sections[sector % 3] ? (int)(sector % 3) : 3;
    }
    int section = 0;
    for (; sector >= sections[section]; section++) {
        sector -= sections[section];
    }
    *power = params[2] == GGML_ROPE_TYPE_VISION ? sector : *power;
    return section;
}

static double yarn_pair(const struct ggml_tensor *node, double turns) {
    return node->op_params[1] * log(node->op_params[4] / (2 * PI * turns)) /
           (2 * log((double)reference_float_param(node, 5)));
}

void reference_rope(const struct ggml_tensor *node, double *const *in, double *out) {
    const int32_t n_dims = node->op_params[1];
    const int32_t mode = node->op_params[2];
    const int64_t pairs = mode == GGML_ROPE_TYPE_VISION ? n_dims : n_dims / 2;
    const double scale = reference_float_param(node, 6);
    const double blend = reference_float_param(node, 7);
    const double gain = reference_float_param(node, 8) * (blend != 0 ? 1 + 0.1 * log(1 / scale) : 1);
    const double low = fmax(0, floor(yarn_pair(node, reference_float_param(node, 9))));
    const double high = fmin(n_dims - 1, ceil(yarn_pair(node, reference_float_param(node, 10))));
    reference_copy(node, in, out);
    for (int64_t i = 0; i < ggml_nrows(node) * pairs; i++) {
        const int64_t row = i / pairs;
        const int64_t pair = i % pairs;
        int64_t power = pair;
        const double position =
            in[1][rope_section(node->op_params, &power) * node->ne[2] + row / node->ne[1] % node->ne[2]];
        const double original =
            position * pow(reference_float_param(node, 5), -2.0 * (double)power / n_dims) / (in[2] ? in[2][pair] : 1);
        const double mix =
            blend != 0 ? blend * (1 - fmin(1, fmax(0, ((double)pair - low) / fmax(0.001, high - low)))) : 0;
        const double angle = (original * scale * (1 - mix) + original * mix) * (node->op == GGML_OP_ROPE ? 1 : -1);
        const int64_t a = row * node->ne[0] + (mode == GGML_ROPE_TYPE_NORMAL ? 2 * pair : pair);
        const int64_t b = a + (mode == GGML_ROPE_TYPE_NORMAL ? 1 : pairs);
        out[a] = gain * (in[0][a] * cos(angle) - in[0][b] * sin(angle));
        out[b] = gain * (in[0][a] * sin(angle) + in[0][b] * cos(angle));
    }
}

void reference_timestep(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t half = node->ne[0] / 2;
    for (int64_t row = 0; row < node->ne[1]; row++, out += node->ne[0]) {
        for (int64_t i = 0; i < half; i++) {
            const double angle = in[0][row] * pow(node->op_params[1], -(double)i / (double)half);
            out[i] = cos(angle);
            out[half + i] = sin(angle);
        }
    }
}

static double gated(const struct ggml_tensor *node, double x, double value) {
    const double limit = reference_float_param(node, 3);
    switch (ggml_get_glu_op(node)) {
    case GGML_GLU_OP_REGLU:
        return fmax(x, 0) * value;
    case GGML_GLU_OP_GEGLU:
        return x / 2 * (1 + tanh(sqrt(2 / PI) * (x + 0.044715 * x * x * x))) * value;
    case GGML_GLU_OP_SWIGLU:
        return x / (1 + exp(-x)) * value;
    case GGML_GLU_OP_GEGLU_ERF:
        return x / 2 * erfc(-x / sqrt(2)) * value;
    case GGML_GLU_OP_GEGLU_QUICK:
        return x / (1 + exp(-1.702 * x)) * value;
    default:
        x = fmin(x, limit);
        return x / (1 + exp(-reference_float_param(node, 2) * x)) * (fmax(-limit, fmin(value, limit)) + 1);
    }
}

void reference_glu(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t half = node->ne[0];
    const int64_t gate = node->op_params[1] ? half : 0;
    for (int64_t i = 0, count = ggml_nelements(node); i < count; i++) {
        const int64_t first = i / half * node->src[0]->ne[0] + i % half;
        out[i] = in[1] ? gated(node, in[0][i], in[1][i]) : gated(node, in[0][first + gate], in[0][first + half - gate]);
    }
}

void reference_mul_mat_id(const struct ggml_tensor *node, double *const *in, double *out) {
    const struct ggml_tensor *experts = node->src[0];
    REFERENCE_FOR_EACH(node, i, at) {
        const int64_t expert = (int64_t)in[2][i / node->ne[0]];
        const double *column = in[1] + reference_index(node->src[1], 0, at[1] % node->src[1]->ne[1], at[2], 0);
        const bool exists = expert >= 0 && expert < experts->ne[2];
        for (int64_t k = 0; k < experts->ne[0]; k++) {
            out[i] += exists ? in[0][reference_index(experts, k, at[0], expert, 0)] * column[k] : NAN;
        }
    }
}

void reference_add_id(const struct ggml_tensor *node, double *const *in, double *out) {
    REFERENCE_FOR_EACH(node, i, at) {
        out[i] = in[0][i] + in[1][(int64_t)in[2][at[2] * node->ne[1] + at[1]] * node->ne[0] + at[0]];
    }
}

void reference_argsort(const struct ggml_tensor *node, double *const *in, double *out) {
    const double sign = node->op == GGML_OP_ARGSORT && node->op_params[0] == GGML_SORT_ORDER_ASC ? 1 : -1;
    REFERENCE_FOR_EACH(node->src[0], i, at) {
        const double *row = in[0] + i - at[0];
        int64_t place = 0;
        for (int64_t other = 0; other < node->src[0]->ne[0] && place < node->ne[0]; other++) {
            place += sign * row[other] < sign * in[0][i] || (row[other] == in[0][i] && other < at[0]);
        }
        if (place < node->ne[0]) {
            out[reference_index(node, place, at[1], at[2], at[3])] = (double)at[0];
        }
    }
}

void reference_diag(const struct ggml_tensor *node, double *const *in, double *out) {
    REFERENCE_FOR_EACH(node, i, at) {
        out[i] = at[0] == at[1] ? in[0][reference_index(node->src[0], at[0], 0, at[2], at[3])] : 0;
    }
}
