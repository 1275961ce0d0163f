// Ops that move elements: joining, padding, placing, picking and pooling.
#include <math.h>

#include "base/common.h"
#include "support/reference.h"

static void position_of(const struct ggml_tensor *tensor, int64_t i, int64_t at[GGML_MAX_DIMS]) {
    ggml_unravel_index(tensor, i, &at[0], &at[1], &at[2], &at[3]);
}

// -1 outside the tensor.
static int64_t index_of(const struct ggml_tensor *tensor, const int64_t at[GGML_MAX_DIMS]) {
    int64_t index = 0;
    for (int axis = GGML_MAX_DIMS - 1; axis >= 0; axis--) {
        if (at[axis] < 0 || at[axis] >= tensor->ne[axis]) {
            return -1;
        }
        index = index * tensor->ne[axis] + at[axis];
    }
    return index;
}

void reference_concat(const struct ggml_tensor *node, double *const *in, double *out) {
    const int axis = node->op_params[0];
    for (int64_t i = 0, at[GGML_MAX_DIMS]; i < ggml_nelements(node); i++) {
        position_of(node, i, at);
        const int source = at[axis] >= node->src[0]->ne[axis];
        at[axis] -= source * node->src[0]->ne[axis];
        out[i] = in[source][index_of(node->src[source], at)];
    }
}

void reference_pad(const struct ggml_tensor *node, double *const *in, double *out) {
    const int64_t *ne = node->src[0]->ne;
    for (int64_t i = 0, at[GGML_MAX_DIMS]; i < ggml_nelements(node); i++) {
        position_of(node, i, at);
        for (size_t axis = 0; axis < GGML_MAX_DIMS; axis++) {
            at[axis] -= node->op_params[2 * axis];
            at[axis] = node->op_params[8] ? (at[axis] % ne[axis] + ne[axis]) % ne[axis] : at[axis];
        }
        const int64_t from = index_of(node->src[0], at);
        out[i] = from < 0 ? 0 : in[0][from];
    }
}

void reference_place(const struct ggml_tensor *node, double *const *in, double *out) {
    int64_t region[GGML_MAX_DIMS + 1]; // strides, then the offset
    memcpy(region, node->op_params, sizeof region);
    reference_copy(node, in, out);
    for (int64_t i = 0, at[GGML_MAX_DIMS]; i < ggml_nelements(node->src[1]); i++) {
        position_of(node->src[1], i, at);
        double *to = out + region[4] + at[0] * region[0] + at[1] * region[1] + at[2] * region[2] + at[3] * region[3];
        *to = in[1][i] + (node->op == GGML_OP_ACC ? *to : 0);
    }
}

void reference_indexed_rows(const struct ggml_tensor *node, double *const *in, double *out) {
    const bool picks = node->op == GGML_OP_GET_ROWS;
    const struct ggml_tensor *rows = picks ? node : node->src[0];
    for (int64_t i = 0, at[GGML_MAX_DIMS]; i < ggml_nelements(rows); i++) {
        position_of(rows, i, at);
        at[1] = (int64_t)in[1][i / rows->ne[0]];
        const int64_t in_table = index_of(picks ? node->src[0] : node, at);
        if (picks) {
            out[i] = in_table < 0 ? NAN : in[0][in_table];
        } else if (in_table >= 0) {
            out[in_table] += in[0][i];
        }
    }
}

void reference_arange(const struct ggml_tensor *node, double *const *in, double *out) {
    (void)in;
    for (int64_t i = 0; i < node->ne[0]; i++) {
        out[i] = reference_float_param(node, 0) + (double)i * reference_float_param(node, 2);
    }
}

void reference_pool(const struct ggml_tensor *node, double *const *in, double *out) {
    const int32_t *size = node->op_params + 1, *stride = node->op_params + 3, *pad = node->op_params + 5;
    for (int64_t i = 0, at[GGML_MAX_DIMS]; i < ggml_nelements(node); i++) {
        position_of(node, i, at);
        double most = -INFINITY, sum = 0, counted = 0;
        for (int tap = 0; tap < size[0] * size[1]; tap++) {
            const int64_t x = at[0] * stride[0] + tap % size[0] - pad[0],
                          y = at[1] * stride[1] + tap / size[0] - pad[1];
            const int64_t from = index_of(node->src[0], (int64_t[]){x, y, at[2], at[3]});
            counted += from >= 0 || node->op == GGML_OP_POOL_2D;
            if (from >= 0) {
                most = in[0][from] > most || isnan(in[0][from]) ? in[0][from] : most;
                sum += in[0][from];
            }
        }
        out[i] = node->op_params[0] == GGML_OP_POOL_MAX ? most : sum / fmax(counted, 1);
    }
}
