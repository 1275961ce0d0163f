// A workgroup packs its own patch of an F32 image into shared memory, a chunk of slabs at a time, which saves a pass
// over the image and up to three dispatches. The patch is [slab][quarter][row], with step.plane rows to a quarter.
//
// With taps a tile is a rectangle of one item, and its patch has one scale. Without, each column has a row and a scale.
// Scales start as a guess, and the peaks found on the way tell whether the tile must be done again with others.
#ifndef PATCH_GLSL
#define PATCH_GLSL

// The fields of PATCH, as in product.h.
const bool CHANNELS_FIRST = (PATCH & 2u) != 0, CHANNEL_QUADS = (PATCH & 4u) != 0, WHOLE_SLABS = (PATCH & 8u) != 0;
const int FOLDED_CHANNELS = int(PATCH >> 8 & 255u), FOLD_X = int(PATCH >> 16 & 255u), FOLD_Y = int(PATCH >> 24);

// A unit is 8 channels of a row. An invocation takes a batch of one row's units, which lie RUN apart.
const int UNITS_PER_SLAB = SPLIT ? 2 : 4, BATCH = 4, RUN = CHANNELS_FIRST ? UNITS_PER_SLAB : 1;
// Never under 4, so that all shared arrays stay aligned for matrices, in whatever order they are laid out.
const int SCALES = PATCH == 0 || HAS_TAPS ? 4 : TILE_COLUMNS;

shared uint peaks[SCALES];
shared int exponents[SCALES];

// The first x and y of the tile, and its item.
ivec3 rectangle_corner() {
    return position_in(tile_position().y, step.patch_tiles) *
           ivec3(1 << step.width_shift, TILE_COLUMNS >> step.width_shift, 1);
}

ivec2 rectangle_offset(int place) {
    return ivec2(place & (1 << step.width_shift) - 1, place >> step.width_shift);
}

int rectangle_column(int place) {
    ivec3 at = rectangle_corner() + ivec3(rectangle_offset(place), 0);
    ivec2 outputs = ivec2(step.outputs[0].value, step.outputs[1].value);
    return all(lessThan(at.xy, outputs)) ? (at.z * outputs.y + at.y) * outputs.x + at.x : step.columns;
}

// The row under the first tap of a place in the tile.
uint patch_row(int place) {
    ivec2 rows = rectangle_offset(place) * step.pitch.xy;
    return HAS_TAPS ? rows.x + rows.y : min(place, step.patch_rows.value - 1);
}

// The x, y and item in the image where a row's window starts.
ivec3 pixel_of(uint row) {
    ivec3 at;
    if (HAS_TAPS) {
        uint line = divide(row, step.patch_width);
        at = rectangle_corner() * ivec3(step.patch_pitch, 1) + ivec3(row - line * step.patch_width.value, line, 0);
    } else {
        at = position_in(column_index(tile_position().y * TILE_COLUMNS + int(row)), step.outputs);
    }
    return ivec3(at.xy * step.stride - step.pad, at.z);
}

// The window of a first layer, whose channels and taps together fill one batch.
float read_folded(ivec3 pixel, int channel) {
    const int ACROSS = FOLD_X > 0 ? FOLD_X : 1, DOWN = FOLD_Y > 0 ? FOLD_Y : 1;
    ivec2 at = pixel.xy + ivec2(channel % ACROSS, channel / ACROSS % DOWN) * step.dilation;
    ivec4 offsets = ivec4(channel / (ACROSS * DOWN), at, pixel.z) * step.image_nb;
    bool inside = all(lessThan(uvec2(at), uvec2(step.image_ne.yz)));
    return inside ? Inputs(step.image + uint(offsets.x + offsets.y + offsets.z + offsets.w)).at[0] : 0.0;
}

// Four channels from `unit_start + first` of the pixel at that offset. Those that do not exist are read from the last.
vec4 read_channels(uint pixel, int unit_start, int first) {
    int channel = unit_start + first;
    vec4 values;
    if (CHANNEL_QUADS) {
        uint offset = pixel + (WHOLE_SLABS ? unit_start : min(channel, step.image_ne.x - 4)) * 4;
        values = uintBitsToFloat(Quarters(step.image + offset).at[WHOLE_SLABS ? first / 4 : 0]);
    }
    UNROLLED(i, (CHANNEL_QUADS ? 0 : 4)) {
        uint64_t plane = step.image + uint(WHOLE_SLABS ? (first + i) * step.image_nb.x : 0);
        uint offset = pixel + (WHOLE_SLABS ? unit_start : min(channel + i, step.image_ne.x - 1)) * step.image_nb.x;
        values[i] = Inputs(plane + offset).at[0];
    }
    return WHOLE_SLABS ? values : mix(vec4(0), values, lessThan(channel + ivec4(0, 1, 2, 3), ivec4(step.image_ne.x)));
}

