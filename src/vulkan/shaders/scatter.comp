#version 460
// A SCATTER step. Each row of dst belongs to one owner, which adds to it in the order of the indices; a workgroup is
// one owner's for a band of columns, four to an invocation.
#define OWN_PARAMS uint n_owners;
#include "step.glsl"

const int EACH = 8, ROUND = EACH * int(GROUP_SIZE); // the indices that are looked through at a time

shared int targets[ROUND];
shared uint owned[ROUND / 32]; // a bit for each of the targets

// Hashed, so that evenly spaced rows do not all go to one owner.
uint owner_of(int target) {
    uint owner, low;
    umulExtended(uint(target) * 2654435761u, step.n_owners, owner, low);
    return owner;
}

void main() {
    ivec2 plane = ivec2(GROUP_ID.z % step.dst.ne.z, GROUP_ID.z / step.dst.ne.z);
    int column = 4 * int(GLOBAL_ID), n_rows = step.src[0].ne.y;
    for (int first = 0; first < n_rows; first += ROUND) {
        int own_targets[EACH];
        [[unroll]] for (int i = 0; i < EACH; i++) {
            int row = min(first + i * int(GROUP_SIZE) + int(LOCAL_ID), n_rows - 1);
            own_targets[i] = Ints(address_of(step.src[1], ivec4(0, row, plane))).at[0];
        }
        barrier();
        if (LOCAL_ID < ROUND / 32) {
            owned[LOCAL_ID] = 0;
        }
        barrier();
        [[unroll]] for (int i = 0; i < EACH; i++) {
            int place = i * int(GROUP_SIZE) + int(LOCAL_ID), target = own_targets[i];
            if (owner_of(target) == GROUP_ID.y && uint(target) < uint(step.dst.ne.y) && first + place < n_rows) {
                targets[place] = target;
                atomicOr(owned[place / 32], 1u << place % 32);
            }
        }
        barrier();
        for (int word = 0; column < step.dst.ne.x && word < ROUND / 32; word++) {
            for (uint bits = owned[word]; bits != 0; bits &= bits - 1) {
                int place = 32 * word + findLSB(bits);
                ivec4 at = ivec4(column, targets[place], plane);
                store4_at(DST, at, load4_at(DST, at) + load4_at(SRC(0), ivec4(column, first + place, plane)));
            }
        }
    }
}
