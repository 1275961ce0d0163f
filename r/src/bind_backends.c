// Devices, back ends, and what ran on them.
#include "context.h"
#include "session.h"

static void release_backend(SEXP handle) {
    ggml_backend_free(R_ExternalPtrAddr(handle));
    R_ClearExternalPtr(handle);
}

const struct handle_kind backend_kind = {"back end", release_backend};
const struct handle_kind device_kind = {"device", NULL};
static const struct handle_kind family_kind = {"device family", NULL};

// NULL stands for the best device.
static SEXP opened(ggml_backend_dev_t device) {
    SEXP handle = PROTECT(new_handle(&backend_kind, R_NilValue));
    filled(handle, prepared(device ? ggml_backend_dev_init(device, NULL) : ggml_backend_init_best()));
    UNPROTECT(1);
    return handle;
}

static size_t index_below(SEXP frame, const char *name, size_t count) {
    return whole_argument(frame, name, 0, (double)count - 1);
}

static ggml_backend_dev_t vulkan_device(SEXP frame) {
    const int count = ggml_backend_vk_get_device_count();
    if (count == 0) {
        Rf_error("there is no Vulkan device: %s", lathe_vulkan_absence());
    }
    if (INT(device) < 0 || INT(device) >= count) {
        Rf_error("Invalid device index %d: `device` must be from 0 to %d", INT(device), count - 1);
    }
    return ggml_backend_reg_dev_get(ggml_backend_vk_reg(), INT(device));
}

static SEXP family_device(SEXP frame, ggml_backend_reg_t family) {
    const size_t index = index_below(frame, "index", ggml_backend_reg_dev_count(family));
    return lasting_handle(&device_kind, ggml_backend_reg_dev_get(family, index));
}

static SEXP device_properties(ggml_backend_dev_t device) {
    struct ggml_backend_dev_props props;
    ggml_backend_dev_get_props(device, &props);
    SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"name", "description", "memory_free", "memory_total",
                                                              "type", "device_id", "caps", ""}));
    SET_VECTOR_ELT(result, 0, text_result(props.name));
    SET_VECTOR_ELT(result, 1, text_result(props.description));
    SET_VECTOR_ELT(result, 2, NUMBER(props.memory_free));
    SET_VECTOR_ELT(result, 3, NUMBER(props.memory_total));
    SET_VECTOR_ELT(result, 4, Rf_ScalarInteger(props.type));
    SET_VECTOR_ELT(result, 5, text_result(props.device_id ? props.device_id : ""));
    SET_VECTOR_ELT(result, 6,
                   Rf_mkNamed(LGLSXP, (const char *[]){"async", "host_buffer", "buffer_from_host_ptr", "events", ""}));
    int *caps = LOGICAL(VECTOR_ELT(result, 6));
    caps[0] = props.caps.async;
    caps[1] = props.caps.host_buffer;
    caps[2] = props.caps.buffer_from_host_ptr;
    caps[3] = props.caps.events;
    UNPROTECT(1);
    return result;
}

static SEXP vulkan_capabilities(ggml_backend_dev_t device) {
    struct lathe_vulkan_info info = {0};
    lathe_vulkan_device_info(device, &info);
    const struct lathe_matrix_shape shape =
        info.cooperative_matrix ? info.matrix_shapes[0] : (struct lathe_matrix_shape){0};
    const struct {
        const char *name;
        SEXPTYPE type;
        uint32_t value;
    } fields[] = {
        {"coopmat_support", LGLSXP, info.cooperative_matrix},
        {"fp16", LGLSXP, info.f16},
        {"bf16", LGLSXP, info.bf16},
        {"integer_dot_product", LGLSXP, info.integer_dot_product},
        {"subgroup_size", INTSXP, info.subgroup_size},
        {"subgroup_min_size", INTSXP, info.subgroup_min_size},
        {"subgroup_max_size", INTSXP, info.subgroup_max_size},
        {"coopmat_m", INTSXP, shape.m},
        {"coopmat_n", INTSXP, shape.n},
        {"coopmat_k", INTSXP, shape.k},
        {"max_push_constants_size", INTSXP, info.max_push_constants},
    };
    const int count = sizeof fields / sizeof *fields;
    SEXP result = PROTECT(Rf_allocVector(VECSXP, count));
    SEXP names = PROTECT(Rf_allocVector(STRSXP, count));
    for (int i = 0; i < count; i++) {
        const int value = (int)fields[i].value;
        SET_VECTOR_ELT(result, i, fields[i].type == LGLSXP ? Rf_ScalarLogical(value) : Rf_ScalarInteger(value));
        SET_STRING_ELT(names, i, Rf_mkChar(fields[i].name));
    }
    Rf_setAttrib(result, R_NamesSymbol, names);
    UNPROTECT(2);
    return result;
}

