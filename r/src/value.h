// Values: arrays on a device that never change, and are computed only when something needs them.
//
// An op gives a value that holds its formula. A run puts the formulas that it needs into one graph, and stores the
// values that were asked for; the others stay formulas, so that the library may fuse them and reuse their memory.
#pragma once

#include "recipe.h"
#include "session.h"
#include "storage.h"

struct formula {
    const struct recipe *recipe; // NULL once the value is stored
    struct value *inputs[MAX_INPUTS];
    struct options options;
};

struct value {
    int references;
    enum ggml_type type;
    int64_t ne[GGML_MAX_DIMS];
    enum place place; // where it is computed
    struct storage *copies[N_PLACES];
    bool filled[N_PLACES];

    struct formula formula;
    // Along the longest chain of formulas that ends here: their number, and the bytes that they stand for.
    int depth;
    double bulk;

    uint64_t run; // the latest that it took part in, and its tensor there
    struct ggml_tensor *tensor;
    uint64_t stored_in; // the latest run that set out to fill it
    struct value *next_stored, *next_wanted;
    bool wanted;
};

struct value *retained(struct value *value);
// Accepts NULL.
void release_value(struct value *value);
void release_formula(struct formula *formula);

// These complete a value that is all zeros but for its references and place. The first returns as write_elements.
bool fill_from_vector(struct value *value, SEXP numbers, enum ggml_type type);
void fill_from_formula(struct value *value, const struct formula *formula);
// Computes a value now if the formulas behind it have grown too many, or hold on to too much.
void limit_laziness(struct value *value, bool on_tape);
// Has the value computed along with whatever its device computes next.
void want_soon(struct value *value);
SEXP read_value(struct value *value);

// Runs, one at a time. An R error may abandon one at any point.

struct run {
    struct ggml_context *ctx;
    struct ggml_cgraph *graph;
    enum place place;
    bool with_gradients;
    uint64_t serial;
    struct value *stored; // a list of those that it will fill
};

struct run start_run(enum place place, bool with_gradients);
// The value's tensor in this run, with those of the formulas behind it.
struct ggml_tensor *emit(struct run *run, struct value *value);
// A tensor of its own over the value's storage. The value must be stored already.
struct ggml_tensor *emit_stored(struct run *run, struct value *value);
struct ggml_tensor *apply_formula(struct ggml_context *ctx, const struct formula *formula,
                                  struct ggml_tensor *const inputs[MAX_INPUTS]);
// Has the run fill the value from a tensor.
void store(struct run *run, struct value *value, struct ggml_tensor *tensor);
void finish_run(struct run *run, bool interruptible);
void compute_value(struct value *value);
void fill_shape(struct value *value, const struct ggml_tensor *tensor);

static inline bool is_stored(const struct value *value) {
    return value->filled[ON_CPU] || value->filled[ON_GPU];
}
