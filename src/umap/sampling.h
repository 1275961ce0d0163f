// When the layout visits an edge, and which vertices it then draws for repulsion: one text for C and GLSL.
// Every draw is a hash of the seed, the epoch and the place, so no thread depends on another.
#ifndef LT_UMAP_SAMPLING_H
#define LT_UMAP_SAMPLING_H

#define LT_GROUP 32          // vertices that move in step
#define LT_FULL_RATE 65536   // of a slot that is visited in every epoch
#define LT_POWER_RANGE 60.0f // bounds the exponent of v_rough_power (forces.h)
#define LT_CACHED_VERTICES 65536U
#define LT_POOL_DRAWS 256U
#define LT_SLOTS_PER_POOL 2048U

#ifdef GL_core_profile
#define LT_WORD uint
#define LT_SCALAR_FUNCTION
uint lt_high_product(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}
#else
#include "base/common.h"
#define LT_WORD uint32_t
#define LT_SCALAR_FUNCTION static inline
static inline uint32_t lt_high_product(uint32_t a, uint32_t b) {
    return (uint32_t)((uint64_t)a * b >> 32);
}
#endif

LT_SCALAR_FUNCTION LT_WORD lt_scramble(LT_WORD x) {
    x = (x ^ (x >> 16)) * 0x7feb352dU;
    x = (x ^ (x >> 15)) * 0x846ca68bU;
    return x ^ (x >> 16);
}

// An edge is one word, as the layout of many vertices waits for memory: a strength above the bits of a target. The
// full strength is all ones.
LT_SCALAR_FUNCTION LT_WORD lt_edge_target(LT_WORD edge, LT_WORD target_bits) {
    return edge & ((1U << target_bits) - 1U);
}

LT_SCALAR_FUNCTION LT_WORD lt_edge_strength(LT_WORD edge, LT_WORD target_bits) {
    return edge >> target_bits;
}

// Visits are evenly spaced, from a phase of the slot's own.
LT_SCALAR_FUNCTION bool lt_slot_is_due(LT_WORD slot, LT_WORD rate, LT_WORD epoch) {
    return ((epoch * rate + slot * 40503U) & (LT_FULL_RATE - 1U)) < rate;
}

// The vertex that repels a group's first; the rest of the group get those after it. Each so gets a uniform sample of
// its own, and loads are contiguous. Among more vertices than a cache holds, each run of slots shares a pool of draws.
LT_SCALAR_FUNCTION LT_WORD lt_draw_vertex(LT_WORD epoch_seed, LT_WORD slot, LT_WORD draw, LT_WORD n_vertices) {
    LT_WORD bits = lt_scramble(lt_scramble(epoch_seed ^ slot) + draw * 0x9e3779b9U);
    if (n_vertices > LT_CACHED_VERTICES) {
        bits = lt_scramble(epoch_seed + slot / LT_SLOTS_PER_POOL * LT_POOL_DRAWS + bits % LT_POOL_DRAWS);
    }
    return lt_high_product(bits, n_vertices);
}

#endif
