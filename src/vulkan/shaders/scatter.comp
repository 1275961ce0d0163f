#version 460
// Adds a SCATTER step's rows to dst, or only those that have no slots. Each row of dst belongs to one owner, which adds
// to it in the order of the indices; a workgroup is one owner's for a band of columns, four to an invocation.
#define OWN_PARAMS uint n_owners;
#include "slots.glsl"

const int EACH = 8, ROUND = EACH * int(GROUP_SIZE); // the indices that are looked through at a time
const int BATCH = 8;

shared int targets[ROUND];
shared uint owned[ROUND / 32]; // a bit for each of the targets

// Hashed, so that evenly spaced rows do not all go to one owner.
uint owner_of(int target) {
    uint owner, low;
    umulExtended(uint(target) * 2654435761u, step.n_owners, owner, low);
    return owner;
}

ivec2 plane;
int column;
// The row of dst that was added to last stays in registers, since a common index comes again and again.
int held_target = -1;
vec4 held_sum;

void put_sum() {
    if (held_target >= 0) {
        store4_at(DST, ivec4(column, held_target, plane), held_sum);
    }
}

// Loads a batch of rows before it adds any, so that their waits overlap.
void add_owned(int first) {
    int word = -1;
    uint bits = 0;
    for (bool more = true; more;) {
        int places[BATCH];
        vec4 terms[BATCH];
        [[unroll]] for (int i = 0; i < BATCH; i++) {
            while (bits == 0 && word + 1 < ROUND / 32) {
                bits = owned[++word];
            }
            more = bits != 0;
            places[i] = more ? 32 * word + findLSB(bits) : -1;
            bits &= bits - 1;
        }
        if (places[0] < 0) {
            return;
        }
        [[unroll]] for (int i = 0; i < BATCH; i++) {
            terms[i] = load4_at(SRC(0), ivec4(column, first + max(places[i], places[0]), plane));
        }
        [[unroll]] for (int i = 0; i < BATCH; i++) {
            if (places[i] >= 0) {
                if (targets[places[i]] != held_target) {
                    put_sum();
                    held_target = targets[places[i]];
                    held_sum = load4_at(DST, ivec4(column, held_target, plane));
                }
                held_sum += terms[i];
            }
        }
    }
}

void main() {
    if (HAS_SLOTS && COUNT(OVERFLOW_PLACE) == 0) {
        return;
    }
    plane = ivec2(GROUP_ID.z % step.dst.ne.z, GROUP_ID.z / step.dst.ne.z);
    column = 4 * int(GLOBAL_ID);
    int n_rows = step.src[0].ne.y;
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
            if (owner_of(target) == GROUP_ID.y && uint(target) < uint(step.dst.ne.y) && first + place < n_rows &&
                (!HAS_SLOTS || COUNT(table_row(target, plane)) > SLOTS)) {
                targets[place] = target;
                atomicOr(owned[place / 32], 1u << place % 32);
            }
        }
        barrier();
        if (column < step.dst.ne.x) {
            add_owned(first);
        }
    }
    put_sum();
}
