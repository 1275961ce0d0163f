// Packs src[0], indexed [channel, x, y, item], as pack.h describes. Each invocation makes one quarter of a slab for
// two neighbouring rows. The includer defines packed_quarter(), which turns the quarter's values into its 16 bytes.
#define OWN_PARAMS                                                                                                    \
    uint64_t packed, scales, peaks;                                                                                   \
    Divisor extent[2], taps[2], folded[2];                                                                            \
    int rows, steps, steps_per_group, row_groups;
#include "divisor.glsl"
#include "operand.glsl"

layout(constant_id = 1) const uint FORMAT = 0;
layout(constant_id = 2) const bool FRAGMENT_ORDER = false;
// Of rows in a workgroup. Its other invocations take different steps of the same rows.
layout(constant_id = 3) const int PAIRS = 8;
layout(constant_id = 4) const bool WHOLE_SLABS = false; // whether the channels fill the last slab
layout(constant_id = 5) const bool FOLDED = false;
layout(constant_id = 6) const bool HAS_TAPS = false;
layout(constant_id = 7) const uint SCALING = 0;

const uint FORMAT_F32 = 0, FORMAT_HALF = 1, FORMAT_SPLIT = 2;
const uint UNSCALED = 0, BY_ROW = 1, GUESSED = 2, CORRECTED = 3; // see pack.c

const int QUADS_PER_QUARTER = FORMAT == FORMAT_HALF ? 2 : 1;
const int STEP_LANES = int(GROUP_SIZE) / 4 / PAIRS;
const int BATCH = 4 / QUADS_PER_QUARTER; // steps read before any is written

// A scale is 2^-exponent. The best puts the peak in [2^14, 2^15). With the guess, a peak in [2^-7, 2^9) is finite in
// f16, and what underflows is under 2^-24 of it.
const int GUESSED_EXPONENT = -6;

ivec2 best_exponents(vec2 peaks) {
    return max((floatBitsToInt(peaks) >> 23) - 127 - 14, -126);
}

bvec2 guess_fails(vec2 peaks) {
    return greaterThan(uvec2(GUESSED_EXPONENT - best_exponents(peaks)), uvec2(15));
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
        values[i] = inside(at) ? load_at(SRC(0), at) : 0.0;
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

vec2 batch_peaks() {
    vec2 peaks = vec2(0);
    [[unroll]] for (int i = 0; i < BATCH; i++) {
        [[unroll]] for (int quad = 0; quad < QUADS_PER_QUARTER; quad++) {
            peaks = max(peaks, vec2(finite_peak(quads[i][0][quad]), finite_peak(quads[i][1][quad])));
        }
    }
    return peaks;
}

void write_quarters(int row, int step_index, uvec4 upper, uvec4 lower) {
    Words4 plane = Words4(step.packed + uint(step_index * step.rows * 64));
    uint quarter = LOCAL_ID & 3;
    if (FRAGMENT_ORDER) {
        uint at = (uint(row) / 32 * 2 + uint(row) / 2 % 2) * 64 + uint(row) % 32 / 4 * 4 + quarter;
        plane.at[at] = uvec4(upper.x, lower.x, upper.y, lower.y);
        plane.at[at + 32] = uvec4(upper.z, lower.z, upper.w, lower.w);
    } else {
        plane.at[row * 4 + quarter] = upper;
        plane.at[row * 4 + 4 + quarter] = lower;
    }
}

void write_batch(int row, int first_step, ivec2 exponents) {
    vec2 scales = intBitsToFloat((127 - exponents) << 23);
    if (SCALING != UNSCALED && first_step == 0 && (LOCAL_ID & 3) == 0) {
        Floats2(step.scales).at[row / 2] = intBitsToFloat((127 + exponents) << 23);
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

vec2 quarters_peak(vec2 peaks) {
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
    vec2 peaks = vec2(0);
    [[dont_unroll]] for (int batch = 1 - batches; batch < batches; batch++) {
        read_batch(first_step + abs(batch) * BATCH * STEP_LANES);
        if (batch <= 0) {
            peaks = max(peaks, batch_peaks());
        }
        if (batch == 0) {
            peaks = quarters_peak(peaks);
            barrier();
            if ((LOCAL_ID & 3) == 0) {
                atomicMax(row_peaks[own], floatBitsToUint(peaks.x));
                atomicMax(row_peaks[own + 1], floatBitsToUint(peaks.y));
            }
            barrier();
            peaks = uintBitsToFloat(uvec2(row_peaks[own], row_peaks[own + 1]));
        }
        if (batch >= 0) {
            write_batch(row, first_step + batch * BATCH * STEP_LANES, best_exponents(peaks));
        }
    }
}

ivec2 items() {
    return ivec2(nearest(corners[0]).w, nearest(corners[1]).w);
}

vec2 item_peaks() {
    return vec2(Floats(step.peaks).at[items().x], Floats(step.peaks).at[items().y]);
}

// Only exponents matter, so few invocations find anything to add to what is `known`.
void raise_item_peaks(vec2 known) {
    vec2 peaks = batch_peaks();
    bool one_item = subgroupAllEqual(items()) && items().x == items().y;
    peaks = one_item ? vec2(subgroupMax(max(peaks.x, peaks.y)), 0) : quarters_peak(peaks);
    uvec2 exponent_bits = floatBitsToUint(peaks) & 0x7f800000u;
    [[unroll]] for (int i = 0; i < 2; i++) {
        if ((one_item ? subgroupElect() : (LOCAL_ID & 3) == 0) && exponent_bits[i] > floatBitsToUint(known[i])) {
            atomicMax(Words(step.peaks).at[items()[i]], exponent_bits[i]);
        }
    }
}

// A workgroup has a run of ints[0] groups of rows, and usually nothing to do.
void correct(int first_step) {
    uint first = GROUP_ID.x * step.ints[0], end = min(first + step.ints[0], step.row_groups);
    [[dont_unroll]] for (uint row_group = first; row_group < end; row_group++) {
        int row = locate_rows(row_group);
        bvec2 fails = guess_fails(item_peaks());
        if (any(fails)) {
            read_batch(first_step);
            write_batch(row, first_step, mix(ivec2(GUESSED_EXPONENT), best_exponents(item_peaks()), fails));
        }
    }
}

void main() {
    int first_step = int(GROUP_ID.y) * step.steps_per_group + int(LOCAL_ID) / (4 * PAIRS);
    if (SCALING == BY_ROW) {
        pack_by_row(first_step);
    } else if (SCALING == CORRECTED) {
        correct(first_step);
    } else {
        int row = locate_rows(GROUP_ID.x);
        vec2 known = SCALING == GUESSED ? item_peaks() : vec2(0);
        read_batch(first_step);
        write_batch(row, first_step, ivec2(SCALING == GUESSED ? GUESSED_EXPONENT : 0));
        if (SCALING == GUESSED) {
            raise_item_peaks(known);
        }
    }
}
