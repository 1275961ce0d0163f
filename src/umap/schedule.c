#include "umap/schedule.h"

#include <math.h>

#include "umap/buckets.h"
#include "umap/kernels/graph.h"

#define ROWS_PER_TASK 2048
#define LEVELS 4096
#define LEVELS_PER_EDGE 16.0F
#define LEAST_TARGET_BITS 16
#define GRID_BITS 9
#define REGION_VERTICES 16384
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
    uint32_t *edges = schedule->edges + slot * LT_GROUP;
    float strengths[LT_GROUP];
    float heaviest = 0;
    for (int64_t lane = 0; lane < LT_GROUP; lane++) {
        const int64_t place = group * LT_GROUP + lane;
        const int32_t vertex = place < planning->graph->rows ? schedule->order[place] : -1;
        const int32_t at = vertex < 0 ? -1 : planning->counts[vertex] - 1 - depth;
        const lt_key edge = at < 0 ? 0 : planning->sorted[planning->graph->offsets[vertex] + at];
        edges[lane] = (uint32_t)(planning->places ? planning->places[lt_key_index(edge)] : lt_key_index(edge));
        strengths[lane] = lt_key_distance(edge);
        heaviest = strengths[lane] > heaviest ? strengths[lane] : heaviest;
    }
    schedule->rates[slot] = (uint32_t)ceilf(heaviest * LT_FULL_RATE);
    const float scale = (float)lt_edge_strength(UINT32_MAX, schedule->target_bits) / heaviest;
    for (int lane = 0; lane < LT_GROUP; lane++) {
        edges[lane] |= (uint32_t)(int32_t)(strengths[lane] * scale + 0.5F) << schedule->target_bits;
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

// A vertex's square, along a Z-shaped curve through a grid over the first two components.
static void label_squares(const struct lathe_matrix *start, int32_t *squares) {
    memset(squares, 0, (size_t)start->rows * sizeof *squares);
    for (int64_t c = 0; c < lt_min(2, start->columns); c++) {
        const float *values = start->data + c;
        float low = values[0];
        float high = values[0];
        for (int64_t at = 0; at < start->rows * start->columns; at += start->columns) {
            low = values[at] < low ? values[at] : low;
            high = values[at] > high ? values[at] : high;
        }
        const double scale = high > low ? ((1 << GRID_BITS) - 1) / ((double)high - low) : 0;
        for (int64_t row = 0; row < start->rows; row++) {
            const int32_t step = (int32_t)(((double)values[row * start->columns] - low) * scale);
            for (int bit = 0; bit < GRID_BITS; bit++) {
                squares[row] |= (step >> bit & 1) << (2 * bit + c);
            }
        }
    }
}

// By level, within regions of the start that are small enough for the cache. Most edges then stay in their region.
static bool order_vertices(struct lt_job *job, const struct lathe_matrix *start, int32_t *levels, int32_t *order) {
    const size_t mark = job->n_blocks;
    const int64_t rows = start->rows;
    const int64_t n_regions = rows > LT_CACHED_VERTICES ? lt_div_up(rows, REGION_VERTICES) : 1;
    const int64_t n_squares = n_regions > 1 ? 1 << 2 * GRID_BITS : 0;
    int32_t *squares = lt_job_alloc(job, rows + lt_max(n_squares, n_regions * LEVELS) + 1, sizeof *squares);
    if (!squares) {
        return false;
    }
    int32_t *starts = squares + rows;
    if (n_regions > 1) {
        label_squares(start, squares);
        lt_sort_into_buckets(squares, rows, n_squares, starts, order);
        for (int64_t place = 0; place < rows; place++) {
            levels[order[place]] += (int32_t)(place / REGION_VERTICES * LEVELS);
        }
    }
    lt_sort_into_buckets(levels, rows, n_regions * LEVELS, starts, order);
    lt_job_release(job, mark);
    return true;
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

bool lt_build_schedule(struct lt_job *job, const struct lt_adjacency *graph, const struct lathe_matrix *start,
                       const struct lathe_matrix *fixed, int32_t n_epochs, struct lt_schedule *schedule) {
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
    planning.counts = lt_job_alloc(job, 3 * rows, sizeof(int32_t));
    if (!schedule->order || !schedule->first_slots || !planning.sorted || !planning.counts) {
        return false;
    }
    planning.levels = planning.counts + rows;
    planning.places = fixed ? NULL : planning.levels + rows;
    planning.heaviest = lt_bits_float(LT_KERNELS(lt_graph_kernels)->largest_bits(graph->weights, n_edges));
    lt_job_for(job, rows, ROWS_PER_TASK, sort_rows, &planning);
    if (!order_vertices(job, start, planning.levels, schedule->order)) {
        return false;
    }
    count_slots(&planning, schedule);
    schedule->rates = lt_job_alloc(job, schedule->n_slots, sizeof(uint32_t));
    schedule->edges = lt_job_alloc(job, schedule->n_slots * LT_GROUP, sizeof(uint32_t));
    schedule->target_bits = LEAST_TARGET_BITS;
    while (((fixed ? fixed->rows : rows) - 1) >> schedule->target_bits) {
        schedule->target_bits++;
    }
    if (!schedule->rates || !schedule->edges) {
        return false;
    }
    lt_job_for(job, schedule->n_groups, ROWS_PER_TASK / LT_GROUP, fill_groups, &planning);
    return true;
}
