#version 460
// Sorts runs with a bitonic network, three of its stages at a time in registers. Once the sorted stretches are as long
// as what is kept, each pair of them is folded into its lesser half.
#include "sorting.glsl"

layout(constant_id = 1) const int RUN_BITS = 3;
layout(constant_id = 2) const int KEPT_BITS = 3;
const uint TEAM = 1u << RUN_BITS - 3;

#define FOR_OWN [[unroll]] for (uint j = 0; j < 8; j++)

shared uint keys[8 * GROUP_SIZE], indices[8 * GROUP_SIZE];

// Spreads every stride over the banks.
uint slot_of(uint i) {
    return i ^ (i >> 3 & 31u);
}

uint64_t get(uint i) {
    return packUint2x32(uvec2(indices[slot_of(i)], keys[slot_of(i)]));
}

void set(uint i, uint64_t entry) {
    indices[slot_of(i)] = unpackUint2x32(entry).x;
    keys[slot_of(i)] = unpackUint2x32(entry).y;
}

uint64_t own[8];

// The stages for the bits of j below `count`. Stretches fall where their index has a bit of `falling`.
void exchange(uint first, int shift, int count, uint falling) {
    [[unroll]] for (int bit = 2; bit >= 0; bit--) {
        if (bit < count) {
            FOR_OWN {
                uint other = j | 1u << bit;
                if (other != j) {
                    uint64_t a = own[j], b = own[other];
                    bool swaps = (b < a) != ((first + (j << shift) & falling) != 0);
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
                own[j] = get(from);
                if (folding) {
                    own[j] = min(own[j], get(from + (1u << bits)));
                }
            }
        }
        if (folding) {
            barrier();
        }
        if (first < count) {
            exchange(first, shift, top - shift, last ? 0 : 1u << bits);
            FOR_OWN set(first + (j << shift), own[j]);
        }
    }
}

void main() {
    uint team = LOCAL_ID / TEAM, lane = LOCAL_ID % TEAM;
    ivec4 run = position_of(uint64_t(GROUP_ID.x) * (GROUP_SIZE / TEAM) + team), ne = step.src[0].ne;
    FOR_OWN {
        int x = (run.x << RUN_BITS) + int(j * TEAM + lane);
        uint64_t entry = entry_at(min(ivec4(x, run.yzw), ne - 1));
        own[j] = x < ne.x ? entry : ~0ul;
    }
    [[unroll]] for (int bits = 1; bits <= 3; bits++) {
        exchange(8 * LOCAL_ID, 0, bits, bits == RUN_BITS ? 0 : 1u << bits);
    }
    FOR_OWN set(8 * LOCAL_ID + j, own[j]);
    [[dont_unroll]] for (int bits = 4; bits <= RUN_BITS; bits++) {
        merge(min(bits, KEPT_BITS), 8 * GROUP_SIZE >> max(bits - KEPT_BITS, 0), bits > KEPT_BITS, bits == RUN_BITS);
    }
    barrier();
    for (uint place = lane; place < 1u << KEPT_BITS && run.w < ne.w; place += TEAM) {
        put_entry(run, int(place), get((team << KEPT_BITS) + place));
    }
}
