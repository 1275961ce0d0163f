#include "convert.h"

#include <math.h>
#include <string.h>

// Elements converted at a time: a multiple of every block size that stays in the first cache.
#define RUN 2048
// Elements sent to or from a device at a time.
#define TRANSFER ((int64_t)1 << 20)
// Loops of a fixed length become vector instructions even at R's default level of optimisation.
#define LANES 16

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

#define DEFINE_CAST(name, From, To)                                          \
    static void name(const From *restrict from, To *restrict to, int64_t n) { /* NOLINT(bugprone-macro-parentheses) */ \
        for (; n >= LANES; n -= LANES, from += LANES, to += LANES) {         \
            for (int i = 0; i < LANES; i++) {                                \
                to[i] = (To)from[i];                                         \
            }                                                                \
        }                                                                    \
        for (int i = 0; i < n; i++) {                                        \
            to[i] = (To)from[i];                                             \
        }                                                                    \
    }
DEFINE_CAST(narrow, double, float)
DEFINE_CAST(widen, float, double)

static bool is_integer_type(enum ggml_type type) {
    return type == GGML_TYPE_I8 || type == GGML_TYPE_I16 || type == GGML_TYPE_I32 || type == GGML_TYPE_I64;
}

static void encode_integers(enum ggml_type type, const double *from, void *to, int64_t count) {
    const double limit = ldexp(1, 8 * (int)ggml_type_size(type) - 1);
    for (int64_t i = 0; i < count; i++) {
        if (!(from[i] >= -limit && from[i] < limit) || from[i] != floor(from[i])) {
            Rf_error("a tensor of type %s cannot hold %g", ggml_type_name(type), from[i]);
        }
        if (type == GGML_TYPE_I8) {
            ((int8_t *)to)[i] = (int8_t)from[i];
        } else if (type == GGML_TYPE_I16) {
            ((int16_t *)to)[i] = (int16_t)from[i];
        } else if (type == GGML_TYPE_I32) {
            ((int32_t *)to)[i] = (int32_t)from[i];
        } else {
            ((int64_t *)to)[i] = (int64_t)from[i];
        }
    }
}

static double integer_at(enum ggml_type type, const void *data, int64_t i) {
    switch (type) {
    case GGML_TYPE_I8:
        return ((const int8_t *)data)[i];
    case GGML_TYPE_I16:
        return ((const int16_t *)data)[i];
    case GGML_TYPE_I32:
        return ((const int32_t *)data)[i];
    default:
        return (double)((const int64_t *)data)[i];
    }
}

static void encode_run(enum ggml_type type, const double *from, void *to, int64_t count) {
    if (type == GGML_TYPE_F32) {
        narrow(from, to, count);
    } else if (type == GGML_TYPE_F64) {
        memcpy(to, from, count * sizeof(double));
    } else if (is_integer_type(type)) {
        encode_integers(type, from, to, count);
    } else if (ggml_get_type_traits(type)->from_float_ref) {
        float floats[RUN];
        narrow(from, floats, count);
        ggml_get_type_traits(type)->from_float_ref(floats, to, count);
    } else {
        Rf_error("numbers cannot be converted to type %s", ggml_type_name(type));
    }
}

static void decode_run(enum ggml_type type, const void *from, double *to, int64_t count) {
    if (type == GGML_TYPE_F32) {
        widen(from, to, count);
    } else if (type == GGML_TYPE_F64) {
        memcpy(to, from, count * sizeof(double));
    } else if (is_integer_type(type)) {
        for (int64_t i = 0; i < count; i++) {
            to[i] = integer_at(type, from, i);
        }
    } else if (ggml_get_type_traits(type)->to_float) {
        float floats[RUN];
        ggml_get_type_traits(type)->to_float(from, floats, count);
        widen(floats, to, count);
    } else {
        Rf_error("type %s cannot be converted to numbers", ggml_type_name(type));
    }
}

static void encode(enum ggml_type type, SEXP values, int64_t first, int64_t count, char *to) {
    const double *reals = Rf_isReal(values) ? REAL_RO(values) + first : NULL;
    const int *integers = reals ? NULL : INTEGER_RO(values) + first;
    for (int64_t done = 0; done < count; done += RUN) {
        double widened[RUN];
        const int64_t length = least(RUN, count - done);
        for (int64_t i = 0; integers && i < length; i++) {
            widened[i] = integers[done + i] == NA_INTEGER ? NA_REAL : integers[done + i];
        }
        encode_run(type, reals ? reals + done : widened, to + ggml_row_size(type, done), length);
    }
}

static void decode(enum ggml_type type, const char *from, double *to, int64_t count) {
    for (int64_t done = 0; done < count; done += RUN) {
        decode_run(type, from + ggml_row_size(type, done), to + done, least(RUN, count - done));
    }
}

static bool is_in_reach(const struct ggml_tensor *tensor) {
    return ggml_is_contiguous(tensor) && ggml_backend_buffer_is_host(tensor->buffer);
}

