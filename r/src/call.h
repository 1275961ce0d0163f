// Calls from R: their arguments, results and failures.
//
// Most R functions pass their frame, and C takes each argument from it by name, so that a message can name it.
#pragma once

#define R_NO_REMAP
#include <R.h>
#include <Rinternals.h>

#include "ggml-cpu.h"
#include "ggml-vulkan.h"
#include "lathe.h"

struct binding {
    const char *name;
    SEXP (*call)(SEXP frame);
};

// A table is a macro that applies X to each name and the expression, in terms of `frame`, that gives its result.
#define DEFINE_BINDING(name, result)      \
    static SEXP call_##name(SEXP frame) { \
        (void)frame;                      \
        return result;                    \
    }
#define LIST_BINDING(name, ...) {#name, call_##name},
#define DEFINE_BINDINGS(table, TABLE, DEFINE) TABLE(DEFINE) const struct binding table[] = {TABLE(LIST_BINDING){0}}

extern const struct binding op_bindings[], tensor_bindings[], backend_bindings[], allocator_bindings[], gguf_bindings[],
    umap_bindings[];

// A variable of an environment, or NULL.
SEXP field(SEXP environment, const char *name);
void set_field(SEXP environment, const char *name, SEXP value);

// Arguments. Each of these raises an R error for a value that does not fit.

SEXP argument(SEXP frame, const char *name);
double real_argument(SEXP frame, const char *name);
int64_t whole_argument(SEXP frame, const char *name, double least, double most);
bool flag_argument(SEXP frame, const char *name);
const char *text_argument(SEXP frame, const char *name);
enum ggml_type type_argument(SEXP frame, const char *name);
// Fills in exactly `count` whole numbers.
int *ints_argument(SEXP frame, const char *name, int *values, int count);

#define ARGUMENT(name) argument(frame, #name)
#define FLOAT(name) ((float)real_argument(frame, #name))
#define INT(name) ((int)whole_argument(frame, #name, -INT_MAX, INT_MAX))
#define SIZE(name) whole_argument(frame, #name, 0, 0x1p53)
#define FLAG(name) flag_argument(frame, #name)
#define TEXT(name) text_argument(frame, #name)
#define TYPE(name) type_argument(frame, #name)

// Results

#define NOTHING(action) ((action), R_NilValue)
#define NUMBER(value) Rf_ScalarReal((double)(value))
// NULL for a NULL pointer.
SEXP text_result(const char *text);

// Failures and interrupts

// Raises the interrupt that stopped the library, or else its latest failure, if there is one.
void raise_failure(void);
// As raise_failure, but never returns after a status other than success.
void require_success(enum ggml_status status);
// An abort callback. An interrupt or a time limit is held until raise_failure, so that the library can clean up.
bool interrupted(void *unused);
void start_calls(void);
