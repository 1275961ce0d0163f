#include "cpu/kernels/block.h"

#include <math.h>

#include "cpu/simd/spread.h"
#include "cpu/simd/strided.h"

#define FLOAT_SIZE ((int64_t)sizeof(float))
#define LONG_ROW 128

LT_INLINE int64_t unit_of(enum ggml_type type) {
    return type == GGML_TYPE_F16 || type == GGML_TYPE_BF16 ? 2 : 4;
}

// Converts between two blocks whose rows are contiguous.
LT_INLINE void copy_rows(struct lt_block to, enum ggml_type to_type, struct lt_block from, enum ggml_type from_type,
                         int64_t rows, int64_t columns) {
    if (columns < LT_LANES) {
        // Even a store of no lanes would fetch its line.
        for (int64_t row = 0; columns > 0 && row < rows; row++, to.data += to.stride, from.data += from.stride) {
            v_store_as(to_type, to.data, v_load_as(from_type, from.data, columns), columns);
        }
        return;
    }
    const int64_t last = columns - LT_LANES; // overlaps the vector before it
    const int64_t ahead = columns >= LONG_ROW ? lt_fetch_offset(from.stride, rows, columns * unit_of(from_type)) : 0;
    for (int64_t row = 0; row < rows; row++, to.data += to.stride, from.data += from.stride) {
        int64_t i = 0;
        if (columns >= LONG_ROW) {
            // So that no later store straddles two cache lines.
            v_store_as(to_type, to.data, v_load_as(from_type, from.data, LT_LANES), LT_LANES);
            i = LT_LANES - (int64_t)((uintptr_t)to.data / (uintptr_t)unit_of(to_type) % LT_LANES);
        }
        for (; i < last; i += LT_LANES) {
            if (ahead != 0) {
                lt_fetch(from.data, i * unit_of(from_type) + ahead);
            }
            v_store_as(to_type, to.data + i * unit_of(to_type),
                       v_load_as(from_type, from.data + i * unit_of(from_type), LT_LANES), LT_LANES);
        }
        v_store_as(to_type, to.data + last * unit_of(to_type),
                   v_load_as(from_type, from.data + last * unit_of(from_type), LT_LANES), LT_LANES);
    }
}

LT_INLINE void transpose_square(struct lt_block to, enum ggml_type to_type, struct lt_block from,
                                enum ggml_type from_type, int64_t rows, int64_t columns) {
    vf v[LT_LANES];
    LT_UNROLL
    for (int i = 0; i < LT_LANES; i++) {
        v[i] = v_set(0);
        if (i < columns) {
            v[i] = v_in_register(v_load_as(from_type, from.data, rows));
            lt_fetch(from.data, LT_CACHE_LINE);
            from.data = lt_advanced(from.data, from.step);
        }
    }
    v_transpose(v);
    LT_UNROLL
    for (int i = 0; i < LT_LANES; i++) {
        if (i < rows) {
            v_store_as(to_type, to.data, v[i], columns);
            to.data = lt_advanced(to.data, to.stride);
        }
    }
}

// Between a few planes and their elements in turn, as in an RGB image. Compilers vectorize this for a constant count.
LT_INLINE void weave(float *restrict to, const float *restrict from, int64_t pitch, int64_t length, int64_t count,
                     bool from_planes) {
    for (int64_t i = 0; i < length; i++) {
        LT_UNROLL
        for (int64_t plane = 0; plane < count; plane++) {
            to[from_planes ? i * count + plane : plane * pitch + i] =
                from[from_planes ? plane * pitch + i : i * count + plane];
        }
    }
}

// The transposes of floats that would leave most of a square empty. False for any other.
static bool transpose_narrow(struct lt_block to, struct lt_block from, int64_t rows, int64_t columns) {
#define WEAVE(count)                                                                                      \
    if (columns == (count) && to.stride == (count)*FLOAT_SIZE) {                                          \
        weave((float *)to.data, (const float *)from.data, from.step / FLOAT_SIZE, rows, count, true);     \
        return true;                                                                                      \
    }                                                                                                     \
    if (rows == (count) && from.step == (count)*FLOAT_SIZE) {                                             \
        weave((float *)to.data, (const float *)from.data, to.stride / FLOAT_SIZE, columns, count, false); \
        return true;                                                                                      \
    }
    WEAVE(2) WEAVE(3) WEAVE(4) return false;
}

