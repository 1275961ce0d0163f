// Contexts, tensors, types and graphs.
#include "context.h"
#include "convert.h"
#include "session.h"

#include <string.h>

static SEXP axes_of(const struct ggml_tensor *tensor, bool strides) {
    SEXP result = Rf_allocVector(REALSXP, GGML_MAX_DIMS);
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        REAL(result)[axis] = strides ? (double)tensor->nb[axis] : (double)tensor->ne[axis];
    }
    return result;
}

static SEXP set_data(SEXP frame) {
    struct ggml_tensor *tensor = TENSOR(tensor);
    SEXP data = ARGUMENT(data);
    if (TYPEOF(data) == RAWSXP) {
        ggml_backend_tensor_set(tensor, RAW(data), SIZE(offset), XLENGTH(data));
    } else {
        require_numbers(data, "data");
        write_elements(tensor, data, element_at(tensor, SIZE(offset)));
    }
    return R_NilValue;
}

static SEXP get_data(SEXP frame) {
    const struct ggml_tensor *tensor = TENSOR(tensor);
    const int64_t first = element_at(tensor, SIZE(offset));
    const int64_t rest = ggml_nelements(tensor) > first ? ggml_nelements(tensor) - first : 0;
    return read_elements(tensor, first, Rf_isNull(ARGUMENT(n_elements)) ? rest : SIZE(n_elements));
}

static SEXP get_bytes(SEXP frame) {
    const struct ggml_tensor *tensor = TENSOR(tensor);
    SEXP bytes = PROTECT(Rf_allocVector(RAWSXP, whole_argument(frame, "size", 0, (double)ggml_nbytes(tensor))));
    ggml_backend_tensor_get(tensor, RAW(bytes), SIZE(offset), XLENGTH(bytes));
    UNPROTECT(1);
    return bytes;
}

static int64_t indexed_element(SEXP frame) {
    const int64_t *ne = TENSOR(tensor)->ne;
    static const char *const names[GGML_MAX_DIMS] = {"i0", "i1", "i2", "i3"};
    int64_t element = 0;
    for (int axis = GGML_MAX_DIMS - 1; axis >= 0; axis--) {
        element = element * ne[axis] + whole_argument(frame, names[axis], 0, (double)ne[axis] - 1);
    }
    return element;
}

static void set_element(SEXP frame) {
    write_elements(TENSOR(tensor), PROTECT(Rf_ScalarReal(real_argument(frame, "value"))), indexed_element(frame));
    UNPROTECT(1);
}

static SEXP set_name(SEXP frame) {
    if (strlen(TEXT(name)) >= GGML_MAX_NAME) {
        Rf_error("`name` may have at most %d bytes", GGML_MAX_NAME - 1);
    }
    ggml_set_name(TENSOR(tensor), TEXT(name));
    return ARGUMENT(tensor);
}

static SEXP get_name(const struct ggml_tensor *tensor) {
    return text_result(ggml_get_name(tensor)[0] ? ggml_get_name(tensor) : NULL);
}

static SEXP next_tensor(const struct context *context, struct ggml_tensor *tensor) {
    if (note_of(tensor)->context != context) {
        Rf_error("`tensor` lies in another context");
    }
    return tensor_handle(ggml_get_next_tensor(context->ggml, tensor));
}

static SEXP graph_node(SEXP frame) {
    struct ggml_cgraph *graph = GRAPH(graph)->ggml;
    const int count = ggml_graph_n_nodes(graph);
    return tensor_handle(ggml_graph_node(graph, (int)whole_argument(frame, "i", -count, count - 1)));
}

static SEXP compute_on_cpu(SEXP frame) {
    (void)CONTEXT(ctx);
    struct ggml_cgraph *graph = GRAPH(graph)->ggml;
    ggml_backend_t cpu = session_backend(ON_CPU);
    const int n_threads = (int)whole_argument(frame, "n_threads", 0, INT_MAX);
    ggml_backend_cpu_set_n_threads(cpu, n_threads ? n_threads : session_threads());
    const enum ggml_status status = ggml_backend_graph_compute(cpu, graph);
    ggml_backend_cpu_set_n_threads(cpu, session_threads());
    return NOTHING(require_success(status));
}

