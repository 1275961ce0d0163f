// Reading GGUF files.
#include "convert.h"
#include "gguf.h"
#include "handle.h"

struct file {
    struct gguf_context *gguf;
    struct ggml_context *tensors;
};

static void release_file(SEXP handle) {
    struct file *file = R_ExternalPtrAddr(handle);
    if (file) {
        gguf_free(file->gguf);
        ggml_free(file->tensors);
        R_Free(file);
        R_ClearExternalPtr(handle);
    }
}

static const struct handle_kind file_kind = {"GGUF file", release_file};

static SEXP load(const char *path, bool meta_only) {
    SEXP handle = PROTECT(new_handle(&file_kind, R_NilValue));
    struct file *file = R_Calloc(1, struct file);
    filled(handle, file);
    file->gguf = gguf_init_from_file(path, (struct gguf_init_params){meta_only, &file->tensors});
    UNPROTECT(1);
    return handle;
}

static double number_at(enum gguf_type type, const void *data, size_t i) {
    // clang-format off
    switch (type) {
    case GGUF_TYPE_BOOL:
    case GGUF_TYPE_UINT8: return ((const uint8_t *)data)[i];
    case GGUF_TYPE_INT8: return ((const int8_t *)data)[i];
    case GGUF_TYPE_UINT16: return ((const uint16_t *)data)[i];
    case GGUF_TYPE_INT16: return ((const int16_t *)data)[i];
    case GGUF_TYPE_UINT32: return ((const uint32_t *)data)[i];
    case GGUF_TYPE_INT32: return ((const int32_t *)data)[i];
    case GGUF_TYPE_UINT64: return (double)((const uint64_t *)data)[i];
    case GGUF_TYPE_INT64: return (double)((const int64_t *)data)[i];
    case GGUF_TYPE_FLOAT32: return ((const float *)data)[i];
    default: return ((const double *)data)[i];
    }
    // clang-format on
}

static SEXPTYPE r_type_of(enum gguf_type type) {
    if (type == GGUF_TYPE_STRING || type == GGUF_TYPE_BOOL) {
        return type == GGUF_TYPE_BOOL ? LGLSXP : STRSXP;
    }
    return type <= GGUF_TYPE_INT32 && type != GGUF_TYPE_UINT32 ? INTSXP : REALSXP;
}

static SEXP metadata_value(const struct gguf_context *gguf, int64_t key) {
    const bool is_array = gguf_get_kv_type(gguf, key) == GGUF_TYPE_ARRAY;
    const enum gguf_type type = is_array ? gguf_get_arr_type(gguf, key) : gguf_get_kv_type(gguf, key);
    const R_xlen_t count = is_array ? (R_xlen_t)gguf_get_arr_n(gguf, key) : 1;
    SEXP values = PROTECT(Rf_allocVector(type == GGUF_TYPE_STRING ? STRSXP : REALSXP, count));
    for (R_xlen_t i = 0; i < count; i++) {
        if (type == GGUF_TYPE_STRING) {
            const char *text = is_array ? gguf_get_arr_str(gguf, key, i) : gguf_get_val_str(gguf, key);
            SET_STRING_ELT(values, i, Rf_mkCharCE(text, CE_UTF8));
        } else {
            REAL(values)
            [i] = number_at(type, is_array ? gguf_get_arr_data(gguf, key) : gguf_get_val_data(gguf, key), i);
        }
    }
    values = Rf_coerceVector(values, r_type_of(type));
    UNPROTECT(1);
    return values;
}

static SEXP names_of(const struct gguf_context *gguf, int64_t count,
                     const char *(*name_at)(const struct gguf_context *, int64_t)) {
    SEXP names = PROTECT(Rf_allocVector(STRSXP, count));
    for (int64_t i = 0; i < count; i++) {
        SET_STRING_ELT(names, i, Rf_mkCharCE(name_at(gguf, i), CE_UTF8));
    }
    UNPROTECT(1);
    return names;
}

static SEXP metadata(const struct gguf_context *gguf) {
    SEXP values = PROTECT(Rf_allocVector(VECSXP, gguf_get_n_kv(gguf)));
    for (R_xlen_t key = 0; key < XLENGTH(values); key++) {
        SET_VECTOR_ELT(values, key, metadata_value(gguf, key));
    }
    Rf_setAttrib(values, R_NamesSymbol, names_of(gguf, XLENGTH(values), gguf_get_key));
    UNPROTECT(1);
    return values;
}

static const struct ggml_tensor *named_tensor(const struct file *file, const char *name) {
    const struct ggml_tensor *tensor = ggml_get_tensor(file->tensors, name);
    if (!tensor || gguf_find_tensor(file->gguf, name) < 0) {
        Rf_error("tensor '%s' not found in the file", name);
    }
    return tensor;
}

static SEXP tensor_info(const struct ggml_tensor *tensor) {
    SEXP info = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"name", "shape", "type", "size_bytes", ""}));
    SEXP shape = PROTECT(Rf_allocVector(REALSXP, ggml_n_dims(tensor)));
    for (int axis = 0; axis < LENGTH(shape); axis++) {
        REAL(shape)[axis] = (double)tensor->ne[axis];
    }
    SET_VECTOR_ELT(info, 0, text_result(tensor->name));
    SET_VECTOR_ELT(info, 1, Rf_coerceVector(shape, INTSXP));
    SET_VECTOR_ELT(info, 2, text_result(ggml_type_name(tensor->type)));
    SET_VECTOR_ELT(info, 3, NUMBER(ggml_nbytes(tensor)));
    UNPROTECT(2);
    return info;
}

static SEXP tensor_data(const struct ggml_tensor *tensor) {
    return read_elements(tensor, 0, ggml_nelements(tensor));
}

#define OPENED ((const struct file *)handle_argument(frame, "x", &file_kind))

// clang-format off
#define GGUF_BINDINGS(X) \
    X(gguf_load, load(TEXT(path), FLAG(meta_only))) \
    X(gguf_free, free_handle(frame, "x", &file_kind)) \
    X(gguf_version, Rf_ScalarInteger((int)gguf_get_version(OPENED->gguf))) \
    X(gguf_n_kv, Rf_ScalarInteger((int)gguf_get_n_kv(OPENED->gguf))) \
    X(gguf_metadata, metadata(OPENED->gguf)) \
    X(gguf_tensor_names, names_of(OPENED->gguf, gguf_get_n_tensors(OPENED->gguf), gguf_get_tensor_name)) \
    X(gguf_tensor_info, tensor_info(named_tensor(OPENED, TEXT(name)))) \
    X(gguf_tensor_data, tensor_data(named_tensor(OPENED, TEXT(name))))
// clang-format on

DEFINE_BINDINGS(gguf_bindings, GGUF_BINDINGS, DEFINE_BINDING);
