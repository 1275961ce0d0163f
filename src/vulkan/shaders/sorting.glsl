// A pass of a SORT step makes KEPT sorted entries of each RUN of its source. An entry is a key above its index, so no
// two are equal. The first source holds floats and the last result indices; all between hold entries.
#include "math/order.h"
#include "step.glsl"

#define RUN step.ints[1]
#define KEPT step.ints[2]

ARRAY(Entries, uint64_t, 8);

uint64_t entry_at(ivec4 at) {
    uint64_t address = address_of(step.src[0], at);
    if (SRC0_TYPE != TYPE_F32) {
        return Entries(address).at[0];
    }
    int bits = Ints(address).at[0], key = LT_SORT_KEY(bits);
    return packUint2x32(uvec2(at.x, uint(step.ints[0] != 0 ? -key : key) ^ 0x80000000u));
}

// `run` counts runs along its first axis.
void put_entry(ivec4 run, int place, uint64_t entry) {
    ivec4 at = ivec4(run.x * KEPT + place, run.yzw);
    if (place >= KEPT || at.x >= step.dst.ne.x) {
        return;
    }
    if (DST_TYPE == TYPE_I32) {
        Words(address_of(step.dst, at)).at[0] = uint(entry);
    } else {
        Entries(address_of(step.dst, at)).at[0] = entry;
    }
}
