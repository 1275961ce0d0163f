// Packs src[0], indexed [channel, x, y, item], as pack.h describes. Each invocation makes one quarter of a slab for
// two neighbouring rows. The includer defines packed_quarter(), which turns the quarter's values into its 16 bytes.
#define OWN_PARAMS                                                                                                    \
    uint64_t packed, roots, peaks;                                                                                    \
    Divisor extent[2], taps[2], folded[2];                                                                            \
    int rows, steps, steps_per_group, row_groups;
#include "divisor.glsl"
#include "operand.glsl"
#include "halves.glsl"

layout(constant_id = 1) const uint FORMAT = 0;
layout(constant_id = 2) const uint ORDER = 0;
// Of rows in a workgroup. Its other invocations take different steps of the same rows.
layout(constant_id = 3) const int PAIRS = 8;
layout(constant_id = 4) const bool WHOLE_SLABS = false; // whether the channels fill the last slab
layout(constant_id = 5) const bool FOLDED = false;
layout(constant_id = 6) const bool HAS_TAPS = false;
layout(constant_id = 7) const uint SCALING = 0;

const uint FORMAT_F32 = 0, FORMAT_HALF = 1, FORMAT_SPLIT = 2;
const uint UNSCALED = 0, BY_ROW = 1, GUESSED = 2, CORRECTED = 3; // see pack.c
const uint BY_QUARTER = 0, BY_HALF = 1, BY_FRAGMENT = 2;

const int QUADS_PER_QUARTER = FORMAT == FORMAT_HALF ? 2 : 1;
const int STEP_LANES = int(GROUP_SIZE) / 4 / PAIRS;
const int BATCH = 4 / QUADS_PER_QUARTER; // steps read before any is written

ivec2 exponents_for(uvec2 peaks) {
    return ivec2(exponent_for(peaks.x, 0), exponent_for(peaks.y, 0));
}

uvec4 packed_quarter(vec4 first, vec4 second);

ivec4 corners[2]; // of the rows' windows in src[0]
vec4 quads[BATCH][2][2];

bool inside(ivec4 at) {
    return all(lessThan(uvec4(at), uvec4(step.src[0].ne)));
}

ivec4 nearest(ivec4 at) {
    return clamp(at, ivec4(0), step.src[0].ne - 1);
}

// Reads without branching, from the nearest place that exists. write_batch zeroes the rows that do not.
vec4 read_quad(int row, int step_index, int quad) {
    ivec3 tap = HAS_TAPS ? position_in(step_index, step.taps) : ivec3(0, 0, step_index);
    int channel = ((tap.z * 4 + int(LOCAL_ID & 3)) * QUADS_PER_QUARTER + quad) * 4;
    if (!FOLDED) {
        return operand_quad(nearest(corners[row]) + ivec4(channel, tap.xy, 0), WHOLE_SLABS);
    }
    vec4 values;
    [[unroll]] for (int i = 0; i < 4; i++) {
        ivec3 fold = position_in(channel + i, step.folded);
        ivec4 at = corners[row] + ivec4(fold.z, tap.xy + fold.xy * step.dilation, 0);
        values[i] = mix(0.0, load_at(SRC(0), nearest(at)), inside(at));
    }
    return values;
}

void read_batch(int first_step) {
    [[unroll]] for (int i = 0; i < BATCH; i++) {
        [[unroll]] for (int k = 0; k < 4; k++) {
            int step_index = min(first_step + i * STEP_LANES, step.steps - 1);
            quads[i][k / 2][k % 2] = k % 2 < QUADS_PER_QUARTER ? read_quad(k / 2, step_index, k % 2) : vec4(0);
        }
    }
}

uvec2 batch_peaks() {
    uvec2 peaks = uvec2(0);
    [[unroll]] for (int i = 0; i < BATCH; i++) {
        [[unroll]] for (int quad = 0; quad < QUADS_PER_QUARTER; quad++) {
            peaks = max(peaks, uvec2(peak_of(quads[i][0][quad]), peak_of(quads[i][1][quad])));
        }
    }
    return peaks;
}

void write_quarters(int row, int step_index, uvec4 upper, uvec4 lower) {
    Words4 plane = Words4(step.packed + uint(step_index * step.rows * 64));
    uint quarter = LOCAL_ID & 3;
    if (ORDER == BY_FRAGMENT) {
        uint at = (uint(row) / 32 * 2 + uint(row) / 2 % 2) * 64 + uint(row) % 32 / 4 * 4 + quarter;
        plane.at[at] = uvec4(upper.x, lower.x, upper.y, lower.y);
        plane.at[at + 32] = uvec4(upper.z, lower.z, upper.w, lower.w);
    } else if (ORDER == BY_HALF) {
        uint at = uint(row) / 16 * 128 + uint(row) % 16 * 4 + quarter;
        [[unroll]] for (int i = 0; i < 4; i++) {
            uvec4 words = i < 2 ? upper : lower;
            Words2(plane).at[at + i / 2 * 4 + i % 2 * 64] = i % 2 == 0 ? words.xy : words.zw;
        }
    } else {
        plane.at[row * 4 + quarter] = upper;
        plane.at[row * 4 + 4 + quarter] = lower;
    }
}

