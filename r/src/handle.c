#include "handle.h"

static SEXP tagged(const struct handle_kind *kind, void *object, SEXP kept) {
    PROTECT(kept);
    SEXP handle = R_MakeExternalPtr(object, Rf_install(kind->name), kept);
    UNPROTECT(1);
    return handle;
}

SEXP new_handle(const struct handle_kind *kind, SEXP kept) {
    SEXP handle = PROTECT(tagged(kind, NULL, kept));
    if (kind->release) {
        R_RegisterCFinalizer(handle, kind->release);
    }
    UNPROTECT(1);
    return handle;
}

SEXP filled(SEXP handle, void *object) {
    R_SetExternalPtrAddr(handle, object);
    require_success(object ? GGML_STATUS_SUCCESS : GGML_STATUS_FAILED);
    return handle;
}

SEXP lasting_handle(const struct handle_kind *kind, void *object) {
    return object ? tagged(kind, object, R_NilValue) : R_NilValue;
}

static void require_kind(SEXP value, const struct handle_kind *kind, const char *name) {
    if (TYPEOF(value) != EXTPTRSXP) {
        Rf_error("`%s` must be a %s, not an R %s", name, kind->name,
                 Rf_isMatrix(value) ? "matrix" : Rf_type2char(TYPEOF(value)));
    }
    SEXP tag = R_ExternalPtrTag(value);
    if (tag != Rf_install(kind->name)) {
        Rf_error("`%s` must be a %s, not a %s", name, kind->name,
                 Rf_isSymbol(tag) ? CHAR(PRINTNAME(tag)) : "pointer from another package");
    }
}

void *handle_object(SEXP value, const struct handle_kind *kind, const char *name) {
    require_kind(value, kind, name);
    if (!R_ExternalPtrAddr(value)) {
        Rf_error("`%s` is a %s that was freed, or restored from disk", name, kind->name);
    }
    return R_ExternalPtrAddr(value);
}

void *handle_argument(SEXP frame, const char *name, const struct handle_kind *kind) {
    return handle_object(argument(frame, name), kind, name);
}

SEXP free_handle(SEXP frame, const char *name, const struct handle_kind *kind) {
    SEXP handle = argument(frame, name);
    require_kind(handle, kind, name);
    kind->release(handle);
    return R_NilValue;
}