// The rows of `to` and the columns of `from` are contiguous. The inner loop follows the block that is not ours, which
// is the one that may have to come from memory.
LT_INLINE void transpose(struct lt_block to, enum ggml_type to_type, struct lt_block from, enum ggml_type from_type,
                         int64_t rows, int64_t columns, bool follow_source) {
    if (to_type == GGML_TYPE_F32 && from_type == GGML_TYPE_F32 && lt_min(rows, columns) <= 4 &&
        transpose_narrow(to, from, rows, columns)) {
        return;
    }
    for (int64_t outer = 0; outer < (follow_source ? columns : rows); outer += LT_LANES) {
        for (int64_t inner = 0; inner < (follow_source ? rows : columns); inner += LT_LANES) {
            const int64_t row = follow_source ? inner : outer;
            const int64_t column = follow_source ? outer : inner;
            const struct lt_block to_square = lt_block_at(to, row, column);
            const struct lt_block from_square = lt_block_at(from, row, column);
            if (row + LT_LANES <= rows && column + LT_LANES <= columns) {
                transpose_square(to_square, to_type, from_square, from_type, LT_LANES, LT_LANES);
            } else {
                transpose_square(to_square, to_type, from_square, from_type, lt_min(rows - row, LT_LANES),
                                 lt_min(columns - column, LT_LANES));
            }
        }
    }
}

static void load_strided(float *to, int64_t pitch, struct lt_block from, int64_t rows, int64_t columns) {
    const float *source = (const float *)from.data;
    if (from.step == 2 * FLOAT_SIZE) {
        lt_load_strided_rows(to, pitch, source, from.stride / FLOAT_SIZE, 2, rows, columns, 0);
    } else {
        lt_load_strided_rows(to, pitch, source, from.stride / FLOAT_SIZE, from.step / FLOAT_SIZE, rows, columns, 0);
    }
}

LT_INLINE float load_element(enum ggml_type type, const char *from) {
    switch (type) {
    case GGML_TYPE_F16:
        return lt_f16_to_float(*(const uint16_t *)from);
    case GGML_TYPE_BF16:
        return lt_bf16_to_float(*(const uint16_t *)from);
    case GGML_TYPE_I32:
        return (float)*(const int32_t *)from;
    default:
        return *(const float *)from;
    }
}

LT_INLINE void store_element(enum ggml_type type, char *to, float value) {
    switch (type) {
    case GGML_TYPE_F16:
        *(uint16_t *)to = lt_float_to_f16(value);
        break;
    case GGML_TYPE_BF16:
        *(uint16_t *)to = lt_float_to_bf16(value);
        break;
    case GGML_TYPE_I32:
        *(int32_t *)to = isnan(value) ? 0 : (int32_t)fmax(INT32_MIN, fmin(value, INT32_MAX));
        break;
    default:
        *(float *)to = value;
    }
}

// Fills each row with one value. Where rows have no gaps, whole vectors may run into the next.
LT_INLINE void spread_columns(float *to, int64_t pitch, struct lt_block from, int64_t rows, int64_t columns) {
    if (from.type == GGML_TYPE_F32 && from.stride == FLOAT_SIZE && columns <= 4 &&
        transpose_narrow(lt_block_of_floats(to, pitch), from, rows, columns)) {
        return;
    }
    if (from.stride == unit_of(from.type) && from.type != GGML_TYPE_I32 && pitch == columns && columns < 256) {
        const uint32_t reciprocal = lt_spread_reciprocal((uint32_t)columns);
        for (; rows >= LT_LANES; rows -= LT_LANES, from.data += LT_LANES * from.stride) {
            const vf values = v_load_as(from.type, from.data, LT_LANES);
            vbits places = v_spread_places(0, reciprocal);
            for (int64_t i = 0; i < columns; i++, to += LT_LANES, places += LT_LANES * reciprocal) {
                v_store(to, v_spread(values, places));
            }
        }
    }
    const int64_t roomy_rows = pitch == columns ? rows - lt_div_up(LT_LANES, columns) : 0;
    for (int64_t row = 0; row < rows; row++) {
        const vf value = v_set(load_element(from.type, from.data + row * from.stride));
        for (int64_t i = 0; i < columns; i += LT_LANES) {
            v_store_lanes(to + row * pitch + i, value, row < roomy_rows ? LT_LANES : columns - i);
        }
    }
}

