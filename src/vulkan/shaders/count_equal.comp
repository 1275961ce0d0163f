#version 460
// A COUNT_EQUAL step, in one workgroup.
#include "step.glsl"

shared uint total;

void main() {
    if (LOCAL_ID == 0) {
        total = 0;
    }
    barrier();
    uint count = 0;
    for (ivec4 at = ivec4(LOCAL_ID, 0, 0, 0); at.x < step.src[0].ne.x; at.x += int(GROUP_SIZE)) {
        count += uint(Ints(address_of(step.src[0], at)).at[0] == Ints(address_of(step.src[1], at)).at[0]);
    }
    atomicAdd(total, count);
    barrier();
    if (LOCAL_ID == 0) {
        Words2(step.dst.data).at[0] = uvec2(total, 0);
    }
}
