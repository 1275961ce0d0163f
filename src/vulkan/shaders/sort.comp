#version 460
// A pass of a SORT step, in which an invocation finds the place of one element. The first pass sorts runs, and the
// others join those of src[1] in pairs.
#include "math/order.h"
#include "step.glsl"

#define RUN step.ints[1]
#define KEPT step.ints[2]

ivec4 at;

int word(View view, int x) {
    return Ints(address_of(view, ivec4(x, at.yzw))).at[0];
}

int key_of(int index) {
    int bits = word(step.src[0], index);
    return step.ints[0] != 0 ? -LT_SORT_KEY(bits) : LT_SORT_KEY(bits);
}

void put(int begin, int place, int index) {
    if (place < KEPT) {
        Ints(address_of(step.dst, ivec4(begin + place, at.yzw))).at[0] = index;
    }
}

void rank(int begin) {
    int key = key_of(at.x), place = 0;
    for (int i = begin; i < min(begin + RUN, step.src[0].ne.x); i++) {
        int other = key_of(i);
        place += other < key || (other == key && i < at.x) ? 1 : 0;
    }
    put(begin, place, at.x);
}

void merge(int begin) {
    bool is_second = begin / RUN % 2 == 1;
    int sibling = is_second ? begin - RUN : begin + RUN;
    int index = word(step.src[1], at.x), key = key_of(index);
    int low = 0, high = min(min(RUN, KEPT), step.src[0].ne.x - sibling);
    while (low < high) {
        int middle = (low + high) / 2;
        int other = key_of(word(step.src[1], sibling + middle));
        bool precedes = other < key || (other == key && is_second);
        low = precedes ? middle + 1 : low;
        high = precedes ? high : middle;
    }
    put(min(begin, sibling), at.x - begin + low, index);
}

void main() {
    at = global_position(step.src[0].ne);
    int begin = at.x / RUN * RUN;
    if (at.w >= step.src[0].ne.w) {
        return;
    }
    if (SRC1_TYPE == TYPE_ABSENT) {
        rank(begin);
    } else if (at.x - begin < KEPT) {
        merge(begin);
    }
}
