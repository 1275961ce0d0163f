#include "numbers.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

#include "base/os.h"
#include "session.h"

// Elements converted at a time: a multiple of every block size that stays in the first cache.
#define RUN 2048
// Fewer elements than this take less time than waking a thread.
#define TASK ((int64_t)1 << 15)
// Loops of a fixed length become vector instructions even at R's default level of optimisation.
#define LANES 16
#define HUGE_PAGE ((uintptr_t)2 << 20)
#define SMALL_PAGE 4096
// Past this many elements, fresh pages are many either way, and all threads should share their faults.
#define MOST_TOUCHED ((int64_t)1 << 23)
#define EXPONENT 0x7f800000

struct conversion {
    enum ggml_type type;
    double *reals;
    const int *integers; // or NULL for the reals
    char *packed;
    int64_t count;
    atomic_bool unfit; // not finite, or not in the range of an integer type
};

bool is_integer_type(enum ggml_type type) {
    return type == GGML_TYPE_I8 || type == GGML_TYPE_I16 || type == GGML_TYPE_I32 || type == GGML_TYPE_I64;
}

// Returns whether all are finite.
static bool narrow(const double *restrict from, float *restrict to, int64_t count) {
    // Adding to an exponent of all ones carries into the sign.
    uint32_t carries[LANES] = {0};
    for (; count >= LANES; count -= LANES, from += LANES, to += LANES) {
        for (int i = 0; i < LANES; i++) {
            to[i] = (float)from[i];
            carries[i] |= (uint32_t)(lt_float_bits(to[i]) & EXPONENT) + (1U << 23);
        }
    }
    bool finite = true;
    for (int i = 0; i < LANES; i++) {
        finite &= !(carries[i] >> 31);
    }
    for (int i = 0; i < count; i++) {
        to[i] = (float)from[i];
        finite &= isfinite(to[i]) != 0;
    }
    return finite;
}

static void widen(const float *restrict from, double *restrict to, int64_t count) {
    for (; count >= LANES; count -= LANES, from += LANES, to += LANES) {
        for (int i = 0; i < LANES; i++) {
            to[i] = from[i];
        }
    }
    for (int i = 0; i < count; i++) {
        to[i] = from[i];
    }
}

