#version 460
// Measures a query's shortlist by subtraction and merges it into its neighbours. The order of the list does not matter.
#include "scan.glsl"

layout(constant_id = 1) const uint KEYS_EACH = 1; // k over the workgroup size, rounded up
layout(constant_id = 2) const bool BY_QUADS = false;

const uint TEAM = 8; // invocations to a row

shared uint64_t nearest[KEYS_EACH * GROUP_SIZE];
shared uint64_t found[GROUP_SIZE];
shared uint rows[GROUP_SIZE];
shared uint n_found;

float square_between(uint64_t a, uint64_t b) {
    vec4 sums = vec4(0);
    if (BY_QUADS) {
        for (uint c = LOCAL_ID % TEAM; c < p.columns / 4; c += TEAM) {
            vec4 difference = Floats4(a).at[c] - Floats4(b).at[c];
            sums = fma(difference, difference, sums);
        }
    } else {
        for (uint first = LOCAL_ID % TEAM; first < p.columns; first += 4 * TEAM) {
            [[unroll]] for (uint j = 0; j < 4; j++) {
                uint c = first + j * TEAM;
                float difference = c < p.columns ? Floats(a).at[c] - Floats(b).at[c] : 0;
                sums[j] = fma(difference, difference, sums[j]);
            }
        }
    }
    float sum = (sums.x + sums.y) + (sums.z + sums.w);
    [[unroll]] for (uint lane = 1; lane < TEAM; lane *= 2) {
        sum += subgroupShuffleXor(sum, lane);
    }
    return sum;
}

void measure(uint query, uint count) {
    uint64_t last = nearest[p.k - 1];
    for (uint first = 0; first < count; first += GROUP_SIZE / TEAM) {
        uint at = first + LOCAL_ID / TEAM, row = rows[min(at, count - 1)];
        float square = square_between(row_address(p.queries, query, p.columns), row_address(p.base, row, p.columns));
        uint64_t key = uint64_t(floatBitsToUint(square)) << 32 | row;
        if (LOCAL_ID % TEAM == 0 && at < count && key < last) {
            found[atomicAdd(n_found, 1)] = key;
        }
    }
}

uint found_below(uint64_t key) {
    uint count = 0;
    for (uint i = 0; i < n_found; i++) {
        count += uint(found[i] < key);
    }
    return count;
}

uint nearest_below(uint64_t key) {
    uint count = 0;
    for (uint step = 1u << findMSB(p.k); step > 0; step /= 2) {
        count += count + step <= p.k && nearest[count + step - 1] < key ? step : 0;
    }
    return count;
}

// Every key moves to its rank.
void merge() {
    uint64_t keys[KEYS_EACH + 1];
    uint ranks[KEYS_EACH + 1];
    [[unroll]] for (uint i = 0; i < KEYS_EACH; i++) {
        uint at = i * GROUP_SIZE + LOCAL_ID;
        keys[i] = nearest[at];
        ranks[i] = at < p.k ? at + found_below(keys[i]) : p.k;
    }
    keys[KEYS_EACH] = found[LOCAL_ID];
    ranks[KEYS_EACH] = LOCAL_ID < n_found ? nearest_below(keys[KEYS_EACH]) + found_below(keys[KEYS_EACH]) : p.k;
    barrier();
    [[unroll]] for (uint i = 0; i <= KEYS_EACH; i++) {
        if (ranks[i] < p.k) {
            nearest[ranks[i]] = keys[i];
        }
    }
}

void main() {
    uvec4 task = task_at(GROUP_ID.y);
    if (GROUP_ID.x >= task.y) {
        return;
    }
    uint query = query_at(task.x + GROUP_ID.x);
    uvec2 counts = Words2(p.counts).at[query];
    uint count = counts[BY_PRODUCT] > p.capacity ? counts[BY_SUBTRACTION] : counts.x + counts.y;
    bool every_row = p.first != 0 || count > p.capacity;
    count = every_row ? task.w - task.z : count;
    Words listed = Words(row_address(p.shortlists, query, p.capacity));
    for (uint at = LOCAL_ID; at < p.k; at += GROUP_SIZE) {
        nearest[at] = p.first != 0 ? NO_KEY : best_of(query).at[at];
    }
    for (uint first = 0; first < count; first += GROUP_SIZE) {
        uint at = first + LOCAL_ID;
        if (at < count) {
            rows[LOCAL_ID] = Words(p.order).at[every_row ? task.z + at : listed.at[at]];
        }
        n_found = 0;
        barrier();
        measure(query, min(GROUP_SIZE, count - first));
        barrier();
        merge();
    }
    barrier();
    for (uint at = LOCAL_ID; at < p.k; at += GROUP_SIZE) {
        best_of(query).at[at] = nearest[at];
    }
    if (LOCAL_ID == 0) {
        Words2(p.counts).at[query] = uvec2(0);
    }
}