LT_INLINE void load_as(float *to, int64_t pitch, struct lt_block from, enum ggml_type type, int64_t rows,
                       int64_t columns) {
    const bool is_float = type != GGML_TYPE_I32;
    if (is_float && from.step == unit_of(type)) {
        copy_rows(lt_block_of_floats(to, pitch), GGML_TYPE_F32, from, type, rows, columns);
    } else if (from.step == 0) {
        spread_columns(to, pitch, (struct lt_block){from.data, from.stride, 0, type}, rows, columns);
    } else if (is_float && from.stride == unit_of(type) && rows > 1) {
        transpose(lt_block_of_floats(to, pitch), GGML_TYPE_F32, from, type, rows, columns, true);
    } else if (type == GGML_TYPE_F32 && from.step > 0 && from.step <= LT_MAX_VECTOR_STEP * FLOAT_SIZE) {
        load_strided(to, pitch, from, rows, columns);
    } else {
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t i = 0; i < columns; i++) {
                to[row * pitch + i] = load_element(type, lt_block_at(from, row, i).data);
            }
        }
    }
}

LT_INLINE void store_as(struct lt_block to, enum ggml_type type, const float *from, int64_t pitch, int64_t rows,
                        int64_t columns) {
    const bool is_float = type != GGML_TYPE_I32;
    const struct lt_block source = lt_block_of_floats(from, pitch);
    if (is_float && to.step == unit_of(type)) {
        copy_rows(to, type, source, GGML_TYPE_F32, rows, columns);
    } else if (is_float && to.stride == unit_of(type) && rows > 1) {
        transpose(lt_block_transposed(to), type, lt_block_transposed(source), GGML_TYPE_F32, columns, rows, false);
    } else {
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t i = 0; i < columns; i++) {
                store_element(type, lt_block_at(to, row, i).data, from[row * pitch + i]);
            }
        }
    }
}

#define FOR_EACH_TYPE(X) X(F32) X(F16) X(BF16) X(I32)

static void load(float *to, int64_t pitch, struct lt_block from, int64_t rows, int64_t columns) {
#define LOAD(TYPE)                                                 \
    if (from.type == GGML_TYPE_##TYPE && columns > 0) {            \
        load_as(to, pitch, from, GGML_TYPE_##TYPE, rows, columns); \
    }
    FOR_EACH_TYPE(LOAD)
}

static void store(struct lt_block to, const float *from, int64_t pitch, int64_t rows, int64_t columns) {
#define STORE(TYPE)                                                 \
    if (to.type == GGML_TYPE_##TYPE) {                              \
        store_as(to, GGML_TYPE_##TYPE, from, pitch, rows, columns); \
    }
    FOR_EACH_TYPE(STORE)
}

static void stream(struct lt_block to, const float *from, int64_t pitch, int64_t rows, int64_t columns) {
    const int64_t line = LT_CACHE_LINE / FLOAT_SIZE;
    if (pitch == columns && to.stride == columns * FLOAT_SIZE) {
        columns *= rows;
        rows = 1;
    }
    const int64_t ahead = lt_fetch_offset(pitch * FLOAT_SIZE, rows, columns * FLOAT_SIZE);
    for (int64_t row = 0; row < rows; row++, to.data += to.stride, from += pitch) {
        float *out = (float *)to.data;
        const int64_t begin = lt_min(columns, (int64_t)((0 - (uintptr_t)out) % LT_CACHE_LINE) / FLOAT_SIZE);
        const int64_t end = columns - (columns - begin) % line;
        copy_rows(to, GGML_TYPE_F32, lt_block_of_floats(from, 0), GGML_TYPE_F32, 1, begin);
        for (int64_t i = begin; i < end; i += LT_LANES) {
            lt_fetch(from + i, ahead);
            v_stream(out + i, v_load(from + i));
        }
        copy_rows(lt_block_at(to, 0, end), GGML_TYPE_F32, lt_block_of_floats(from + end, 0), GGML_TYPE_F32, 1,
                  columns - end);
    }
}

const struct lt_block_kernels LT_FOR_ISA(lt_block_kernels) = {load, store, stream};
