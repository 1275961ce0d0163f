// Seeded random numbers that are the same on every platform (SplitMix64).
#pragma once

#include <stdint.h>

struct lt_random {
    uint64_t state; // any seed
};

static inline uint64_t lt_random_bits(struct lt_random *random) {
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t z = random->state;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

// In [0, limit), for limit > 0.
static inline int64_t lt_random_below(struct lt_random *random, int64_t limit) {
    return (int64_t)(lt_random_bits(random) % (uint64_t)limit);
}

// In [0, 1).
static inline float lt_random_unit(struct lt_random *random) {
    return (float)(lt_random_bits(random) >> 40) * 0x1p-24F;
}
