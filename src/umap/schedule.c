#include "umap/schedule.h"

#include <math.h>

#include "umap/buckets.h"
#include "umap/kernels/graph.h"

#define ROWS_PER_TASK 2048
#define LEVELS 4096
#define LEVELS_PER_EDGE 16.0F
// A vertex follows its edges one after another, so a hub would hold up every epoch. It keeps an even sample of them.
#define HUB_EDGES 64
#define HUB_FACTOR 8 // times the mean degree

struct planning {
    const struct lt_adjacency *graph;
    float heaviest, lightest;
    int64_t most_edges;
    lt_key *sorted;  // the graph's rows by rising weight
    int32_t *counts; // of the edges that are kept
    int32_t *levels;
    int32_t *places; // or NULL
    struct lt_schedule *schedule;
};

static void sort_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct planning *planning = work;
    const struct lt_adjacency *graph = planning->graph;
    for (int64_t row = begin; row < end; row++) {
        lt_key *sorted = planning->sorted + graph->offsets[row];
        int32_t count = 0;
        float total = 0;
        for (int32_t at = graph->offsets[row]; at < graph->offsets[row + 1]; at++) {
            const float weight = graph->weights[at] / planning->heaviest;
            sorted[count] = lt_make_key(weight, graph->columns[at]);
            count += weight >= planning->lightest;
            total += weight;
        }
        LT_KERNELS(lt_graph_kernels)->sort(sorted, count);
        for (int64_t i = 0; count > planning->most_edges && i < planning->most_edges; i++) {
            sorted[i] = sorted[(i + 1) * count / planning->most_edges - 1];
        }
        planning->counts[row] = (int32_t)lt_min(count, planning->most_edges);
        planning->levels[row] = (int32_t)lt_max(0, LEVELS - 1 - (int64_t)(total * LEVELS_PER_EDGE));
    }
}

static void fill_slot(const struct planning *planning, int64_t group, int32_t depth) {
    const struct lt_schedule *schedule = planning->schedule;
    const int64_t slot = schedule->first_slots[group] + depth;
    int32_t *targets = schedule->targets + slot * LT_GROUP;
    float *strengths = schedule->strengths + slot * LT_GROUP;
    float heaviest = 0;
    for (int64_t lane = 0; lane < LT_GROUP; lane++) {
        const int64_t place = group * LT_GROUP + lane;
        const int32_t vertex = place < planning->graph->rows ? schedule->order[place] : -1;
        const int32_t at = vertex < 0 ? -1 : planning->counts[vertex] - 1 - depth;
        const lt_key edge = at < 0 ? 0 : planning->sorted[planning->graph->offsets[vertex] + at];
        targets[lane] = planning->places ? planning->places[lt_key_index(edge)] : lt_key_index(edge);
        strengths[lane] = lt_key_distance(edge);
        heaviest = strengths[lane] > heaviest ? strengths[lane] : heaviest;
    }
    schedule->rates[slot] = (uint32_t)ceilf(heaviest * LT_FULL_RATE);
    for (int lane = 0; lane < LT_GROUP; lane++) {
        strengths[lane] /= heaviest;
    }
}

static void fill_groups(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct planning *planning = work;
    const int32_t *first_slots = planning->schedule->first_slots;
    for (int64_t group = begin; group < end; group++) {
        for (int32_t depth = 0; depth < first_slots[group + 1] - first_slots[group]; depth++) {
            fill_slot(planning, group, depth);
        }
    }
}

static void count_slots(const struct planning *planning, struct lt_schedule *schedule) {
    int32_t total = 0;
    for (int64_t group = 0; group < schedule->n_groups; group++) {
        int32_t depth = 0;
        for (int64_t place = group * LT_GROUP; place < lt_min((group + 1) * LT_GROUP, planning->graph->rows); place++) {
            depth = (int32_t)lt_max(depth, planning->counts[schedule->order[place]]);
            if (planning->places) {
                planning->places[schedule->order[place]] = (int32_t)place;
            }
        }
        schedule->first_slots[group] = total;
        total += depth;
    }
    schedule->n_slots = schedule->first_slots[schedule->n_groups] = total;
}

bool lt_build_schedule(struct lt_job *job, const struct lt_adjacency *graph, bool bipartite, int32_t n_epochs,
                       struct lt_schedule *schedule) {
    const int64_t rows = graph->rows;
    const int32_t n_edges = graph->offsets[rows];
    *schedule =
        (struct lt_schedule){.order = lt_job_alloc(job, rows, sizeof(int32_t)), .n_groups = lt_div_up(rows, LT_GROUP)};
    schedule->first_slots = lt_job_alloc(job, schedule->n_groups + 1, sizeof(int32_t));
    struct planning planning = {.graph = graph,
                                .lightest = 1.0F / (float)n_epochs,
                                .most_edges = HUB_EDGES + HUB_FACTOR * (int64_t)n_edges / rows,
                                .schedule = schedule};
    planning.sorted = lt_job_alloc(job, n_edges, sizeof(lt_key));
    planning.counts = lt_job_alloc(job, 3 * rows + LEVELS + 1, sizeof(int32_t));
    if (!schedule->order || !schedule->first_slots || !planning.sorted || !planning.counts) {
        return false;
    }
    planning.levels = planning.counts + rows;
    planning.places = bipartite ? NULL : planning.levels + rows;
    planning.heaviest = lt_bits_float(LT_KERNELS(lt_graph_kernels)->largest_bits(graph->weights, n_edges));
    lt_job_for(job, rows, ROWS_PER_TASK, sort_rows, &planning);
    lt_sort_into_buckets(planning.levels, rows, LEVELS, planning.counts + 3 * rows, schedule->order);
    count_slots(&planning, schedule);
    schedule->rates = lt_job_alloc(job, schedule->n_slots, sizeof(uint32_t));
    schedule->targets = lt_job_alloc(job, schedule->n_slots * LT_GROUP, sizeof(int32_t));
    schedule->strengths = lt_job_alloc(job, schedule->n_slots * LT_GROUP, sizeof(float));
    if (!schedule->rates || !schedule->targets || !schedule->strengths) {
        return false;
    }
    lt_job_for(job, schedule->n_groups, ROWS_PER_TASK / LT_GROUP, fill_groups, &planning);
    return true;
}
