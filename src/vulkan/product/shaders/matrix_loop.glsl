// The main loop and epilogue of a tile on matrix units. The includer defines:
//   COLUMN_LOADS, loaded_column(i)  the quarters that an invocation loads of a step, and their columns
//   IN_STEP                         whether all subgroups must make the same calls to take_columns
//   load_rows(slot, fragment, at)   from the packed filters, where `at` is the offset of the subgroup's first row
//   take_columns(loaded), multiply(slot, fragment), clear_sums()
//   deposit_sums(add)               into the workspace
//   HAS_BLOCKS                      whether there is a finish_from_registers()

const bool ROWS_AHEAD = (AHEAD & 1u) != 0, COLUMNS_AHEAD = (AHEAD & 2u) != 0;

uvec4 columns[DEPTH][COLUMN_LOADS];
uint row_source, column_sources[COLUMN_LOADS];
Walk row_walk, column_walk;

uint part() {
    return PARTS > 1 ? gl_SubgroupID / (ROW_SUBGROUPS * COLUMN_SUBGROUPS) : 0;
}

bool has_results() {
    return row_at(subgroup_corner().x) < step.rows && column_at(subgroup_corner().y) < step.columns;
}

void locate_sources() {
    row_source = (first_filter() + (has_results() ? row_at(subgroup_corner().x) : 0)) * 64;
    uint quarter = gl_SubgroupInvocationID % 4;
    UNROLLED(i, COLUMN_LOADS) {
        int place = subgroup_corner().y + loaded_column(i);
        column_sources[i] =
            PATCH != 0 ? quarter * step.plane + patch_row(place) : image_row(column_at(place)) * 64 + quarter * 16;
    }
}

void load_column_steps() {
    UNROLLED(slot, DEPTH) {
        UNROLLED(i, COLUMN_LOADS) {
            uint offset = column_walk.image + column_sources[i];
            columns[slot][i] = PATCH != 0 ? workspace[offset] : Quarters(step.image + offset).at[0];
        }
        advance(column_walk);
    }
}

void load_row_steps() {
    UNROLLED(slot, DEPTH) {
        UNROLLED(i, ROW_FRAGMENTS) {
            load_rows(slot, i, row_source + row_walk.filters);
        }
        advance(row_walk);
    }
}

// Starts on this subgroup's part of a chunk, and returns the number of its steps, which may be 0 or less.
int start_chunk(int first, int steps) {
    int each = (steps + PARTS - 1) / PARTS, skipped = int(part()) * each, own = min(each, steps - skipped);
    row_walk = column_walk = start_walk(first + min(skipped, steps - 1), own);
    if (PATCH != 0) {
        column_walk.image -= divide(first, step.steps_per_slab) * step.tap_offsets.z;
    }
    if (ROWS_AHEAD) {
        load_row_steps();
    }
    return has_results() ? own : 0;
}

// Multiplies the first `wanted` of the next DEPTH steps.
void run_turn(int wanted) {
    if (!ROWS_AHEAD) {
        load_row_steps();
    }
    if (!COLUMNS_AHEAD) {
        load_column_steps();
    }
    UNROLLED(slot, DEPTH) {
        take_columns(columns[slot]);
        if (slot < wanted) {
            UNROLLED(i, ROW_FRAGMENTS) {
                multiply(slot, i);
            }
        }
    }
    if (COLUMNS_AHEAD) {
        load_column_steps();
    }
    if (ROWS_AHEAD) {
        load_row_steps();
    }
}

void run_chunk(int steps, int own) {
    if (COLUMNS_AHEAD) {
        load_column_steps();
    }
    int done = 0;
    [[dont_unroll]] for (; IN_STEP ? done * PARTS < steps : done + DEPTH <= own; done += DEPTH) {
        run_turn(IN_STEP ? own - done : DEPTH);
    }
    if (!IN_STEP && DEPTH != 1) {
        if (done < own) {
            run_turn(min(own - done, DEPTH - 1));
        }
    }
}

// False when the scales did not suit. Only a first try gives up at the first chunk; otherwise the rest of the patch is
// read for its peaks, so a tile never takes more than three tries.
bool try_sums(bool first_try) {
    clear_sums();
    bool suited = true;
    int first = split_start();
    [[dont_unroll]] do {
        int steps = min(step.steps_per_chunk, split_end() - first), own = start_chunk(first, steps);
        if (PATCH != 0) {
            suited = load_patch(first, steps) && suited;
        }
        if (suited) {
            run_chunk(steps, own);
        }
        first += steps;
        first_try = first_try && !suited;
    } while (PATCH != 0 && first < split_end() && !first_try);
    return suited;
}

// The parts add their sums in turn. Then neighbouring invocations finish neighbours in dst.
void finish_from_workspace() {
    [[dont_unroll]] for (uint turn = 0; turn < PARTS; turn++) {
        barrier();
        if (part() == turn) {
            deposit_sums(turn > 0);
        }
    }
    barrier();
    // An invocation keeps its place along the lines, so that what follows from that is worked out once.
    const int WIDTH = QUADS ? 4 : 1, LINES = TILE_ROWS * TILE_COLUMNS / LINE;
    const int ALONG = LINE / WIDTH < int(GROUP_SIZE) ? LINE / WIDTH : int(GROUP_SIZE), ACROSS = int(GROUP_SIZE) / ALONG;
    const bool WHOLE_TURNS = LINES % (4 * ACROSS) == 0;
    if (GROUP_SIZE % ALONG != 0 && LOCAL_ID >= ALONG * ACROSS) {
        return;
    }
    [[dont_unroll]] for (int place = int(LOCAL_ID % ALONG) * WIDTH; place < LINE; place += ALONG * WIDTH) {
        int fixed_index = ALONG_ROWS ? row_at(place) : column_at(place);
        if (fixed_index >= (ALONG_ROWS ? step.rows : step.columns)) {
            continue;
        }
        vec4 fixed_roots = ALONG_ROWS ? (QUADS ? row_roots(place) : vec4(row_root(place)))
                                      : (QUADS ? column_roots(place) : vec4(column_root(place)));
        [[dont_unroll]] for (int first = int(LOCAL_ID / ALONG); first < LINES; first += 4 * ACROSS) {
            mat4 values;
            ivec4 indices;
            UNROLLED(i, 4) {
                int line = WHOLE_TURNS ? first + i * ACROSS : min(first + i * ACROSS, LINES - 1);
                uint quad = line * LINE_QUADS + place / 4;
                vec4 sums = uintBitsToFloat(QUADS ? workspace[quad] : uvec4(workspace[quad][place % 4]));
                values[i] = unscaled(sums, fixed_roots, vec4(ALONG_ROWS ? column_root(line) : row_root(line)));
                indices[i] = WHOLE_TURNS || first + i * ACROSS < LINES
                                 ? (ALONG_ROWS ? column_at(line) : row_at(line))
                                 : (ALONG_ROWS ? step.columns : step.rows);
            }
            finish_four(values, ALONG_ROWS ? ivec4(fixed_index) : indices, ALONG_ROWS ? indices : ivec4(fixed_index));
        }
    }
}

void main() {
    if (row_at(0) >= step.rows) {
        return;
    }
    locate_sources();
    if (PATCH != 0) {
        guess_scales();
    }
    [[dont_unroll]] for (bool first_try = true; !try_sums(first_try); first_try = false) {
        correct_scales();
    }
    if (QUADS && PARTS == 1 && HAS_BLOCKS) {
        finish_from_registers();
    } else {
        finish_from_workspace();
    }
}