// Moves a range of elements between packed memory and the tensor. A tensor with gaps goes a row or a block at a time.
static void transfer(const struct ggml_tensor *tensor, char *packed, int64_t first, int64_t count, bool writing) {
    const bool contiguous = ggml_is_contiguous(tensor);
    const int64_t block = ggml_blck_size(tensor->type);
    for (int64_t done = 0, length; done < count; done += length) {
        int64_t index[GGML_MAX_DIMS];
        ggml_unravel_index(tensor, first + done, &index[0], &index[1], &index[2], &index[3]);
        const int64_t in_row = ggml_is_contiguous_rows(tensor) ? tensor->ne[0] - index[0] : block;
        length = contiguous ? count : least(in_row, count - done);
        size_t offset = index[0] / block * tensor->nb[0];
        for (int axis = 1; axis < GGML_MAX_DIMS; axis++) {
            offset += index[axis] * tensor->nb[axis];
        }
        char *bytes = packed + ggml_row_size(tensor->type, done);
        if (writing) {
            ggml_backend_tensor_set((struct ggml_tensor *)tensor, bytes, offset, ggml_row_size(tensor->type, length));
        } else {
            ggml_backend_tensor_get(tensor, bytes, offset, ggml_row_size(tensor->type, length));
        }
        raise_failure();
    }
}

// Memory for one transfer of any type. It is kept, since fresh pages cost more than the conversion.
static char *staging(void) {
    static double *memory;
    if (!memory) {
        memory = R_Calloc(TRANSFER, double);
    }
    return (char *)memory;
}

static void require_range(const struct ggml_tensor *tensor, int64_t first, int64_t count) {
    const int64_t total = ggml_nelements(tensor);
    if (first > total || count > total - first) {
        Rf_error("%.0f values from element %.0f on do not fit a tensor of %.0f", (double)count, (double)first,
                 (double)total);
    }
    if ((first | count) % ggml_blck_size(tensor->type) != 0) {
        Rf_error("type %s is read and written in blocks of %d values", ggml_type_name(tensor->type),
                 (int)ggml_blck_size(tensor->type));
    }
    if (count > 0 && !tensor->data) {
        Rf_error("the tensor has no storage: it was never allocated, or its buffer was freed or reused");
    }
}

void write_elements(struct ggml_tensor *tensor, SEXP values, int64_t first) {
    const int64_t count = XLENGTH(values);
    require_range(tensor, first, count);
    if (count > 0 && Rf_isReal(values)) {
        (void)REAL_RO(values); // a lazy value may need the staging memory to produce itself
    }
    for (int64_t done = 0; done < count; done += TRANSFER) {
        const int64_t length = least(TRANSFER, count - done);
        if (is_in_reach(tensor)) {
            encode(tensor->type, values, done, length, (char *)tensor->data + ggml_row_size(tensor->type, first + done));
        } else {
            encode(tensor->type, values, done, length, staging());
            transfer(tensor, staging(), first + done, length, true);
        }
    }
}

SEXP read_elements(const struct ggml_tensor *tensor, int64_t first, int64_t count) {
    require_range(tensor, first, count);
    SEXP values = PROTECT(Rf_allocVector(REALSXP, count));
    for (int64_t done = 0; done < count; done += TRANSFER) {
        const int64_t length = least(TRANSFER, count - done);
        if (is_in_reach(tensor)) {
            decode(tensor->type, (char *)tensor->data + ggml_row_size(tensor->type, first + done), REAL(values) + done,
                   length);
        } else {
            transfer(tensor, staging(), first + done, length, false);
            decode(tensor->type, staging(), REAL(values) + done, length);
        }
    }
    if (is_integer_type(tensor->type) && tensor->type != GGML_TYPE_I64) {
        values = Rf_coerceVector(values, INTSXP);
    }
    UNPROTECT(1);
    return values;
}

int64_t element_at(const struct ggml_tensor *tensor, int64_t offset) {
    const int64_t size = (int64_t)ggml_type_size(tensor->type);
    if (offset % size != 0) {
        Rf_error("`offset` counts bytes, and must be a multiple of %d for type %s", (int)size,
                 ggml_type_name(tensor->type));
    }
    return offset / size * ggml_blck_size(tensor->type);
}

void require_numbers(SEXP value, const char *name) {
    if (!Rf_isReal(value) && !Rf_isInteger(value) && !Rf_isLogical(value)) {
        Rf_error("`%s` must be numeric, not %s", name, Rf_isFactor(value) ? "a factor" : Rf_type2char(TYPEOF(value)));
    }
}

void refuse_missing(SEXP values, const char *name) {
    const R_xlen_t count = XLENGTH(values);
    R_xlen_t i = 0;
    if (Rf_isReal(values)) {
        for (const double *reals = REAL_RO(values); i < count && !isnan(reals[i]);) {
            i++;
        }
    } else {
        for (const int *integers = INTEGER_RO(values); i < count && integers[i] != NA_INTEGER;) {
            i++;
        }
    }
    if (i < count) {
        const R_xlen_t rows = Rf_nrows(values);
        const R_xlen_t column = i / rows;
        Rf_error("`%s` has a missing value (NA or NaN) in row %.0f, column %.0f", name, (double)(i % rows + 1),
                 (double)(column + 1));
    }
}
