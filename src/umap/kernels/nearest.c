// Short lists lie across the vector lanes, a query to a lane, and take a key for every lane at once without branches.
// Long lists lie one after the other, and take keys singly.
#include "umap/kernels/nearest.h"

#include "cpu/simd/simd.h"

#define MAX_ACROSS 40

static void finish(float *to, const float *values, int64_t count, float factor, bool root) {
    for (int64_t i = 0; i < count; i += LT_LANES) {
        const vf square = v_load_as(GGML_TYPE_F32, values + i, count - i);
        v_store_as(GGML_TYPE_F32, to + i, (root ? v_sqrt(square) : square) * factor, count - i);
    }
}

LT_INLINE bool lies_across(int64_t k) {
    return k <= MAX_ACROSS && LT_LANES > 1;
}

LT_INLINE int64_t key_place(int64_t k, int64_t query, int64_t rank) {
    return lies_across(k) ? (query / LT_LANES * k + rank) * LT_LANES + query % LT_LANES : query * k + rank;
}

// Lanes past the last query have a limit that nothing is within.
static void load(struct lt_shortlist *list, lt_key *const *lists, bool empty) {
    const int64_t k = list->k;
    const int64_t count = list->count;
    for (int64_t query = 0; query < lt_round_up(count, LT_LANES); query++) {
        for (int64_t rank = 0; rank < k; rank++) {
            list->keys[key_place(k, query, rank)] = query >= count ? lt_make_key(0, 0)
                                                    : empty        ? LT_NO_KEY
                                                                   : lists[query][rank];
        }
        list->limits[query] = query < count ? lt_key_distance(list->keys[key_place(k, query, k - 1)]) : -1;
    }
}

static void store(const struct lt_shortlist *list, lt_key *const *lists) {
    const int64_t k = list->k;
    for (int64_t query = 0; query < list->count; query++) {
        for (int64_t rank = 0; rank < k; rank++) {
            lists[query][rank] = list->keys[key_place(k, query, rank)];
        }
    }
}

LT_INLINE bool any_within(vf squares, vf limits) {
    return v_any(v_equal(v_min(squares, limits), squares));
}

// Returns the new limits.
LT_INLINE vf insert_across(lt_key *restrict keys, int64_t k, vf squares, vf indices) {
    float arriving[2][LT_LANES];
    lt_key carried[LT_LANES];
    v_store(arriving[0], squares);
    v_store(arriving[1], indices);
    LT_AS_VECTOR
    for (int lane = 0; lane < LT_LANES; lane++) {
        carried[lane] = lt_make_key(arriving[0][lane], lt_float_bits(arriving[1][lane]));
    }
    for (int64_t at = 0; at < k * LT_LANES; at += LT_LANES) {
        LT_AS_VECTOR
        for (int lane = 0; lane < LT_LANES; lane++) {
            const lt_key held = keys[at + lane];
            keys[at + lane] = lt_min(held, carried[lane]);
            carried[lane] = lt_max(held, carried[lane]);
        }
    }
    LT_AS_VECTOR
    for (int lane = 0; lane < LT_LANES; lane++) {
        arriving[0][lane] = lt_key_distance(keys[(k - 1) * LT_LANES + lane]);
    }
    return v_load(arriving[0]);
}

// Each lane holds a key back until one lane has a second, so that an insertion serves several.
LT_INLINE vf offer_across(lt_key *keys, int64_t k, vf limits, const float *squares, const int32_t *indices,
                          int64_t rows) {
    const vf nothing = v_set(lt_key_distance(LT_NO_KEY));
    const vf no_index = v_set(lt_bits_float(lt_key_index(LT_NO_KEY)));
    vf held = nothing;
    vf held_indices = no_index;
    for (int64_t row = 0; row < rows; row++) {
        const vf arriving = v_load(squares + row * LT_TASK_QUERIES);
        const vmask beyond = v_less(limits, arriving);
        if (v_any(v_less(v_select(beyond, nothing, held), nothing))) {
            limits = v_min(limits, insert_across(keys, k, held, held_indices));
            held = nothing;
            held_indices = no_index;
        }
        held = v_select(beyond, held, arriving);
        held_indices = v_select(beyond, held_indices, v_set(lt_bits_float(indices[row])));
    }
    return v_any(v_less(held, nothing)) ? v_min(limits, insert_across(keys, k, held, held_indices)) : limits;
}

LT_INLINE void insert_singly(lt_key *keys, int64_t k, lt_key key) {
    int64_t below = 0;
    for (int64_t length = k; length > 1; length -= length / 2) {
        below += keys[below + length / 2 - 1] < key ? length / 2 : 0;
    }
    memmove(keys + below + 1, keys + below, (size_t)(k - 1 - below) * sizeof *keys);
    keys[below] = key;
}

LT_INLINE void offer_singly(lt_key *keys, int64_t k, float *limits, const float *squares, const int32_t *indices,
                            int64_t rows) {
    for (int64_t row = 0; row < rows; row++, squares += LT_TASK_QUERIES) {
        if (!any_within(v_load(squares), v_load(limits))) {
            continue;
        }
        uint32_t lanes = 0;
        LT_AS_VECTOR
        for (int lane = 0; lane < LT_LANES; lane++) {
            lanes |= (uint32_t)(squares[lane] <= limits[lane]) << lane;
        }
        for (; lanes; lanes &= lanes - 1) {
            const int64_t lane = __builtin_ctz(lanes);
            const lt_key key = lt_make_key(squares[lane], indices[row]);
            if (key < keys[lane * k + k - 1]) {
                insert_singly(keys + lane * k, k, key);
                limits[lane] = lt_key_distance(keys[lane * k + k - 1]);
            }
        }
    }
}

static void offer(struct lt_shortlist *list, const float *squares, const int32_t *indices, int64_t rows) {
    const int64_t k = list->k;
    for (int64_t query = 0; query < list->count; query += LT_LANES) {
        lt_key *keys = list->keys + query * k;
        float *limits = list->limits + query;
        if (lies_across(k)) {
            v_store(limits, offer_across(keys, k, v_load(limits), squares + query, indices, rows));
        } else {
            offer_singly(keys, k, limits, squares + query, indices, rows);
        }
    }
}

const struct lt_nearest_kernels LT_FOR_ISA(lt_nearest_kernels) = {finish, load, store, offer};