// `first` counts from the chunk's first unit, which is `skipped` units into the row.
void read_batch(uint row, int skipped, int first, int units, out vec4 values[BATCH][2]) {
    ivec3 pixel = pixel_of(row), offsets = pixel * step.image_nb.yzw;
    UNROLLED(i, BATCH) UNROLLED(h, 2) {
        values[i][h] = vec4(0);
    }
    if (FOLDED_CHANNELS != 0) {
        UNROLLED(channel, FOLDED_CHANNELS) {
            values[channel / 8][channel / 4 % 2][channel % 4] = read_folded(pixel, channel);
        }
    } else if (all(lessThan(uvec2(pixel.xy), uvec2(step.image_ne.yz)))) {
        UNROLLED(i, BATCH) UNROLLED(h, 2) {
            int unit = skipped + min(first + i * RUN, units - 1);
            values[i][h] = read_channels(offsets.x + offsets.y + offsets.z, unit * 8, h * 4);
        }
    }
}

void write_unit(uint row, int unit, vec4 first, vec4 second) {
    if (SPLIT) {
        workspace[unit * 2 * step.plane + row] = split_halves_of(first);
        workspace[(unit * 2 + 1) * step.plane + row] = split_halves_of(second);
    } else {
        workspace[unit * step.plane + row] = halves_of(first, second);
    }
}

// Neighbouring invocations read neighbouring addresses.
void pack_patch(int first_slab, int slabs) {
    int units = slabs * UNITS_PER_SLAB;
    uint count = uint(units + BATCH * RUN - 1) / (BATCH * RUN) * RUN * step.patch_rows.value, own_peak = 0;
    [[dont_unroll]] for (uint index = LOCAL_ID; index < count; index += GROUP_SIZE) {
        uint batch = divide(index / RUN, step.patch_rows), row = index / RUN - batch * step.patch_rows.value;
        int first = int(batch * BATCH * RUN + index % RUN);
        vec4 values[BATCH][2];
        read_batch(row, first_slab * UNITS_PER_SLAB, first, units, values);
        float scale = power_of_two(-exponents[HAS_TAPS ? 0 : row]);
        uint peak = 0;
        UNROLLED(i, BATCH) {
            peak = max(peak, max(peak_of(values[i][0]), peak_of(values[i][1])));
            if (BATCH * RUN == UNITS_PER_SLAB || first + i * RUN < units) {
                write_unit(row, first + i * RUN, values[i][0] * scale, values[i][1] * scale);
            }
        }
        if (!HAS_TAPS) {
            atomicMax(peaks[row], peak);
        }
        own_peak = max(own_peak, peak);
    }
    if (HAS_TAPS) {
        atomicMax(peaks[0], own_peak);
    }
}

// Runs over the scales with `count` invocations, of which this is number `own`.
#define FOR_SCALES(i, own, count) \
    [[dont_unroll]] for (uint i = own; i < (HAS_TAPS ? 1 : SCALES); i += count)

void guess_scales() {
    FOR_SCALES(i, LOCAL_ID, GROUP_SIZE) {
        peaks[i] = 0;
        exponents[i] = GUESSED_EXPONENT;
    }
}

// Packs the slabs of these steps. False, in the whole workgroup, when a scale does not suit all that was read so far.
bool load_patch(int first_step, int steps) {
    barrier();
    pack_patch(int(divide(first_step, step.steps_per_slab)), int(divide(steps, step.steps_per_slab)));
    barrier();
    bool suited = true;
    FOR_SCALES(i, gl_SubgroupInvocationID, gl_SubgroupSize) {
        suited = suits(exponents[i], peaks[i]) && suited;
    }
    return subgroupAll(suited);
}

void correct_scales() {
    barrier();
    FOR_SCALES(i, LOCAL_ID, GROUP_SIZE) {
        exponents[i] = exponent_for(peaks[i], 6);
    }
}

#endif