static enum ggml_prec precision(SEXP frame) {
    if (INT(prec) != GGML_PREC_DEFAULT && INT(prec) != GGML_PREC_F32) {
        Rf_error("`prec` must be GGML_PREC_DEFAULT or GGML_PREC_F32");
    }
    return INT(prec);
}

static SEXP add_sinks(SEXP frame, void (*add)(struct ggml_tensor *, struct ggml_tensor *)) {
    add(TENSOR(node), share_with(note_of(TENSOR(node))->context, TENSOR(sinks)));
    return ARGUMENT(node);
}

static SEXP quantize(SEXP frame) {
    const enum ggml_type type = TYPE(type);
    SEXP values = ARGUMENT(src);
    require_numbers(values, "src");
    if ((double)SIZE(nrows) * (double)SIZE(n_per_row) != (double)XLENGTH(values) ||
        SIZE(n_per_row) % ggml_blck_size(type) != 0) {
        Rf_error("`src` must have `nrows` * `n_per_row` values, in rows that are a multiple of %d long",
                 (int)ggml_blck_size(type));
    }
    SEXP bytes = PROTECT(Rf_allocVector(RAWSXP, (R_xlen_t)ggml_row_size(type, XLENGTH(values))));
    encode(type, values, 0, XLENGTH(values), RAW(bytes));
    UNPROTECT(1);
    return bytes;
}

#define ASK(question) Rf_ScalarLogical(ggml_##question(TENSOR(tensor)))
#define COMPARE(question) Rf_ScalarLogical(ggml_##question(TENSOR(a), TENSOR(b)))
#define MARK(function) (ggml_##function(TENSOR(tensor)), ARGUMENT(tensor))

