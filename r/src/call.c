#include "call.h"

#include <math.h>
#include <setjmp.h>
#include <string.h>

#define POLL_INTERVAL_MS 20

SEXP argument(SEXP frame, const char *name) {
    return Rf_eval(Rf_install(name), frame);
}

SEXP field(SEXP environment, const char *name) {
    return R_existsVarInFrame(environment, Rf_install(name)) ? argument(environment, name) : R_NilValue;
}

void set_field(SEXP environment, const char *name, SEXP value) {
    PROTECT(value);
    Rf_defineVar(Rf_install(name), value, environment);
    UNPROTECT(1);
}

static bool is_number(SEXP value) {
    return (TYPEOF(value) == REALSXP || TYPEOF(value) == INTSXP) && !Rf_isFactor(value);
}

double real_argument(SEXP frame, const char *name) {
    SEXP value = argument(frame, name);
    if (!is_number(value) || XLENGTH(value) != 1 || isnan(Rf_asReal(value))) {
        Rf_error("`%s` must be a single number", name);
    }
    return Rf_asReal(value);
}

static int64_t whole(double value, const char *name, double least, double most) {
    if (!(value >= least && value <= most) || value != floor(value)) {
        Rf_error("`%s` must be a whole number from %.0f to %.0f, not %g", name, least, most, value);
    }
    return (int64_t)value;
}

int64_t whole_argument(SEXP frame, const char *name, double least, double most) {
    return whole(real_argument(frame, name), name, least, most);
}

int *ints_argument(SEXP frame, const char *name, int *values, int count) {
    SEXP given = argument(frame, name);
    if (!is_number(given) || XLENGTH(given) != count) {
        Rf_error("`%s` must be %d numbers", name, count);
    }
    for (int i = 0; i < count; i++) {
        values[i] = (int)whole(Rf_isReal(given) ? REAL(given)[i] : INTEGER(given)[i], name, -INT_MAX, INT_MAX);
    }
    return values;
}

bool flag_argument(SEXP frame, const char *name) {
    SEXP value = argument(frame, name);
    if (!(Rf_isLogical(value) || is_number(value)) || XLENGTH(value) != 1 || Rf_asLogical(value) == NA_LOGICAL) {
        Rf_error("`%s` must be TRUE or FALSE", name);
    }
    return Rf_asLogical(value);
}

const char *text_argument(SEXP frame, const char *name) {
    SEXP value = argument(frame, name);
    if (!Rf_isString(value) || XLENGTH(value) != 1 || STRING_ELT(value, 0) == NA_STRING) {
        Rf_error("`%s` must be one string", name);
    }
    return Rf_translateCharUTF8(STRING_ELT(value, 0));
}

enum ggml_type type_argument(SEXP frame, const char *name) {
    const enum ggml_type type = whole_argument(frame, name, 0, GGML_TYPE_COUNT - 1);
    if (ggml_get_type_traits(type)->blck_size == 0) {
        Rf_error("`%s` must be a GGML_TYPE_ constant, not %d", name, (int)type);
    }
    return type;
}

SEXP text_result(const char *text) {
    return text ? Rf_ScalarString(Rf_mkCharCE(text, CE_UTF8)) : R_NilValue;
}

static SEXP held_jump;
static bool jump_is_held;

static SEXP check_interrupt(void *unused) {
    (void)unused;
    R_CheckUserInterrupt();
    return R_NilValue;
}

static void catch_jump(void *target, Rboolean jumping) {
    if (jumping) {
        longjmp(*(jmp_buf *)target, 1);
    }
}

bool interrupted(void *unused) {
    (void)unused;
    static int64_t next_poll;
    if (!jump_is_held && ggml_time_ms() >= next_poll) {
        next_poll = ggml_time_ms() + POLL_INTERVAL_MS;
        jmp_buf target;
        if (setjmp(target) == 0) {
            R_UnwindProtect(check_interrupt, NULL, catch_jump, &target, held_jump);
        } else {
            jump_is_held = true;
        }
    }
    return jump_is_held;
}

void raise_failure(void) {
    char message[1024];
    const bool failed = lathe_last_error()[0] != '\0';
    if (failed) {
        (void)snprintf(message, sizeof message, "%s", lathe_last_error());
        lathe_clear_error();
    }
    if (jump_is_held) {
        jump_is_held = false;
        R_ContinueUnwind(held_jump);
    }
    if (failed) {
        Rf_error("%s", message);
    }
}

void require_success(enum ggml_status status) {
    if (status == GGML_STATUS_SUCCESS) {
        lathe_clear_error(); // a failure that the library got round
    }
    raise_failure();
    if (status != GGML_STATUS_SUCCESS) {
        Rf_error("the computation ended early: %s", ggml_status_to_string(status));
    }
}

// Errors are left to raise_failure.
static void log_to_console(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_WARN) {
        REprintf("%s", text);
    } else if (level == GGML_LOG_LEVEL_INFO || level == GGML_LOG_LEVEL_CONT) {
        Rprintf("%s", text);
    }
}

void start_calls(void) {
    held_jump = R_MakeUnwindCont();
    R_PreserveObject(held_jump);
    ggml_log_set(log_to_console, NULL);
}