static SEXP kernel_counts(bool reset) {
    const size_t count = lathe_kernel_stats(NULL, 0);
    struct lathe_kernel_stats *stats = (void *)R_alloc(count, sizeof *stats);
    lathe_kernel_stats(stats, count);
    SEXP runs = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)count));
    SEXP names = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)count));
    for (size_t i = 0; i < count; i++) {
        REAL(runs)[i] = (double)stats[i].runs;
        SET_STRING_ELT(names, (R_xlen_t)i, Rf_mkChar(stats[i].name));
    }
    Rf_setAttrib(runs, R_NamesSymbol, names);
    if (reset) {
        lathe_reset_kernel_stats();
    }
    UNPROTECT(2);
    return runs;
}

static SEXP computed(enum ggml_status status) {
    require_success(status);
    return Rf_ScalarInteger(status);
}

#define FAMILY(name) ((ggml_backend_reg_t)handle_argument(frame, #name, &family_kind))
#define THREADS ((int)whole_argument(frame, "n_threads", 1, INT_MAX))
#define COUNT(value) Rf_ScalarInteger((int)(value))

// clang-format off
#define BACKEND_BINDINGS(X) \
    X(backend_dev_count, NUMBER(ggml_backend_dev_count())) \
    X(backend_dev_get, lasting_handle(&device_kind, ggml_backend_dev_get(index_below(frame, "index", ggml_backend_dev_count())))) \
    X(backend_dev_by_name, lasting_handle(&device_kind, ggml_backend_dev_by_name(TEXT(name)))) \
    X(backend_dev_by_type, lasting_handle(&device_kind, ggml_backend_dev_by_type(INT(type)))) \
    X(backend_dev_get_props, device_properties(DEVICE(device))) \
    X(backend_dev_supports_op, Rf_ScalarLogical(ggml_backend_dev_supports_op(DEVICE(device), TENSOR(op)))) \
    X(backend_dev_init, opened(DEVICE(device))) \
    X(backend_reg_count, NUMBER(ggml_backend_reg_count())) \
    X(backend_reg_get, lasting_handle(&family_kind, ggml_backend_reg_get(index_below(frame, "index", ggml_backend_reg_count())))) \
    X(backend_reg_by_name, lasting_handle(&family_kind, ggml_backend_reg_by_name(TEXT(name)))) \
    X(backend_reg_name, text_result(ggml_backend_reg_name(FAMILY(reg)))) \
    X(backend_reg_dev_count, NUMBER(ggml_backend_reg_dev_count(FAMILY(reg)))) \
    X(backend_reg_dev_get, family_device(frame, FAMILY(reg))) \
    X(backend_cpu_init, opened(ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0))) \
    X(backend_init_best, opened(NULL)) \
    X(backend_free, free_handle(frame, "backend", &backend_kind)) \
    X(backend_name, text_result(ggml_backend_name(BACKEND(backend)))) \
    X(backend_get_device, lasting_handle(&device_kind, ggml_backend_get_device(BACKEND(backend)))) \
    X(backend_cpu_set_n_threads, NOTHING(ggml_backend_cpu_set_n_threads(BACKEND(backend), THREADS))) \
    X(backend_synchronize, NOTHING(ggml_backend_synchronize(BACKEND(backend)))) \
    X(backend_graph_compute, computed(ggml_backend_graph_compute(BACKEND(backend), GRAPH(graph)->ggml))) \
    X(vulkan_device_count, COUNT(ggml_backend_vk_get_device_count())) \
    X(vulkan_device, lasting_handle(&device_kind, vulkan_device(frame))) \
    X(vulkan_device_caps, vulkan_capabilities(vulkan_device(frame))) \
    X(vulkan_is_backend, Rf_ScalarLogical(ggml_backend_is_vk(BACKEND(backend)))) \
    X(vulkan_allow_matrices, NOTHING(lathe_vulkan_allow_matrices(BACKEND(backend), FLAG(allowed)))) \
    X(vulkan_absence, text_result(lathe_vulkan_absence())) \
    X(open_device, NOTHING((void)session_backend(place_named(ARGUMENT(device))))) \
    X(has_fast_gpu, Rf_ScalarLogical(has_fast_gpu())) \
    X(set_n_threads, (set_session_threads(THREADS), COUNT(THREADS))) \
    X(get_n_threads, COUNT(session_threads())) \
    X(cpu_isa, text_result(lathe_cpu_isa())) \
    X(version, text_result(ggml_version())) \
    X(time_us, NUMBER(ggml_time_us())) \
    X(kernel_counts, kernel_counts(FLAG(reset)))
// clang-format on

DEFINE_BINDINGS(backend_bindings, BACKEND_BINDINGS, DEFINE_BINDING);
