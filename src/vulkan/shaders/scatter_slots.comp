#version 460
// The passes of a SCATTER step that fill its slots, and that sum the rows in them.
#include "slots.glsl"

layout(constant_id = 1) const bool SUMS = false;

void claim_slot() {
    ivec4 at = global_position();
    if (at.w >= step.src[1].ne.w) {
        return;
    }
    int target = Ints(address_of(step.src[1], at)).at[0];
    if (uint(target) < uint(step.src[3].ne.y)) {
        Ints counts = Ints(step.src[2].data); // Metal needs a variable behind an atomic
        int slot = atomicAdd(counts.at[table_row(target, at.zw)], 1);
        if (slot < SLOTS) {
            Ints(address_of(step.src[3], ivec4(slot, target, at.zw))).at[0] = at.y;
        } else if (slot == SLOTS) {
            atomicOr(counts.at[OVERFLOW_PLACE], 1);
        }
    }
}

// The slots were claimed in any order, so each turn takes the least that is left. Two quads keep more loads in flight.
void sum_slots() {
    int pairs = int(step.grid.lengths[0].value);
    ivec4 at = global_position() * ivec4(4, 1, 1, 1);
    if (at.w >= step.dst.ne.w) {
        return;
    }
    Words4 slots = Words4(address_of(step.src[3], ivec4(0, at.yzw)));
    int count = COUNT(table_row(at.y, at.zw));
    uvec4 low = mix(uvec4(~0u), slots.at[0], lessThan(ivec4(0, 1, 2, 3), ivec4(count)));
    uvec4 high = mix(uvec4(~0u), slots.at[1], lessThan(ivec4(4, 5, 6, 7), ivec4(count)));
    vec4 sums[2] = {vec4(0), vec4(0)};
    uint from = 0;
    for (int left = count > SLOTS ? 0 : count; left > 0; left--) {
        uvec4 least = min(low - from, high - from); // those before `from` wrap around
        from += min(min(least.x, least.y), min(least.z, least.w));
        [[unroll]] for (int i = 0; i < 2; i++) {
            sums[i] += load4_at(SRC(0), ivec4(at.x + 4 * i * pairs, from, at.zw));
        }
        from++;
    }
    [[unroll]] for (int i = 0; i < 2; i++) {
        store4_at(DST, at + ivec4(4 * i * pairs, 0, 0, 0), sums[i]);
    }
}

void main() {
    if (SUMS) {
        sum_slots();
    } else {
        claim_slot();
    }
}
