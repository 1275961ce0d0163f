// For attention_coopmat.comp: the matrices that a subgroup builds or takes apart element by element, on its desk.
// Quad i of a matrix of floats is quad i % QUADS of row i / QUADS.

#define ROW_SCALE(b, r) row_scales[(gl_SubgroupID * BANDS + (b)) * M + (r)]
#define ROW_STATE(r, part) row_states[(gl_SubgroupID * M + (r)) * 2 + (part)]

void put_on_desk(Sums matrix) {
    subgroupBarrier();
    coopMatStore(matrix, desks, DESK, QUADS, ROW_MAJOR);
    subgroupBarrier();
}

Sums take_from_desk() {
    Sums matrix;
    subgroupBarrier();
    coopMatLoad(matrix, desks, DESK, QUADS, ROW_MAJOR);
    subgroupBarrier();
    return matrix;
}

void fill_desk_row(int r, float value) {
    EACH(q, QUADS) {
        desks[DESK + r * QUADS + q] = uvec4(floatBitsToUint(value));
    }
}

float largest(vec4 v) {
    return max(max(v.x, v.y), max(v.z, v.w));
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
Sums bias_matrix(int first_row, int b, int first, int end) {
    subgroupBarrier();
    EACH_IN_LANES(i, M * QUADS) {
        ivec4 key = first + i % QUADS * 4 + ivec4(0, 1, 2, 3);
        vec4 bias = vec4(0);
        if (SRC3_TYPE != TYPE_ABSENT) {
            ivec3 place = place_of(first_row + b * M + i / QUADS);
            bias = load4_at(SRC(3), ivec4(key.x, place.x, place.yz % step.src[MASK].ne.zw)) * (mask_factor(place.y) / ROW_SCALE(b, i / QUADS));
        }
        desks[DESK + i] = floatBitsToUint(mix(vec4(-INFINITY), bias, lessThan(key, ivec4(end))));
    }
    return take_from_desk();
}

vec4 query_quad(int row, int quad) {
    return quad * 4 < DEPTH ? Floats4(address_of(step.src[QUERIES], ivec4(0, place_of(row)))).at[quad] * (step.floats[0] * LOG2_E) : vec4(0);
}

uvec2 packed_quad(vec4 v) {
    return uvec2(packFloat2x16(f16vec2(v.xy)), packFloat2x16(f16vec2(v.zw)));
}

// Each query is divided by the power of two that brings it to the top of the range of halves.
void start_band(int first_row, int b) {
    EACH_IN_LANES(r, M) {
        float most = 0;
        EACH(quad, DEPTH / 4) {
            most = max(most, largest(abs(query_quad(first_row + b * M + r, quad))));
        }
        ROW_SCALE(b, r) = intBitsToFloat(max((floatBitsToInt(most) >> 23) - 14, 80) << 23);
        fill_desk_row(r, ROW_SCALE(b, r));
    }
    scales[b] = take_from_desk();
    EACH(d, DEPTH_STEPS) {
        EACH_IN_LANES(i, M * N / 8) {
            int r = i / (N / 8), quad = d * QUADS + i % (N / 8) * 2, row = first_row + b * M + r;
            float inverse = intBitsToFloat(0x7f000000 - floatBitsToInt(ROW_SCALE(b, r)));
            desks[DESK + i] = uvec4(packed_quad(query_quad(row, quad) * inverse), packed_quad(query_quad(row, quad + 1) * inverse));
        }
        subgroupBarrier();
        coopMatLoad(queries[b * DEPTH_STEPS + d], desks, DESK, N / 8, ROW_MAJOR);
        subgroupBarrier();
    }
    Sums first_scores = Sums(-INFINITY);
    if (SRC4_TYPE != TYPE_ABSENT) {
        EACH_IN_LANES(r, M) {
            fill_desk_row(r, first_score(first_row + b * M + r));
        }
        first_scores = take_from_desk();
    }
    EACH(e, first_scores.length()) {
        references[b][e] = max(first_scores[e] - HEADROOM, LOWEST);
        totals[b][e] = exp2(first_scores[e] - references[b][e]);
    }
    EACH(w, WIDTH_STEPS) {
        sums[b * WIDTH_STEPS + w] = Sums(0);
    }
}

void finish_band(int first_row, int b) {
    EACH(part, 2) {
        put_on_desk(part == 0 ? references[b] : totals[b]);
        EACH_IN_LANES(r, M) {
            ROW_STATE(r, part) = uintBitsToFloat(desks[DESK + r * QUADS].x);
        }
    }
    EACH(w, WIDTH_STEPS) {
        put_on_desk(sums[b * WIDTH_STEPS + w]);
        EACH_IN_LANES(i, M * QUADS) {
            int r = i / QUADS;
            finish_quad(first_row + b * M + r, w * QUADS + i % QUADS, uintBitsToFloat(desks[DESK + i]), ROW_STATE(r, 0), ROW_STATE(r, 1));
        }
    }
}
