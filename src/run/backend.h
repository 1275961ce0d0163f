// What a family of devices must provide. Everything else of ggml-backend.h is written once, on top of this.
#pragma once

#include "core/buffer.h"
#include "plan/plan.h"

// Each reports its own failure.
struct lt_device_methods {
    void (*memory)(ggml_backend_dev_t device, size_t *available, size_t *total);
    // Judges by kind, types, shapes and strides alone: the addresses may be made up.
    bool (*supports_step)(ggml_backend_dev_t device, const struct lt_step *step);
    // Sets and frees backend->state.
    bool (*open)(ggml_backend_t backend);
    void (*close)(ggml_backend_t backend);
    // Queues the steps in order. A long graph comes in several calls, and the array is reused after each.
    enum ggml_status (*run)(ggml_backend_t backend, const struct lt_step *steps, size_t n_steps);
    size_t steps_per_run; // about the most to hand to `run` at once; 0 for a default that suits a GPU
    unsigned abilities;   // lt_ability flags
    // The rest are NULL where `run` is complete on return. Transfers are queued in order with the steps.
    enum ggml_status (*wait)(ggml_backend_t backend);
    bool (*write_async)(ggml_backend_t backend, ggml_backend_buffer_t buffer, char *address, const void *data,
                        size_t size);
    bool (*read_async)(ggml_backend_t backend, ggml_backend_buffer_t buffer, const char *address, void *data,
                       size_t size);
};

// Lives as long as the process.
struct ggml_backend_device {
    const char *name;
    const char *description;
    const char *pci_address; // or NULL
    enum ggml_backend_dev_type type;
    ggml_backend_reg_t family;
    ggml_backend_buffer_type_t buffer_type;
    ggml_backend_buffer_type_t pinned_buffer_type; // or NULL
    const struct lt_device_methods *methods;
    void *state;
};

struct ggml_backend_reg {
    const char *name;
    // Finds the devices on first use, so that a CPU program never loads a driver.
    size_t (*device_count)(void);
    ggml_backend_dev_t (*device)(size_t index);
    void *(*find_function)(const char *name); // or NULL
};

struct ggml_backend {
    ggml_backend_dev_t device;
    struct lt_plan plan;
    void *state;
};

// Reports a graph that is incomplete or has a failed leaf.
bool lt_graph_sound(const struct ggml_cgraph *graph);
// Queues a run of a graph's nodes. Checks them all before it starts any, and leaves the results alone on failure.
enum ggml_status lt_compute_nodes(ggml_backend_t backend, struct ggml_tensor *const *nodes, int n_nodes);
enum ggml_status lt_backend_wait(ggml_backend_t backend);
// Fills the float results of a graph that failed with NaN. Leaves what its nodes only view or update, such as weights.
void lt_poison_results(const struct ggml_cgraph *graph);