// clang-format off
#define TENSOR_BINDINGS(X) \
    X(init, new_context(SIZE(mem_size), FLAG(no_alloc))) \
    X(free, free_handle(frame, "ctx", &context_kind)) \
    X(reset, NOTHING(reset_context(CONTEXT(ctx)))) \
    X(used_mem, NUMBER(ggml_used_mem(CONTEXT(ctx)->ggml))) \
    X(get_mem_size, NUMBER(ggml_get_mem_size(CONTEXT(ctx)->ggml))) \
    X(get_max_tensor_size, NUMBER(ggml_get_max_tensor_size(CONTEXT(ctx)->ggml))) \
    X(get_no_alloc, Rf_ScalarLogical(ggml_get_no_alloc(CONTEXT(ctx)->ggml))) \
    X(set_no_alloc, NOTHING(ggml_set_no_alloc(CONTEXT(ctx)->ggml, FLAG(no_alloc)))) \
    X(get_first_tensor, tensor_handle(ggml_get_first_tensor(CONTEXT(ctx)->ggml))) \
    X(get_next_tensor, next_tensor(CONTEXT(ctx), TENSOR(tensor))) \
    X(tensor_overhead, NUMBER(ggml_tensor_overhead())) \
    X(graph_overhead, NUMBER(ggml_graph_overhead())) \
    X(type_name, text_result(ggml_type_name(TYPE(type)))) \
    X(type_size, NUMBER(ggml_type_size(TYPE(type)))) \
    X(blck_size, Rf_ScalarInteger((int)ggml_blck_size(TYPE(type)))) \
    X(is_quantized, Rf_ScalarLogical(ggml_is_quantized(TYPE(type)))) \
    X(ftype_to_ggml_type, Rf_ScalarInteger(ggml_ftype_to_ggml_type(INT(ftype)))) \
    X(op_name, text_result(ggml_op_name(whole_argument(frame, "op", 0, GGML_OP_COUNT - 1)))) \
    X(unary_op_name, text_result(ggml_unary_op_name(whole_argument(frame, "op", 0, GGML_UNARY_OP_COUNT - 1)))) \
    X(op_desc, text_result(ggml_op_desc(TENSOR(tensor)))) \
    X(get_unary_op, Rf_ScalarInteger(ggml_get_unary_op(TENSOR(tensor)))) \
    X(tensor_type, Rf_ScalarInteger(TENSOR(tensor)->type)) \
    X(tensor_shape, axes_of(TENSOR(tensor), false)) \
    X(tensor_nb, axes_of(TENSOR(tensor), true)) \
    X(nelements, NUMBER(ggml_nelements(TENSOR(tensor)))) \
    X(nrows, NUMBER(ggml_nrows(TENSOR(tensor)))) \
    X(nbytes, NUMBER(ggml_nbytes(TENSOR(tensor)))) \
    X(element_size, NUMBER(ggml_element_size(TENSOR(tensor)))) \
    X(n_dims, Rf_ScalarInteger(ggml_n_dims(TENSOR(tensor)))) \
    X(is_contiguous, ASK(is_contiguous)) \
    X(is_contiguous_0, ASK(is_contiguous_0)) \
    X(is_contiguous_1, ASK(is_contiguous_1)) \
    X(is_contiguous_2, ASK(is_contiguous_2)) \
    X(is_contiguous_rows, ASK(is_contiguous_rows)) \
    X(is_contiguous_channels, ASK(is_contiguous_channels)) \
    X(is_contiguously_allocated, ASK(is_contiguously_allocated)) \
    X(is_transposed, ASK(is_transposed)) \
    X(is_permuted, ASK(is_permuted)) \
    X(are_same_shape, COMPARE(are_same_shape)) \
    X(are_same_stride, COMPARE(are_same_stride)) \
    X(can_repeat, COMPARE(can_repeat)) \
    X(get_name, get_name(TENSOR(tensor))) \
    X(set_name, set_name(frame)) \
    X(set_input, MARK(set_input)) \
    X(set_output, MARK(set_output)) \
    X(set_param, MARK(set_param)) \
    X(mul_mat_set_prec, (ggml_mul_mat_set_prec(TENSOR(node), precision(frame)), ARGUMENT(node))) \
    X(flash_attn_ext_set_prec, (ggml_flash_attn_ext_set_prec(TENSOR(node), precision(frame)), ARGUMENT(node))) \
    X(soft_max_add_sinks, add_sinks(frame, ggml_soft_max_add_sinks)) \
    X(flash_attn_ext_add_sinks, add_sinks(frame, ggml_flash_attn_ext_add_sinks)) \
    X(quantize_requires_imatrix, Rf_ScalarLogical(ggml_quantize_requires_imatrix(TYPE(type)))) \
    X(quantize_chunk, quantize(frame)) \
    X(set_zero, NOTHING(ggml_set_zero(TENSOR(tensor)))) \
    X(tensor_copy, NOTHING(ggml_backend_tensor_copy(TENSOR(src), TENSOR(dst)))) \
    X(backend_tensor_set_data, set_data(frame)) \
    X(backend_tensor_get_data, get_data(frame)) \
    X(backend_tensor_get_and_sync, get_bytes(frame)) \
    X(get_element, read_elements(TENSOR(tensor), indexed_element(frame), 1)) \
    X(set_element, NOTHING(set_element(frame))) \
    X(build_forward_expand, new_graph(CONTEXT(ctx), ARGUMENT(tensor))) \
    X(graph_n_nodes, Rf_ScalarInteger(ggml_graph_n_nodes(GRAPH(graph)->ggml))) \
    X(graph_node, graph_node(frame)) \
    X(graph_get_tensor, tensor_handle(ggml_graph_get_tensor(GRAPH(graph)->ggml, TEXT(name)))) \
    X(graph_print, NOTHING(ggml_graph_print(GRAPH(graph)->ggml))) \
    X(graph_reset, NOTHING(ggml_graph_reset(GRAPH(graph)->ggml))) \
    X(graph_compute_with_ctx, compute_on_cpu(frame))
// clang-format on

DEFINE_BINDINGS(tensor_bindings, TENSOR_BINDINGS, DEFINE_BINDING);
