#include "tape.h"

#include <string.h>

struct entry {
    struct value *value;
    struct formula formula; // its own, as a value drops the formula when it is stored; empty for a leaf
    int sources[MAX_INPUTS];
    int rank;
    bool reaches_loss, wanted;
    struct ggml_tensor *tensor;
};

static struct entry *entries;
static int n_entries, capacity;
static SEXP tensors; // of each entry. A tensor names its entry in `.entry`, which holds only if this list agrees.

void clear_tape(void) {
    for (; n_entries > 0; n_entries--) {
        release_formula(&entries[n_entries - 1].formula);
        release_value(entries[n_entries - 1].value);
        SET_VECTOR_ELT(tensors, n_entries - 1, R_NilValue);
    }
}

static void grow(void) {
    const int larger = capacity ? 2 * capacity : 64;
    entries = R_Realloc(entries, larger, struct entry);
    SEXP list = PROTECT(tensors ? Rf_lengthgets(tensors, larger) : Rf_allocVector(VECSXP, larger));
    R_PreserveObject(list);
    if (tensors) {
        R_ReleaseObject(tensors);
    }
    UNPROTECT(1);
    tensors = list;
    capacity = larger;
}

static struct entry *add_entry(SEXP tensor, SEXP data) {
    if (n_entries == capacity) {
        grow();
    }
    set_field(tensor, ".entry", Rf_ScalarInteger(n_entries));
    SET_VECTOR_ELT(tensors, n_entries, tensor);
    entries[n_entries] = (struct entry){.value = retained(value_of(data)), .rank = rank_of(data)};
    return &entries[n_entries++];
}

int find_entry(SEXP tensor, SEXP data) {
    SEXP claimed = field(tensor, ".entry");
    const int index = TYPEOF(claimed) == INTSXP ? Rf_asInteger(claimed) : UNTRACKED;
    const bool holds = index >= 0 && index < n_entries && VECTOR_ELT(tensors, index) == tensor &&
                       entries[index].value == value_of(data);
    return holds ? index : UNTRACKED;
}

int tape_entry(SEXP tensor, SEXP data) {
    const int index = find_entry(tensor, data);
    if (index != UNTRACKED) {
        return index;
    }
    compute_value(value_of(data));
    add_entry(tensor, data);
    return n_entries - 1;
}

void record_op(SEXP tensor, SEXP data, const struct formula *formula, const int sources[MAX_INPUTS]) {
    struct entry *entry = add_entry(tensor, data);
    entry->formula = *formula;
    memcpy(entry->sources, sources, sizeof entry->sources);
    for (int i = 0; i < MAX_INPUTS; i++) {
        retained(formula->inputs[i]);
    }
}

// Returns how many of them get a gradient: the leaves, and the results that R holds besides the tape.
static int mark_ancestors(int loss) {
    for (int i = 0; i < n_entries; i++) {
        entries[i].reaches_loss = i == loss;
    }
    int n_wanted = 0;
    for (int index = loss; index >= 0; index--) {
        struct entry *entry = &entries[index];
        const bool held = index != loss && MAYBE_SHARED(VECTOR_ELT(tensors, index));
        entry->wanted = entry->reaches_loss && (!entry->formula.recipe || held);
        n_wanted += entry->wanted;
        for (int i = 0; entry->reaches_loss && i < MAX_INPUTS && entry->formula.inputs[i]; i++) {
            if (entry->sources[i] != UNTRACKED) {
                entries[entry->sources[i]].reaches_loss = true;
            }
        }
    }
    return n_wanted;
}

static struct ggml_tensor *emit_entry(struct run *run, const struct entry *entry) {
    if (!entry->formula.recipe) {
        struct ggml_tensor *leaf = emit_stored(run, entry->value);
        ggml_set_param(leaf);
        return leaf;
    }
    struct ggml_tensor *inputs[MAX_INPUTS] = {0};
    for (int i = 0; i < MAX_INPUTS && entry->formula.inputs[i]; i++) {
        const int source = entry->sources[i];
        inputs[i] = source == UNTRACKED ? emit(run, entry->formula.inputs[i]) : entries[source].tensor;
    }
    return apply_formula(run->ctx, &entry->formula, inputs);
}

static SEXP gradient_of(struct run *run, const struct entry *entry) {
    struct ggml_tensor *gradient = ggml_graph_get_grad(run->graph, entry->tensor);
    gradient = gradient ? gradient : ggml_fill(run->ctx, entry->tensor, 0);
    SEXP lazy = PROTECT(new_lazy(run->place));
    fill_shape(value_of(lazy), gradient);
    set_dims(lazy, entry->rank);
    store(run, value_of(lazy), gradient);
    UNPROTECT(1);
    return lazy;
}

SEXP run_backward(int loss) {
    const int n_wanted = mark_ancestors(loss);
    struct run run = start_run(entries[loss].value->place, true);
    for (struct entry *entry = entries; entry <= entries + loss; entry++) {
        entry->tensor = entry->reaches_loss ? emit_entry(&run, entry) : NULL;
    }
    struct ggml_tensor *total = ggml_sum(run.ctx, entries[loss].tensor);
    ggml_set_loss(total);
    ggml_build_forward_expand(run.graph, total);
    ggml_build_backward_expand(run.ctx, run.graph, NULL);
    raise_failure();

    SEXP result = PROTECT(Rf_allocVector(VECSXP, 2));
    SEXP owners = SET_VECTOR_ELT(result, 0, Rf_allocVector(VECSXP, n_wanted));
    SEXP gradients = SET_VECTOR_ELT(result, 1, Rf_allocVector(VECSXP, n_wanted));
    for (int i = 0, found = 0; i <= loss; i++) {
        struct entry *entry = &entries[i];
        if (entry->wanted) {
            SET_VECTOR_ELT(owners, found, VECTOR_ELT(tensors, i));
            SET_VECTOR_ELT(gradients, found++, gradient_of(&run, entry));
        }
        if (entry->tensor && entry->formula.recipe) {
            // The values that are wanted soon share this forward pass.
            entry->value->tensor = entry->tensor;
            entry->value->run = run.serial;
        }
    }
    store(&run, entries[loss].value, total);
    finish_run(&run, true);
    UNPROTECT(1);
    return result;
}