// Returns whether the type holds them all.
static bool encode_integers(enum ggml_type type, const double *from, void *to, int64_t count) {
    const double limit = ldexp(1, 8 * (int)ggml_type_size(type) - 1);
    for (int64_t i = 0; i < count; i++) {
        if (!(from[i] >= -limit && from[i] < limit) || from[i] != (double)(int64_t)from[i]) {
            return false;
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
    return true;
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

static bool encode_run(enum ggml_type type, const double *from, void *to, int64_t count) {
    if (type == GGML_TYPE_F32) {
        return narrow(from, to, count);
    }
    if (type == GGML_TYPE_F64) {
        memcpy(to, from, count * sizeof(double));
        return true;
    }
    if (is_integer_type(type)) {
        return encode_integers(type, from, to, count);
    }
    float floats[RUN];
    const bool finite = narrow(from, floats, count);
    ggml_get_type_traits(type)->from_float_ref(floats, to, count);
    return finite;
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
    } else {
        float floats[RUN];
        ggml_get_type_traits(type)->to_float(from, floats, count);
        widen(floats, to, count);
    }
}

static void encode_task(void *data, int64_t task, int worker) {
    (void)worker;
    struct conversion *job = data;
    for (int64_t at = task * TASK; at < lt_min(job->count, (task + 1) * TASK); at += RUN) {
        double widened[RUN];
        const int64_t length = lt_min(RUN, job->count - at);
        for (int64_t i = 0; job->integers && i < length; i++) {
            widened[i] = job->integers[at + i] == NA_INTEGER ? NA_REAL : job->integers[at + i];
        }
        if (!encode_run(job->type, job->integers ? widened : job->reals + at,
                        job->packed + ggml_row_size(job->type, at), length)) {
            job->unfit = true;
        }
    }
}

static void decode_task(void *data, int64_t task, int worker) {
    (void)worker;
    const struct conversion *job = data;
    for (int64_t at = task * TASK; at < lt_min(job->count, (task + 1) * TASK); at += RUN) {
        decode_run(job->type, job->packed + ggml_row_size(job->type, at), job->reals + at,
                   lt_min(RUN, job->count - at));
    }
}

static void convert(struct conversion *job, lt_task_fn task, bool has_converter) {
    if (!has_converter && job->type != GGML_TYPE_F32 && job->type != GGML_TYPE_F64 && !is_integer_type(job->type)) {
        Rf_error("type %s cannot be converted", ggml_type_name(job->type));
    }
    run_tasks(lt_div_up(job->count, TASK), task, job);
}

bool encode(enum ggml_type type, SEXP values, int64_t first, int64_t count, void *packed) {
    struct conversion job = {.type = type, .packed = packed, .count = count};
    if (Rf_isReal(values)) {
        job.reals = (double *)REAL_RO(values) + first;
    } else {
        job.integers = INTEGER_RO(values) + first;
    }
    convert(&job, encode_task, ggml_get_type_traits(type)->from_float_ref);
    if (job.unfit && is_integer_type(type)) {
        Rf_error("a tensor of type %s holds only whole numbers of %d bits, and no NA", ggml_type_name(type),
                 8 * (int)ggml_type_size(type));
    }
    if (job.unfit && ggml_is_quantized(type)) {
        Rf_error("a tensor of type %s holds only finite numbers", ggml_type_name(type));
    }
    return !job.unfit;
}

void decode(enum ggml_type type, const void *packed, double *numbers, int64_t count) {
    struct conversion job = {.type = type, .reals = numbers, .packed = (char *)packed, .count = count};
    convert(&job, decode_task, ggml_get_type_traits(type)->to_float);
}

SEXP new_reals(int64_t count) {
    SEXP vector = Rf_allocVector(REALSXP, count);
    // Faults on small fresh pages would cost several times as much as filling them.
    const uintptr_t first = GGML_PAD((uintptr_t)REAL(vector), HUGE_PAGE);
    const uintptr_t end = (uintptr_t)(REAL(vector) + count) & ~(HUGE_PAGE - 1);
    if (end > first) {
        lt_os_prefer_huge_pages((void *)first, end - first);
    }
    // The thread that freed the last result gets its pages back. A worker's may be cold, or not yet backed by the host.
    volatile double *values = REAL(vector);
    for (int64_t i = 0; i < lt_min(count, MOST_TOUCHED); i += SMALL_PAGE / sizeof *values) {
        values[i] = 0;
    }
    return vector;
}

void require_numbers(SEXP value, const char *name) {
    if (Rf_inherits(value, "integer64")) { // whose bits lie in doubles
        Rf_error("`%s` is of class integer64: convert it with as.numeric()", name);
    }
    if (!Rf_isReal(value) && !Rf_isInteger(value) && !Rf_isLogical(value)) {
        Rf_error("`%s` must be numeric, not %s", name, Rf_isFactor(value) ? "a factor" : Rf_type2char(TYPEOF(value)));
    }
}

static const char *fault_of(double value, enum finiteness allowed) {
    if (isnan(value)) {
        return allowed & ALLOW_MISSING ? NULL : "a missing value (NA or NaN)";
    }
    if (isinf(value)) {
        return allowed & ALLOW_INFINITE ? NULL : "an infinite value";
    }
    return isinf((float)value) ? "a value too large for single precision" : NULL;
}

void refuse_unfit(SEXP values, const char *name, enum finiteness allowed) {
    const double *reals = REAL_RO(PROTECT(Rf_coerceVector(values, REALSXP)));
    const R_xlen_t count = XLENGTH(values);
    for (R_xlen_t i = 0; i < count; i++) {
        const char *fault = fabs(reals[i]) <= FLT_MAX ? NULL : fault_of(reals[i], allowed);
        if (!fault) {
            continue;
        }
        SEXP dims = Rf_getAttrib(values, R_DimSymbol);
        char place[128];
        R_xlen_t rest = i;
        int length = Rf_isNull(dims) ? snprintf(place, sizeof place, "element %.0f", (double)i + 1) : 0;
        for (int axis = 0; axis < Rf_length(dims); rest /= INTEGER(dims)[axis++]) {
            const char *label = (const char *[]){"row", ", column", ", slice", ", item"}[lt_min(axis, 3)];
            length +=
                snprintf(place + length, sizeof place - length, "%s %d", label, (int)(rest % INTEGER(dims)[axis]) + 1);
        }
        Rf_error("`%s` has %s in %s", name, fault, place);
    }
    UNPROTECT(1);
}