void write_batch(int row, int first_step, ivec2 exponents) {
    vec2 scales = vec2(power_of_two(-exponents.x), power_of_two(-exponents.y));
    if (SCALING != UNSCALED && first_step == 0 && (LOCAL_ID & 3) == 0) {
        Floats2(step.roots).at[row / 2] = vec2(power_of_two(exponents.x >> 1), power_of_two(exponents.y >> 1));
    }
    [[unroll]] for (int i = 0; i < BATCH; i++) {
        uvec4 quarters[2];
        [[unroll]] for (int r = 0; r < 2; r++) {
            quarters[r] = packed_quarter(quads[i][r][0] * scales[r], quads[i][r][1] * scales[r]);
            quarters[r] = mix(uvec4(0), quarters[r], bvec4(FOLDED || inside(corners[r])));
        }
        if (first_step + i * STEP_LANES < step.steps) {
            write_quarters(row, first_step + i * STEP_LANES, quarters[0], quarters[1]);
        }
    }
}

// Returns the first of this invocation's rows.
int locate_rows(uint row_group) {
    int row = int(row_group * PAIRS + LOCAL_ID / 4 % PAIRS) * 2;
    [[unroll]] for (int i = 0; i < 2; i++) {
        ivec3 at = position_in(row + i, step.extent);
        corners[i] = ivec4(0, at.xy * step.stride - step.pad, at.z);
    }
    return row;
}

uvec2 quarters_peak(uvec2 peaks) {
    peaks = max(peaks, subgroupShuffleXor(peaks, 1));
    return max(peaks, subgroupShuffleXor(peaks, 2));
}

shared uint row_peaks[2 * PAIRS];

// The workgroup has whole rows. It reads them for their peaks, last batch first, and then all but the first again.
void pack_by_row(int first_step) {
    int row = locate_rows(GROUP_ID.x), batches = (step.steps - 1) / (BATCH * STEP_LANES) + 1;
    uint own = LOCAL_ID / 4 % PAIRS * 2;
    if (LOCAL_ID < 2 * PAIRS) {
        row_peaks[LOCAL_ID] = 0;
    }
    uvec2 peaks = uvec2(0);
    [[dont_unroll]] for (int batch = 1 - batches; batch < batches; batch++) {
        read_batch(first_step + abs(batch) * BATCH * STEP_LANES);
        if (batch <= 0) {
            peaks = max(peaks, batch_peaks());
        }
        if (batch == 0) {
            peaks = quarters_peak(peaks);
            barrier();
            if ((LOCAL_ID & 3) == 0) {
                atomicMax(row_peaks[own], peaks.x);
                atomicMax(row_peaks[own + 1], peaks.y);
            }
            barrier();
            peaks = uvec2(row_peaks[own], row_peaks[own + 1]);
        }
        if (batch >= 0) {
            write_batch(row, first_step + batch * BATCH * STEP_LANES, exponents_for(peaks));
        }
    }
}

ivec2 items() {
    return ivec2(nearest(corners[0]).w, nearest(corners[1]).w);
}

uvec2 item_peaks() {
    return uvec2(Words(step.peaks).at[items().x], Words(step.peaks).at[items().y]);
}

// Only exponents matter, so few invocations find anything to add to what is `known`.
void raise_item_peaks(uvec2 known) {
    uvec2 peaks = batch_peaks() & 0xff000000u;
    bool one_item = subgroupAllEqual(items()) && items().x == items().y;
    peaks = one_item ? uvec2(subgroupMax(max(peaks.x, peaks.y)), 0) : quarters_peak(peaks);
    [[unroll]] for (int i = 0; i < 2; i++) {
        if ((one_item ? subgroupElect() : (LOCAL_ID & 3) == 0) && peaks[i] > known[i]) {
            Words all = Words(step.peaks);
            atomicMax(all.at[items()[i]], peaks[i]);
        }
    }
}

// A workgroup has a run of ints[0] groups of rows and one of ints[1] groups of steps, and usually nothing to do.
void correct(int first_step) {
    uint first = GROUP_ID.x * step.ints[0], end = min(first + step.ints[0], step.row_groups);
    int end_step = min(first_step + step.ints[1] * step.steps_per_group, step.steps);
    [[dont_unroll]] for (uint row_group = first; row_group < end; row_group++) {
        int row = locate_rows(row_group);
        uvec2 peaks = item_peaks();
        bvec2 fails = bvec2(!suits(GUESSED_EXPONENT, peaks.x), !suits(GUESSED_EXPONENT, peaks.y));
        [[dont_unroll]] for (int at = first_step; any(fails) && at < end_step; at += step.steps_per_group) {
            read_batch(at);
            write_batch(row, at, mix(ivec2(GUESSED_EXPONENT), exponents_for(peaks), fails));
        }
    }
}

void main() {
    int step_group = int(GROUP_ID.y) * (SCALING == CORRECTED ? step.ints[1] : 1);
    int first_step = step_group * step.steps_per_group + int(LOCAL_ID) / (4 * PAIRS);
    if (SCALING == BY_ROW) {
        pack_by_row(first_step);
    } else if (SCALING == CORRECTED) {
        correct(first_step);
    } else {
        int row = locate_rows(GROUP_ID.x);
        uvec2 known = SCALING == GUESSED ? item_peaks() : uvec2(0);
        read_batch(first_step);
        write_batch(row, first_step, ivec2(SCALING == GUESSED ? GUESSED_EXPONENT : 0));
        if (SCALING == GUESSED) {
            raise_item_peaks(known);
        }
    }
}
