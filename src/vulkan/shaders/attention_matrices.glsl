// For attention_coopmat.comp: the matrices that a subgroup builds or takes apart element by element, on its desk.
// Quad i of a matrix of floats is quad i % QUADS of row i / QUADS.

#define ROW_SCALE(r) row_scales[gl_SubgroupID * M + (r)]
#define ROW_STATE(r, part) row_states[(gl_SubgroupID * M + (r)) * 2 + (part)]

// Storing or loading a matrix gathers the subgroup anyway. A control barrier here would be one that only some subgroups
// reach, and lavapipe counts it against the whole workgroup.
void put_on_desk(Sums matrix) {
    subgroupMemoryBarrierShared();
    coopMatStore(matrix, desks, DESK, QUADS, ROW_MAJOR);
    subgroupMemoryBarrierShared();
}

Sums take_from_desk() {
    Sums matrix;
    subgroupMemoryBarrierShared();
    coopMatLoad(matrix, desks, DESK, QUADS, ROW_MAJOR);
    subgroupMemoryBarrierShared();
    return matrix;
}

void fill_desk_row(int r, float value) {
    EACH(q, QUADS) {
        desks[DESK + r * QUADS + q] = uvec4(floatBitsToUint(value));
    }
}

Sums row_maxima(Sums matrix) {
    put_on_desk(matrix);
    EACH_IN_LANES(r, M) {
        float most = -INFINITY;
        EACH(q, QUADS) {
            most = max(most, largest(uintBitsToFloat(desks[DESK + r * QUADS + q])));
        }
        fill_desk_row(r, most);
    }
    return take_from_desk();
}

// The mask over the row's scale, and minus infinity past the last key.
Sums bias_matrix(int first_row, int first, int end) {
    subgroupBarrier();
    EACH_IN_LANES(i, M * QUADS) {
        ivec4 key = first + i % QUADS * 4 + ivec4(0, 1, 2, 3);
        vec4 bias = vec4(0);
        if (SRC3_TYPE != TYPE_ABSENT) {
            ivec3 place = place_of(first_row + i / QUADS);
            bias = load4_at(SRC(3), ivec4(key.x, place.x, place.yz % step.src[MASK].ne.zw)) * (mask_factor(place.y) / ROW_SCALE(i / QUADS));
        }
        desks[DESK + i] = floatBitsToUint(mix(vec4(-INFINITY), bias, lessThan(key, ivec4(end))));
    }
    return take_from_desk();
}

void start_rows(int first_row) {
    EACH_IN_LANES(r, M) {
        float most = 0;
        EACH(quad, DEPTH / 4) {
            most = max(most, largest(abs(query_quad(first_row + r, quad))));
        }
        ROW_SCALE(r) = query_scale(most);
        fill_desk_row(r, ROW_SCALE(r));
    }
    scales = take_from_desk();
    EACH(d, DEPTH_STEPS) {
        EACH_IN_LANES(i, M * N / 8) {
            int r = i / (N / 8), quad = d * QUADS + i % (N / 8) * 2, row = first_row + r;
            float inverse = inverse_of_scale(ROW_SCALE(r));
            desks[DESK + i] = uvec4(packed_quad(query_quad(row, quad) * inverse), packed_quad(query_quad(row, quad + 1) * inverse));
        }
        subgroupBarrier();
        coopMatLoad(queries[d], desks, DESK, N / 8, ROW_MAJOR);
        subgroupBarrier();
    }
    Sums first_scores = Sums(-INFINITY);
    if (SRC4_TYPE != TYPE_ABSENT) {
        EACH_IN_LANES(r, M) {
            fill_desk_row(r, first_score(first_row + r));
        }
        first_scores = take_from_desk();
    }
    EACH(e, first_scores.length()) {
        references[e] = max(first_scores[e] - HEADROOM, LOWEST);
        totals[e] = exp2(first_scores[e] - references[e]);
    }
    EACH(w, WIDTH_STEPS) {
        sums[w] = Sums(0);
    }
}

void note_row_states(Sums matrix, int part) {
    put_on_desk(matrix);
    EACH_IN_LANES(r, M) {
        ROW_STATE(r, part) = uintBitsToFloat(desks[DESK + r * QUADS].x);
    }
}

void finish_rows(int first_row) {
    note_row_states(references, 0);
    note_row_states(totals, 1);
    EACH(w, WIDTH_STEPS) {
        put_on_desk(sums[w]);
        EACH_IN_LANES(i, M * QUADS) {
            int r = i / QUADS;
            finish_quad(first_row + r, w * QUADS + i % QUADS, uintBitsToFloat(desks[DESK + i]), ROW_STATE(r, 0), ROW_STATE(r, 1));
        }
    }
}
