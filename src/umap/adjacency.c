#include "umap/adjacency.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "umap/kernels/graph.h"

#define ROWS_PER_TASK 1024
#define EDGES_PER_THREAD 32768
// An entry is a key with its column above its weight, whose sign bit marks an edge that arrives at the row.
#define ARRIVING (INT64_C(1) << 31)

struct building {
    const struct lathe_graph *edges;
    float mix;
    int32_t *starts; // of the rows of `entries`
    lt_key *entries;
    struct lt_adjacency *graph; // whose offsets count entries until the rows are merged
};

// Each thread reads all the edges and keeps those of its own rows, which is cheaper than atomic counters.
static void count_entries(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct building *building = work;
    const struct lathe_graph edges = *building->edges;
    int32_t *counts = building->graph->offsets;
    int32_t elsewhere = 0;
    memset(counts + begin, 0, (size_t)(end - begin) * sizeof *counts);
    for (int64_t e = 0; e < edges.n_edges; e++) {
        if (edges.from[e] >= begin && edges.from[e] < end) {
            counts[edges.from[e]]++;
        }
        (*((uint64_t)(edges.to[e] - begin) < (uint64_t)(end - begin) ? &counts[edges.to[e]] : &elsewhere))++;
    }
}

static void place_entries(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct building *building = work;
    const struct lathe_graph edges = *building->edges;
    int32_t *next = building->graph->offsets;
    memcpy(next + begin, building->starts + begin, (size_t)(end - begin) * sizeof *next);
    for (int64_t e = 0; e < edges.n_edges; e++) {
        const int64_t from = edges.from[e];
        const int64_t to = edges.to[e];
        const int64_t weight = lt_float_bits(edges.weights[e]) & INT32_MAX;
        if (from >= begin && from < end) {
            building->entries[next[from]++] = to << 32 | weight;
        }
        if ((uint64_t)(to - begin) < (uint64_t)(end - begin)) {
            building->entries[next[to]++] = from << 32 | ARRIVING | weight;
        }
    }
}

static float combine(float leaving, float arriving, float mix) {
    if (mix < 0) {
        return leaving > arriving ? leaving : arriving;
    }
    const float both = leaving * arriving;
    return mix * (leaving + arriving - both) + (1 - mix) * both;
}

static void merge_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct building *building = work;
    for (int64_t row = begin; row < end; row++) {
        lt_key *entries = building->entries + building->starts[row];
        const int32_t count = building->starts[row + 1] - building->starts[row];
        LT_KERNELS(lt_graph_kernels)->sort(entries, count);
        int32_t kept = 0;
        for (int32_t at = 0; at < count;) {
            const int64_t column = entries[at] >> 32;
            float directions[2] = {0, 0};
            for (; at < count && entries[at] >> 32 == column; at++) {
                directions[(entries[at] & ARRIVING) != 0] = lt_bits_float((int32_t)(entries[at] & INT32_MAX));
            }
            const float weight = combine(directions[0], directions[1], building->mix);
            entries[kept] = lt_make_key(weight, (int32_t)column);
            kept += weight > 0 && column != row;
        }
        building->graph->offsets[row] = kept;
    }
}

static void unpack_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct building *building = work;
    const struct lt_adjacency *graph = building->graph;
    for (int64_t row = begin; row < end; row++) {
        const lt_key *entry = building->entries + building->starts[row];
        for (int32_t at = graph->offsets[row]; at < graph->offsets[row + 1]; at++, entry++) {
            graph->columns[at] = lt_key_index(*entry);
            graph->weights[at] = lt_key_distance(*entry);
        }
    }
}

static void accumulate(const int32_t *counts, int64_t rows, int32_t *starts) {
    int32_t total = 0;
    for (int64_t row = 0; row < rows; row++) {
        const int32_t count = counts[row];
        starts[row] = total;
        total += count;
    }
    starts[rows] = total;
}

bool lt_symmetrise(struct lt_job *job, const struct lathe_graph *edges, float mix, struct lt_adjacency *graph) {
    const int64_t rows = edges->n_vertices;
    const int64_t n_entries = 2 * edges->n_edges;
    *graph = (struct lt_adjacency){.rows = (int32_t)rows, .offsets = lt_job_alloc(job, rows + 1, sizeof(int32_t))};
    graph->columns = lt_job_alloc(job, n_entries, sizeof *graph->columns);
    graph->weights = lt_job_alloc(job, n_entries, sizeof *graph->weights);
    const size_t mark = job->n_blocks;
    struct building building = {edges, mix, lt_job_alloc(job, rows + 1, sizeof(int32_t)), NULL, graph};
    building.entries = lt_job_alloc(job, n_entries, sizeof *building.entries);
    if (!graph->offsets || !graph->columns || !graph->weights || !building.starts || !building.entries) {
        return false;
    }
    const int64_t share = lt_div_up(rows, lt_clamp(edges->n_edges / EDGES_PER_THREAD, 1, job->cpu->n_threads));
    lt_job_for(job, rows, share, count_entries, &building);
    accumulate(graph->offsets, rows, building.starts);
    lt_job_for(job, rows, share, place_entries, &building);
    lt_job_discard(job, edges->from);
    lt_job_discard(job, edges->to);
    lt_job_discard(job, edges->weights);
    lt_job_for(job, rows, ROWS_PER_TASK, merge_rows, &building);
    accumulate(graph->offsets, rows, graph->offsets);
    lt_job_for(job, rows, ROWS_PER_TASK, unpack_rows, &building);
    lt_job_release(job, mark);
    return true;
}

static bool check_edge(const struct lt_job *job, const struct lathe_graph *edges, int64_t e) {
    if (lt_min(edges->from[e], edges->to[e]) < 0 || lt_max(edges->from[e], edges->to[e]) >= edges->n_vertices) {
        return lt_job_fail(job, "edge %" PRId64 " has an end outside the graph's %" PRId64 " vertices", e + 1,
                           edges->n_vertices);
    }
    return (isfinite(edges->weights[e]) && edges->weights[e] >= 0) ||
           lt_job_fail(job, "the weight of edge %" PRId64 " is %g, and must be finite and not negative", e + 1,
                       edges->weights[e]);
}

bool lt_import_graph(struct lt_job *job, const struct lathe_graph *edges, struct lt_adjacency *graph) {
    if (!lt_job_require(job, edges, "graph")) {
        return false;
    }
    if (edges->n_vertices < 1 || edges->n_edges < 0 || lt_max(edges->n_vertices, edges->n_edges) > LT_MAX_COUNT) {
        return lt_job_fail(job,
                           "the graph has %" PRId64 " vertices and %" PRId64 " edges; it needs a vertex, and may "
                           "have %d of each",
                           edges->n_vertices, edges->n_edges, LT_MAX_COUNT);
    }
    bool ok =
        edges->n_edges == 0 || (lt_job_require(job, edges->from, "from") && lt_job_require(job, edges->to, "to") &&
                                lt_job_require(job, edges->weights, "weights"));
    for (int64_t e = 0; ok && e < edges->n_edges; e++) {
        ok = check_edge(job, edges, e);
    }
    return ok && lt_symmetrise(job, edges, LT_MIX_LARGEST, graph);
}
