#include "support/reference.h"

#include <math.h>
#include <stdlib.h>

#include "support/harness.h"

struct shadow {
    struct shadow *next;
    struct ggml_tensor *owner;
    double *values;
};

static struct shadow *shadows;

double *reference_new(int64_t count) {
    return calloc((size_t)count + 1, sizeof(double));
}

void reference_forget(void) {
    while (shadows) {
        struct shadow *next = shadows->next;
        shadows->owner->extra = NULL;
        free(shadows->values);
        free(shadows);
        shadows = next;
    }
}

static double *shadow_of(const struct ggml_tensor *tensor) {
    struct ggml_tensor *owner = tensor->view_src ? tensor->view_src : (struct ggml_tensor *)tensor;
    if (!owner->extra) {
        struct shadow *shadow = malloc(sizeof *shadow);
        const bool is_given = owner->op == GGML_OP_NONE && owner->data;
        *shadow = (struct shadow){shadows, owner, is_given ? test_read(owner) : reference_new(ggml_nelements(owner))};
        shadows = shadow;
        owner->extra = shadow->values;
    }
    return owner->extra;
}

double *reference_at(const struct ggml_tensor *tensor, int64_t i0, int64_t i1, int64_t i2, int64_t i3) {
    const int64_t block = ggml_blck_size(tensor->type);
    const size_t offset = tensor->view_offs + (size_t)(i0 / block) * tensor->nb[0] + (size_t)i1 * tensor->nb[1] +
                          (size_t)i2 * tensor->nb[2] + (size_t)i3 * tensor->nb[3];
    return shadow_of(tensor) + (int64_t)(offset / ggml_type_size(tensor->type)) * block + i0 % block;
}

static double as_stored(enum ggml_type type, double value) {
    switch (type) {
    case GGML_TYPE_F16:
        return ggml_fp16_to_fp32(ggml_fp32_to_fp16((float)value));
    case GGML_TYPE_BF16:
        return ggml_bf16_to_fp32(ggml_fp32_to_bf16((float)value));
    case GGML_TYPE_I32:
        return trunc(value);
    default:
        return value;
    }
}

static void exchange(const struct ggml_tensor *tensor, double *values, bool store) {
    const int64_t step = ggml_is_quantized(tensor->type) ? 1 : (int64_t)(tensor->nb[0] / ggml_type_size(tensor->type));
    for (int64_t row = 0; !ggml_is_empty(tensor) && row < ggml_nrows(tensor); row++) {
        double *shadow = reference_at(tensor, 0, row % tensor->ne[1], row / tensor->ne[1] % tensor->ne[2],
                                      row / tensor->ne[1] / tensor->ne[2]);
        for (int64_t i = 0; i < tensor->ne[0]; i++, values++) {
            if (store) {
                shadow[i * step] = as_stored(tensor->type, *values);
            } else {
                *values = shadow[i * step];
            }
        }
    }
}

double *reference_values(const struct ggml_tensor *tensor) {
    double *values = reference_new(ggml_nelements(tensor));
    exchange(tensor, values, false);
    return values;
}

static bool is_view_op(enum ggml_op op) {
    return op == GGML_OP_NONE || op == GGML_OP_VIEW || op == GGML_OP_RESHAPE || op == GGML_OP_PERMUTE ||
           op == GGML_OP_TRANSPOSE;
}

#define LIST_RULE(CODE, rule) [GGML_OP_##CODE] = reference_##rule,

static void run_node(const struct ggml_tensor *node) {
    static reference_rule *const rules[GGML_OP_COUNT] = {REFERENCE_RULES(LIST_RULE)};
    if (!rules[node->op]) {
        fail_msg("the reference has no rule for %s", ggml_op_desc(node));
        return;
    }
    double *in[GGML_MAX_SRC];
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        in[i] = node->src[i] ? reference_values(node->src[i]) : NULL;
    }
    double *out = reference_new(ggml_nelements(node));
    rules[node->op](node, in, out);
    exchange(node, out, true);
    free(out);
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        free(in[i]);
    }
}

void reference_run(struct ggml_cgraph *graph) {
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        const struct ggml_tensor *node = ggml_graph_node(graph, i);
        if (!is_view_op(node->op) && !ggml_is_empty(node)) {
            run_node(node);
        }
    }
}

int64_t reference_tile_index(const struct ggml_tensor *tile, const struct ggml_tensor *tiled, int64_t i) {
    int64_t index = 0;
    int64_t step = 1;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        index += i % tiled->ne[axis] % tile->ne[axis] * step;
        step *= tile->ne[axis];
        i /= tiled->ne[axis];
    }
    return index;
}

void reference_copy(const struct ggml_tensor *node, double *const *in, double *out) {
    for (int64_t i = 0, count = ggml_nelements(node); i < count; i++) {
        out[i] = in[0][i];
    }
}

void reference_repeat(const struct ggml_tensor *node, double *const *in, double *out) {
    for (int64_t i = 0, count = ggml_nelements(node); i < count; i++) {
        out[i] = in[0][reference_tile_index(node->src[0], node, i)];
    }
}
