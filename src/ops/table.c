// The table of ops, and their names.
#include "ops/list.h"

#define WITH_RECORD(CODE, record) [GGML_OP_##CODE] = {#CODE, &lt_op_##record},
#define NAME_ONLY(CODE) [GGML_OP_##CODE] = {#CODE, NULL},

static const struct {
    const char *name;
    const struct lt_op *record;
} table[GGML_OP_COUNT] = {LT_OPS(WITH_RECORD, NAME_ONLY)};

const struct lt_op *lt_op_of(enum ggml_op op) {
    return (unsigned)op < GGML_OP_COUNT ? table[op].record : NULL;
}

const char *ggml_op_name(enum ggml_op op) {
    return (unsigned)op < GGML_OP_COUNT ? table[op].name : "UNKNOWN";
}

const char *ggml_unary_op_name(enum ggml_unary_op op) {
    static const char *const names[GGML_UNARY_OP_COUNT] = {
        "ABS",      "SGN",        "NEG",   "STEP",      "TANH",        "ELU",  "RELU",  "SIGMOID",
        "GELU",     "GELU_QUICK", "SILU",  "HARDSWISH", "HARDSIGMOID", "EXP",  "EXPM1", "SOFTPLUS",
        "GELU_ERF", "XIELU",      "FLOOR", "CEIL",      "ROUND",       "TRUNC"};
    return (unsigned)op < GGML_UNARY_OP_COUNT ? names[op] : "UNKNOWN";
}

enum ggml_unary_op ggml_get_unary_op(const struct ggml_tensor *tensor) {
    return tensor && tensor->op == GGML_OP_UNARY ? (enum ggml_unary_op)tensor->op_params[0] : GGML_UNARY_OP_COUNT;
}

const char *ggml_op_desc(const struct ggml_tensor *t) {
    if (t->op == GGML_OP_GLU) {
        return ggml_glu_op_name(ggml_get_glu_op(t));
    }
    return t->op == GGML_OP_UNARY ? ggml_unary_op_name(ggml_get_unary_op(t)) : ggml_op_name(t->op);
}
