// What the shaders of a neighbour scan share (struct lt_scan_args, and scan_params in vulkan_scan.c).
//
// A filter shortlists the rows that may be nearer than a query's k-th neighbour so far, and umap_merge measures them.
// When the list by products overflows, the one by subtraction replaces it; when that does, every row is measured.
#ifndef SCAN_GLSL
#define SCAN_GLSL

#include "rows.glsl"

PARAMS {
    uint64_t base, queries, order, best, tasks, ids;
    uint64_t counts, shortlists;
    uint64_t centre, base_halves, query_halves;
    uint base_rows, query_rows, columns, k, begin, end, first;
    uint capacity, chunk_rows, half_columns;
    float scale;
} p;

ARRAY(Keys, uint64_t, 8);
const uint64_t NO_KEY = 0x7f8000007ffffffful;
const uint TASK_QUERIES = 64;
const uint BY_PRODUCT = 0, BY_SUBTRACTION = 1;

// The first id, the number of queries, and the range of rows.
uvec4 task_at(uint index) {
    if (p.tasks != 0) {
        return Words4(p.tasks).at[index];
    }
    return uvec4(index * TASK_QUERIES, min(TASK_QUERIES, p.query_rows - index * TASK_QUERIES), p.begin, p.end);
}

uint query_at(uint slot) {
    return p.ids != 0 ? Words(p.ids).at[slot] : slot;
}

Keys best_of(uint query) {
    return Keys(row_address(p.best, query, 2 * p.k));
}

float key_square(uint64_t key) {
    return uintBitsToFloat(uint(key >> 32));
}

#define COUNT(query, list) Words(p.counts).at[2 * (query) + (list)]

// `place` is in `order`.
void shortlist(uint query, uint list, uint place) {
    Words counts = Words(p.counts); // SPIRV-Cross needs a variable for an atomic
    uint at = atomicAdd(counts.at[2 * query + list], 1);
    if (at < p.capacity) {
        Words(row_address(p.shortlists, query, p.capacity)).at[at] = place;
    }
}

#endif
