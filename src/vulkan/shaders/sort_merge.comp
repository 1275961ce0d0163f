#version 460
// Merges the two sorted halves of each run. An invocation finds the place of one entry.
#include "sorting.glsl"

void main() {
    ivec4 at = global_position();
    if (at.w >= step.src[0].ne.w) {
        return;
    }
    int length = RUN / 2, own = at.x & length - 1, sibling = (at.x - own) ^ length;
    uint64_t entry = entry_at(at);
    int low = 0, high = min(length, step.src[0].ne.x - sibling);
    while (low < high) {
        int middle = (low + high) / 2;
        bool precedes = entry_at(ivec4(sibling + middle, at.yzw)) < entry;
        low = precedes ? middle + 1 : low;
        high = precedes ? high : middle;
    }
    put_entry(ivec4(at.x >> findMSB(RUN), at.yzw), own + low, entry);
}
