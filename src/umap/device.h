// The four kernels that a device provides. All that drives them is written once. Pointers are the device's addresses,
// and a kernel may only be queued on return.
#pragma once

#include "umap/points.h"

// Keeps a short loop rolled, so that the compiler makes vector operations of it.
#define LT_AS_VECTOR _Pragma("GCC unroll 1")

// out[i * stride + j] = factor * |a[i] - b[j]|^2, or factor * |a[i] - b[j]| with `root`.
struct lt_distance_args {
    const float *a, *b;
    float *out;
    int64_t a_rows, b_rows, columns, stride;
    float factor;
    bool root;
};

// A neighbour: the bits of its squared distance above its index, so that keys order by distance and then by index.
typedef int64_t lt_key;
#define LT_NO_KEY INT64_C(0x7f8000007fffffff)

static inline lt_key lt_make_key(float distance, int32_t index) {
    return (int64_t)lt_float_bits(distance) << 32 | index;
}

static inline int32_t lt_key_index(lt_key key) {
    return (int32_t)(key & INT32_MAX);
}

static inline float lt_key_distance(lt_key key) {
    return lt_bits_float((int32_t)(key >> 32));
}

// The queries ids[first] to ids[first + count - 1] against the rows order[begin] to order[end - 1].
struct lt_scan_task {
    int32_t first, count, begin, end;
};

#define LT_GROWTH 4 // of the rows met, from one scan without tasks to the next

// Merges what each task finds into `best`, which holds k sorted keys for each query. No query is in two tasks.
struct lt_scan_args {
    const float *base, *queries;
    int64_t base_rows, query_rows, columns;
    const int32_t *order;
    lt_key *best;
    int32_t k;
    bool first; // `best` is not initialised yet, and every query is in a task
    // Without these, all queries meet the rows from `begin` to `end`, which were shuffled and follow those before.
    const struct lt_scan_task *tasks;
    const int32_t *ids;
    int64_t n_tasks;
    int32_t begin, end;     // with tasks, 0 and the most rows that one has
    const float *host_base; // shows a device that rounds the values where they lie
    void *state;            // the device's, in the job's memory; NULL at first
};

// previous = scale * (matrix * current) + shift * current - carry * previous, on blocks of vectors with `width` floats
// for each vertex. `previous` is not read when carry is 0.
#define LT_BLOCK_UNIT 8 // divides the width
#define LT_EDGE_UNIT 4  // divides the length of each row
struct lt_filter_args {
    const int32_t *offsets, *columns; // compressed rows
    const float *values;
    const float *current;
    float *previous;
    int32_t rows, width;
    float scale, shift, carry;
};

// One epoch of the layout over a schedule (umap/schedule.h). Positions are stored a component at a time.
struct lt_epoch_args {
    const int32_t *first_slots;
    const uint32_t *rates;
    const uint32_t *edges;
    const float *current;
    float *next;
    const float *others; // `current`, or a fixed embedding; wraps around for LT_GROUP entries past n_others
    int32_t n_vertices, n_others, stride, others_stride, n_components, n_negatives;
    uint32_t target_bits, epoch, seed;
    float a, b, repulsion, learning_rate, damping;
    int64_t n_slots;
};

struct lt_umap_device {
    int32_t task_queries;  // the most in a scan task
    int64_t launch_work;   // pairs times columns between two reports of progress
    int64_t exact_rows;    // up to which exact search is the faster
    double max_cell_share; // of the cells that an approximate search may visit and still be the faster
    bool (*distances)(struct lt_job *job, const struct lt_distance_args *args);
    bool (*scan)(struct lt_job *job, struct lt_scan_args *args);
    bool (*filter)(struct lt_job *job, const struct lt_filter_args *args);
    bool (*epoch)(struct lt_job *job, const struct lt_epoch_args *args);
};

extern const struct lt_umap_device lt_umap_cpu;
const struct lt_umap_device *lt_umap_vulkan(ggml_backend_t backend);
