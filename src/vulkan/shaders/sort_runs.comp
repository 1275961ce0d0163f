#version 460
// Sorts runs with a bitonic network, three of its stages at a time in registers. Once the sorted stretches are as long
// as what is kept, each pair of them is folded into its lesser half.
#include "sorting.glsl"

layout(constant_id = 1) const int RUN_BITS = 3;
layout(constant_id = 2) const int KEPT_BITS = 3;
const uint TEAM = 1u << RUN_BITS - 3;

#define FOR_OWN [[unroll]] for (uint j = 0; j < 8; j++)

// An entry's index and key. NVIDIA's compiler keeps arrays of 64-bit integers out of the registers.
shared uvec2 entries[8 * GROUP_SIZE];
uvec2 own[8];

// Spreads every stride over the banks.
#define ENTRY(i) entries[(i) ^ ((i) >> 3 & 15u)]

bool precedes(uvec2 a, uvec2 b) {
    return packUint2x32(a) < packUint2x32(b);
}

// The stages for the bits of j below `count`. Stretches fall where their index has a bit of `falling`.
void exchange(uint first, int shift, int count, uint falling) {
    [[unroll]] for (int bit = 2; bit >= 0; bit--) {
        if (bit < count) {
            FOR_OWN {
                uint other = j | 1u << bit;
                if (other != j) {
                    uvec2 a = own[j], b = own[other];
                    bool swaps = precedes(b, a) != ((first + (j << shift) & falling) != 0);
                    own[j] = swaps ? b : a;
                    own[other] = swaps ? a : b;
                }
            }
        }
    }
}

// Turns the first `count` entries, bitonic in stretches of 2^bits, into sorted ones. These rise and fall in turn, unless
// they are the last.
void merge(int bits, uint count, bool folds, bool last) {
    [[dont_unroll]] for (int top = bits; top > 0; top -= 3) {
        int shift = max(top - 3, 0);
        uint first = (LOCAL_ID >> shift << shift + 3) + (LOCAL_ID & (1u << shift) - 1);
        bool folding = folds && top == bits;
        barrier();
        if (first < count) {
            FOR_OWN {
                uint i = first + (j << shift), from = folding ? i + (i >> bits << bits) : i;
                own[j] = ENTRY(from);
                if (folding) {
                    uvec2 other = ENTRY(from + (1u << bits));
                    own[j] = precedes(other, own[j]) ? other : own[j];
                }
            }
        }
        if (folding) {
            barrier();
        }
        if (first < count) {
            exchange(first, shift, top - shift, last ? 0 : 1u << bits);
            FOR_OWN ENTRY(first + (j << shift)) = own[j];
        }
    }
}

void main() {
    uint team = LOCAL_ID / TEAM, lane = LOCAL_ID % TEAM;
    ivec4 run = position_of(uint64_t(GROUP_ID.x) * (GROUP_SIZE / TEAM) + team), ne = step.src[0].ne;
    FOR_OWN {
        int x = (run.x << RUN_BITS) + int(j * TEAM + lane);
        uint64_t entry = entry_at(min(ivec4(x, run.yzw), ne - 1));
        own[j] = x < ne.x ? unpackUint2x32(entry) : uvec2(~0u);
    }
    [[unroll]] for (int bits = 1; bits <= 3; bits++) {
        exchange(8 * LOCAL_ID, 0, bits, bits == RUN_BITS ? 0 : 1u << bits);
    }
    FOR_OWN ENTRY(8 * LOCAL_ID + j) = own[j];
    [[dont_unroll]] for (int bits = 4; bits <= RUN_BITS; bits++) {
        merge(min(bits, KEPT_BITS), 8 * GROUP_SIZE >> max(bits - KEPT_BITS, 0), bits > KEPT_BITS, bits == RUN_BITS);
    }
    barrier();
    for (uint place = lane; place < 1u << KEPT_BITS && run.w < ne.w; place += TEAM) {
        put_entry(run, int(place), packUint2x32(ENTRY((team << KEPT_BITS) + place)));
    }
}
