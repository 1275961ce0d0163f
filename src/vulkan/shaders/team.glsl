// Reductions over a team of invocations, for rows.comp, which defines TEAM, INTERLEAVED, SHUFFLE_WIDTH and `lane`.

// In two halves that are used in turn, which saves a barrier.
const uint PARTIALS = GROUP_SIZE / SHUFFLE_WIDTH * INTERLEAVED;
shared float partials[2 * PARTIALS];
uint turn = 0;

float combine(bool maximum, float a, float b) {
    return maximum ? max(a, b) : a + b;
}

// Over so many of a team's invocations as are in one subgroup, and at most `count`.
float shuffled(bool maximum, float value, int count) {
    [[unroll]] for (int distance = 1; distance < SHUFFLE_WIDTH / INTERLEAVED; distance *= 2) {
        if (distance < count) {
            value = combine(maximum, value, subgroupShuffleXor(value, distance * INTERLEAVED));
        }
    }
    return value;
}

// Every invocation of a team gets the same bits.
vec4 reduce(bool maximum, vec4 parts) {
    const int WIDTH = SHUFFLE_WIDTH / INTERLEAVED;
    float value = combine(maximum, combine(maximum, parts.x, parts.y), combine(maximum, parts.z, parts.w));
    value = shuffled(maximum, value, TEAM);
    if (TEAM > WIDTH) {
        turn = PARTIALS - turn;
        int count = TEAM / WIDTH;
        uint first = turn + (LOCAL_ID / INTERLEAVED - lane) / WIDTH * INTERLEAVED + LOCAL_ID % INTERLEAVED;
        if (lane % WIDTH == 0) {
            partials[first + lane / WIDTH * INTERLEAVED] = value;
        }
        barrier();
        value = partials[first + (lane % WIDTH & count - 1) * INTERLEAVED];
        for (int i = lane % WIDTH + WIDTH; i < count; i += WIDTH) {
            value = combine(maximum, value, partials[first + i * INTERLEAVED]);
        }
        value = shuffled(maximum, value, count);
    }
    return vec4(value);
}
