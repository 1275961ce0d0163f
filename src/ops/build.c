// Making nodes, and checking them.
#include <ctype.h>

#include "base/error.h"
#include "lathe.h"
#include "ops/op.h"

// A failed tensor keeps its likely shape, so that a client which reads it finds NaN. Beyond this it is not likely.
#define MAX_FAILED_BYTES ((size_t)1 << 28)

// "mul_mat: the reason (f32 [3, 2], f32 [4, 2])"
static void report(const struct ggml_tensor *node, const char *problem) {
    char name[32] = "";
    const char *upper = ggml_op_desc(node);
    for (size_t i = 0; upper[i] && i < sizeof name - 1; i++) {
        name[i] = (char)tolower((unsigned char)upper[i]);
    }
    char sources[GGML_MAX_SRC * (LT_DESCRIPTION_SIZE + 2)] = "";
    size_t length = 0;
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        char text[LT_DESCRIPTION_SIZE];
        if (node->src[i]) {
            length += (size_t)snprintf(sources + length, sizeof sources - length, "%s%s", length ? ", " : " (",
                                       lt_describe(node->src[i], text));
        }
    }
    lt_error("%s: %s%s%s", name, problem, sources, length ? ")" : "");
}

static bool has_failed_source(const struct ggml_tensor *node) {
    bool failed = false;
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        failed = failed || (node->src[i] && lt_has_mark(node->src[i], LT_MARK_FAILED));
    }
    return failed;
}

static const char *apply_rule(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct lt_op *record = lt_op_of(node->op);
    if (!record) {
        return "Lathe does not have this op";
    }
    for (int i = 0; i < record->n_sources; i++) {
        if (!node->src[i]) {
            return "an operand is NULL";
        }
    }
    return record->shape ? record->shape(node, shape) : NULL;
}

static const char *check_view(const struct lt_node *node, const struct lt_shape *shape, size_t bytes) {
    const struct ggml_tensor *owner = node->over->view_src ? node->over->view_src : node->over;
    const size_t *nb = node->nb ? node->nb : node->over->nb;
    if (!node->nb && (shape->type != node->over->type || memcmp(shape->ne, node->over->ne, sizeof shape->ne) != 0)) {
        return "the result does not have the type and shape of the tensor that it would overwrite";
    }
    size_t end = bytes ? ggml_type_size(shape->type) : 0;
    bool overflows = __builtin_add_overflow(end, node->offset, &end) ||
                     __builtin_add_overflow(end, node->over->view_src ? node->over->view_offs : 0, &end);
    for (int axis = 0; bytes && axis < GGML_MAX_DIMS; axis++) {
        const int64_t units = axis == 0 ? shape->ne[0] / ggml_blck_size(shape->type) : shape->ne[axis];
        size_t reach;
        overflows = overflows || __builtin_mul_overflow((size_t)(units - 1), nb[axis], &reach) ||
                    __builtin_add_overflow(end, reach, &end);
    }
    return overflows || (bytes && end > ggml_nbytes(owner)) ? "the view reaches outside the tensor's storage" : NULL;
}

struct ggml_tensor *lt_build(struct ggml_context *ctx, const struct lt_node *node) {
    struct ggml_tensor draft = {.op = node->op};
    memcpy(draft.src, node->src, sizeof draft.src);
    memcpy(draft.op_params, node->params, sizeof draft.op_params);
    static const struct lt_shape scalar = {GGML_TYPE_F32, {1, 1, 1, 1}};
    struct lt_shape shape = node->src[0] ? lt_shape_of(node->src[0]) : scalar;
    if (node->ne) {
        memcpy(shape.ne, node->ne, sizeof shape.ne);
    }
    shape.type = node->type ? *node->type : shape.type;

    // Rules may rely on the shape that was asked for being a possible one.
    size_t bytes = 0;
    const char *problem = lt_check_shape(&shape, &bytes);
    problem = problem ? problem : apply_rule(&draft, &shape);
    const char *impossible = lt_check_shape(&shape, &bytes);
    problem = problem ? problem : impossible;
    problem = problem || !node->over ? problem : check_view(node, &shape, bytes);

    const bool inherited = has_failed_source(&draft);
    const bool failed = problem || inherited;
    if (failed && !inherited) {
        report(&draft, problem);
        lt_keep_failure_cause();
    }
    // A failed tensor is never a view: filling it with NaN must not harm what it would have overwritten.
    const bool is_view = node->over && !failed;
    struct ggml_tensor *tensor =
        lt_new_tensor(ctx, failed && (impossible || bytes > MAX_FAILED_BYTES) ? &scalar : &shape,
                      is_view ? node->over : NULL, node->offset);
    if (lt_is_stand_in(tensor)) {
        return tensor;
    }
    tensor->op = node->op;
    memcpy(tensor->src, node->src, sizeof tensor->src);
    memcpy(tensor->op_params, node->params, sizeof tensor->op_params);
    if (is_view) {
        memcpy(tensor->nb, node->nb ? node->nb : node->over->nb, sizeof tensor->nb);
    }
    lt_set_mark(tensor, LT_MARK_FAILED, failed);
    return tensor;
}

bool lt_check_node(const struct ggml_tensor *node, bool report_problem) {
    struct lt_shape shape = lt_shape_of(node);
    const bool inherited = has_failed_source(node);
    const char *problem = inherited ? NULL : apply_rule(node, &shape);
    if (!problem && (inherited || lathe_tensor_failed(node))) {
        return report_problem ? lt_fail("the graph holds a tensor whose builder failed: %s", lt_failure_cause())
                              : false;
    }
    if (!problem && (shape.type != node->type || memcmp(shape.ne, node->ne, sizeof shape.ne) != 0)) {
        problem = "the node's type or shape does not follow from its operands";
    }
    if (problem && report_problem) {
        report(node, problem);
    }
    return !problem;
}
