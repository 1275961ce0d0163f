#version 460
// A SCATTER step. Each row of dst belongs to one owner, which adds to it in the order of the indices; a workgroup is
// one owner's for a band of columns.
#define OWN_PARAMS uint n_owners;
#include "step.glsl"

shared int targets[GROUP_SIZE];
shared uint owned[GROUP_SIZE / 32]; // a bit for each of the targets

void main() {
    ivec2 plane = ivec2(GROUP_ID.z % step.dst.ne.z, GROUP_ID.z / step.dst.ne.z);
    int column = int(GLOBAL_ID), n_rows = step.src[0].ne.y;
    for (int first = 0; first < n_rows; first += int(GROUP_SIZE)) {
        int row = first + int(LOCAL_ID);
        int target = row < n_rows ? Ints(address_of(step.src[1], ivec4(0, row, plane))).at[0] : -1;
        barrier();
        targets[LOCAL_ID] = target;
        if (LOCAL_ID < GROUP_SIZE / 32) {
            owned[LOCAL_ID] = 0;
        }
        barrier();
        if (target >= 0 && target < step.dst.ne.y && uint(target) % step.n_owners == GROUP_ID.y) {
            atomicOr(owned[LOCAL_ID / 32], 1u << LOCAL_ID % 32);
        }
        barrier();
        for (int word = 0; column < step.dst.ne.x && word < GROUP_SIZE / 32; word++) {
            for (uint bits = owned[word]; bits != 0; bits &= bits - 1) {
                int i = 32 * word + findLSB(bits);
                ivec4 at = ivec4(column, targets[i], plane);
                store_at(DST, at, load_at(DST, at) + load_at(SRC(0), ivec4(column, first + i, plane)));
            }
        }
    }
}
