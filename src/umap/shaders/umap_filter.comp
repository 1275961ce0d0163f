#version 460
// Shortlists by subtraction. A workgroup takes a task's queries and one chunk of its rows.
#include "distance_tile.glsl"
#include "scan.glsl"

layout(constant_id = 2) const bool AFTER_PRODUCT = false; // then only the queries that overflowed take part

shared float limits[TASK_QUERIES];
shared uint last_rows[TASK_QUERIES];
shared bool needed;

// umap_merge sums in another order. Within that rounding a row ties with the k-th, and the lower index wins.
float rounding() {
    return 4e-7 * sqrt(1 + min(p.columns, 1024u) / 32.0);
}

void load_queries(uvec4 task) {
    needed = false;
    barrier();
    if (LOCAL_ID < TASK_QUERIES) {
        uint query = query_at(task.x + min(LOCAL_ID, task.y - 1));
        bool takes_part = LOCAL_ID < task.y && (!AFTER_PRODUCT || COUNT(query, BY_PRODUCT) > p.capacity);
        uint64_t last = takes_part ? best_of(query).at[p.k - 1] : 0;
        tile_rows[LOCAL_ID] = query;
        limits[LOCAL_ID] = takes_part ? key_square(last) * (1 + rounding()) : -1;
        last_rows[LOCAL_ID] = uint(last);
        if (takes_part) {
            needed = true;
        }
    }
    barrier();
}

// Bit 8 * i + 4 * half + j of the masks stands for sums[i][half][j].
void shortlist_tile(uint first, uint end) {
    uint64_t within = 0, tied = 0;
    float tie = 1 - 2 * rounding();
    FOR_SUMS {
        float limit = limits[a_place(i)];
        if (any(lessThanEqual(sums[i][h], vec4(limit)))) {
            [[unroll]] for (uint j = 0; j < 4; j++) {
                within |= sums[i][h][j] <= limit ? 1ul << (8 * i + 4 * h + j) : 0;
                tied |= sums[i][h][j] >= limit * tie ? 1ul << (8 * i + 4 * h + j) : 0;
            }
        }
    }
    for (; within != 0; within &= within - 1) {
        uint bit = uint(within) != 0 ? findLSB(uint(within)) : 32 + findLSB(uint(within >> 32));
        uint a = a_place(bit / 8), b = b_place(bit / 4 % 2) + bit % 4;
        if (first + b < end && ((tied >> bit & 1) == 0 || tile_rows[TILE_A + b] < last_rows[a])) {
            shortlist(tile_rows[a], BY_SUBTRACTION, first + b);
        }
    }
}

void main() {
    uvec4 task = task_at(GROUP_ID.y);
    load_queries(task);
    uint begin = task.z + GROUP_ID.x * p.chunk_rows;
    uint end = needed ? min(task.w, begin + p.chunk_rows) : 0;
    for (uint first = begin; first < end; first += TILE_B) {
        tile_rows[TILE_A + LOCAL_ID] = Words(p.order).at[min(first + LOCAL_ID, end - 1)];
        compute_tile(p.queries, p.base, p.columns);
        shortlist_tile(first, end);
        barrier();
    }
}
