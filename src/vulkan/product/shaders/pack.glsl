// Packs src[0], indexed [channel, x, y, item], as pack.h describes. Each invocation makes one quarter of a slab for
// two neighbouring rows. The includer defines packed_quarter(), which turns the quarter's values into its 16 bytes.
#define OWN_PARAMS                                                                                                    \
    uint64_t packed, scales, peaks;                                                                                   \
    ivec2 extent, taps, folded;                                                                                       \
    int rows, steps, steps_per_group;
#include "operand.glsl"

layout(constant_id = 1) const uint FORMAT = 0;
layout(constant_id = 2) const bool FRAGMENT_ORDER = false;
// Of rows in a workgroup. Its other invocations take different steps of the same rows.
layout(constant_id = 3) const int PAIRS = 8;
layout(constant_id = 4) const bool QUADS = false;
layout(constant_id = 5) const bool FOLDED = false;
layout(constant_id = 6) const bool HAS_TAPS = false;
// Whether step.peaks has each item's peak. Otherwise a workgroup has whole rows, and finds theirs.
layout(constant_id = 7) const bool PEAKS_GIVEN = false;

const uint FORMAT_F32 = 0, FORMAT_HALF = 1, FORMAT_SPLIT = 2;
const int QUADS_PER_QUARTER = FORMAT == FORMAT_HALF ? 2 : 1;
const int STEP_LANES = int(GROUP_SIZE) / 4 / PAIRS;
const int BATCH = 4 / QUADS_PER_QUARTER; // steps read before any is written

uvec4 packed_quarter(vec4 first, vec4 second);

ivec4 corners[2]; // of the rows' windows in src[0]

bool inside(ivec4 at) {
    return all(lessThan(uvec4(at), uvec4(step.src[0].ne)));
}

vec4 read_quad(int row, int step_index, int quad) {
    ivec4 tap = HAS_TAPS ? unravel(step_index, ivec4(step.taps, 0x7fffffff, 1)) : ivec4(0, 0, step_index, 0);
    int channel = ((tap.z * 4 + int(LOCAL_ID & 3)) * QUADS_PER_QUARTER + quad) * 4;
    ivec4 at = corners[row] + ivec4(0, tap.xy, 0);
    vec4 values = vec4(0);
    if (FOLDED) {
        [[unroll]] for (int i = 0; i < 4; i++) {
            ivec4 fold = unravel(channel + i, ivec4(step.folded, 0x7fffffff, 1));
            ivec4 source = at + ivec4(fold.z, fold.xy * step.dilation, 0);
            if (inside(source)) {
                values[i] = load_at(SRC(0), source);
            }
        }
    } else if (inside(ivec4(channel, at.yzw))) {
        values = operand_quad(ivec4(channel, at.yzw), QUADS);
    }
    return values;
}

vec4 quads[BATCH][2][2];

void read_batch(int first_step, int end) {
    [[unroll]] for (int i = 0; i < BATCH; i++) {
        [[unroll]] for (int row = 0; row < 2; row++) {
            [[unroll]] for (int quad = 0; quad < 2; quad++) {
                bool wanted = quad < QUADS_PER_QUARTER && first_step + i * STEP_LANES < end;
                quads[i][row][quad] = wanted ? read_quad(row, first_step + i * STEP_LANES, quad) : vec4(0);
            }
        }
    }
}

shared uint row_peaks[2 * PAIRS];

// Leaves the first batch in `quads`.
vec2 find_peaks(int pair, int first_step) {
    if (LOCAL_ID < 2 * PAIRS) {
        row_peaks[LOCAL_ID] = 0;
    }
    barrier();
    vec2 peaks = vec2(0);
    for (int batch = (step.steps - 1) / (BATCH * STEP_LANES); batch >= 0; batch--) {
        read_batch(first_step + batch * BATCH * STEP_LANES, step.steps);
        [[unroll]] for (int i = 0; i < 2 * BATCH; i++) {
            peaks = max(peaks, vec2(finite_peak(quads[i / 2][0][i % 2]), finite_peak(quads[i / 2][1][i % 2])));
        }
    }
    peaks = max(peaks, subgroupShuffleXor(peaks, 1));
    peaks = max(peaks, subgroupShuffleXor(peaks, 2));
    if ((LOCAL_ID & 3) == 0) {
        atomicMax(row_peaks[2 * pair], floatBitsToUint(peaks.x));
        atomicMax(row_peaks[2 * pair + 1], floatBitsToUint(peaks.y));
    }
    barrier();
    return uintBitsToFloat(uvec2(row_peaks[2 * pair], row_peaks[2 * pair + 1]));
}

void write_quarters(int row, int step_index, uvec4 upper, uvec4 lower) {
    Words4 plane = Words4(step.packed + uint64_t(step_index) * uint(step.rows * 64));
    uint quarter = LOCAL_ID & 3;
    if (FRAGMENT_ORDER) {
        uint at = (row / 32 * 2 + row / 2 % 2) * 64 + row % 32 / 4 * 4 + quarter;
        plane.at[at] = uvec4(upper.x, lower.x, upper.y, lower.y);
        plane.at[at + 32] = uvec4(upper.z, lower.z, upper.w, lower.w);
    } else {
        plane.at[row * 4 + quarter] = upper;
        plane.at[row * 4 + 4 + quarter] = lower;
    }
}

void main() {
    int pair = int(LOCAL_ID) / 4 % PAIRS, row = (int(GROUP_ID.x) * PAIRS + pair) * 2;
    [[unroll]] for (int i = 0; i < 2; i++) {
        ivec3 at = unravel(row + i, ivec4(step.extent, 0x7fffffff, 1)).xyz;
        corners[i] = ivec4(0, at.xy * step.stride - step.pad, at.z);
    }
    int begin = int(GROUP_ID.y) * step.steps_per_group, end = min(begin + step.steps_per_group, step.steps);
    int first_step = begin + int(LOCAL_ID) / (4 * PAIRS);
    const bool finds_peaks = FORMAT != FORMAT_F32 && !PEAKS_GIVEN;
    vec2 peaks = vec2(1), scales = vec2(1);
    if (finds_peaks) {
        peaks = find_peaks(pair, first_step);
    } else {
        [[unroll]] for (int i = 0; i < 2 && PEAKS_GIVEN; i++) {
            peaks[i] = Floats(step.peaks).at[min(corners[i].w, step.src[0].ne.w - 1)];
        }
        read_batch(first_step, end);
    }
    if (FORMAT != FORMAT_F32) {
        // The peak goes to [2^14, 2^15), which leaves the most room below it.
        ivec2 exponents = max((floatBitsToInt(peaks) >> 23) - 127 - 14, -126);
        scales = intBitsToFloat((127 - exponents) << 23);
        if (first_step == 0 && (LOCAL_ID & 3) == 0) {
            Floats2(step.scales).at[row / 2] = intBitsToFloat((127 + exponents) << 23);
        }
    }
    while (true) {
        [[unroll]] for (int i = 0; i < BATCH; i++) {
            if (first_step + i * STEP_LANES < end) {
                write_quarters(row, first_step + i * STEP_LANES,
                               packed_quarter(quads[i][0][0] * scales.x, quads[i][0][1] * scales.x),
                               packed_quarter(quads[i][1][0] * scales.y, quads[i][1][1] * scales.y));
            }
        }
        first_step += BATCH * STEP_LANES;
        if (first_step >= end) {
            break;
        }
        read_batch(first_step, end);
    }
}
