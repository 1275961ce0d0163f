#include "cpu/program.h"

#include "cpu/kernels/chain.h"
#include "cpu/streaming.h"

// Stages run one after another over this many values, which stay in the first-level cache.
#define PIECE 2048
#define TRANSPOSED_ROWS 16
// Shorter rows without gaps are run as one, which fills the vectors and aligns them. So are those of a few vectors,
// where that needs no copy of the values.
#define SHORT_ROW 32
#define FEW_VECTORS 4
#define MIN_STREAMED_RUN 64
#define MIN_FETCHED_RUN 8192
#define FLOAT_SIZE ((int64_t)sizeof(float))

static const float zero = 0;
// What stands for absent values, or an absent operand.
static const struct lt_block zeros = {(char *)&zero, 0, 0, GGML_TYPE_F32};

struct buffer {
    _Alignas(LT_CACHE_LINE) float floats[PIECE];
    struct lt_block repeated; // the row that fills it, if one does
};

struct blocks {
    const struct lt_program *program;
    struct lt_block dst, values, operands[LT_MAX_STAGES];
    const struct lt_block_kernels *move;
    bool streams, has_whole_lines; // of dst
    int64_t ahead;
    struct buffer value_buffer, operand_buffer;
};

struct piece {
    int64_t row, column, rows, columns, pitch;
    bool is_flat;         // the pitch is the length of a row, in dst too
    const char *upcoming; // values to fetch meanwhile, or NULL
};

static bool is_float_rows(struct lt_block block) {
    return block.type == GGML_TYPE_F32 && block.step == FLOAT_SIZE;
}

static bool is_dense(struct lt_block block, int64_t columns) {
    return is_float_rows(block) && block.stride == columns * FLOAT_SIZE;
}

static bool is_half_rows(struct lt_block block) {
    return block.type == GGML_TYPE_F16 && block.step == sizeof(ggml_fp16_t);
}

// A value for each row of a flat piece.
LT_INLINE bool is_spread(struct lt_block block, const struct piece *piece) {
    return piece->is_flat && block.step == 0 && block.stride == FLOAT_SIZE;
}

// Whether the kernel of that stage reads the block where it lies.
LT_INLINE bool needs_no_copy(struct lt_block block, const struct piece *piece, const struct lt_stage *stage) {
    const bool is_chain = stage && lt_is_cheap(stage->formula);
    const bool readable =
        is_float_rows(block) || (block.type == GGML_TYPE_F32 && block.step == 0) || (is_half_rows(block) && is_chain);
    return readable && (!piece->is_flat || block.stride == block.step * piece->columns ||
                        (is_chain && is_spread(block, piece) && piece->columns >= LT_MIN_REPEATS));
}

// Whether the kernel of that stage stores to dst itself.
static bool is_writable(const struct blocks *blocks, const struct lt_stage *stage) {
    return is_float_rows(blocks->dst) ? !blocks->streams || blocks->has_whole_lines
                                      : is_half_rows(blocks->dst) && lt_is_cheap(stage->formula);
}

// How many stages from `first` on to run together. Only the first may need the buffer for its operand.
static int64_t chain_length(const struct blocks *blocks, const struct piece *piece, int64_t first) {
    const struct lt_stage *stages = blocks->program->stages;
    int64_t end = first + 1;
    while (end < blocks->program->n_stages && lt_is_cheap(stages[first].formula) && lt_is_cheap(stages[end].formula) &&
           needs_no_copy(blocks->operands[end], piece, &stages[end])) {
        end++;
    }
    return end - first;
}

static bool needs_no_buffers(const struct blocks *blocks, const struct piece *piece) {
    const struct lt_stage *first = blocks->program->stages;
    if (blocks->program->n_stages == 0) {
        return is_float_rows(blocks->values) && (!piece->is_flat || is_dense(blocks->values, piece->columns));
    }
    return needs_no_copy(blocks->values, piece, first) && needs_no_copy(blocks->operands[0], piece, first) &&
           is_writable(blocks, first) && chain_length(blocks, piece, 0) == blocks->program->n_stages;
}

// Repeats the first row by copies that double in length. The next piece, which is no larger, finds them there.
static void load_repeated(const struct blocks *blocks, struct lt_block block, const struct piece *piece,
                          struct buffer *buffer) {
    if (buffer->repeated.data == block.data && buffer->repeated.step == block.step &&
        buffer->repeated.type == block.type) {
        return;
    }
    const int64_t count = piece->rows * piece->columns;
    int64_t done = lt_min(piece->rows, 16);
    blocks->move->load(buffer->floats, piece->pitch, block, done, piece->columns);
    for (done *= piece->columns; done < count; done *= 2) {
        memcpy(buffer->floats + done, buffer->floats, (size_t)lt_min(done, count - done) * sizeof(float));
    }
    buffer->repeated = block;
}

LT_INLINE struct lt_argument argument_in_place(struct lt_block block, const struct piece *piece) {
    const bool is_f16 = block.type == GGML_TYPE_F16;
    return (struct lt_argument){block.data, is_f16 ? block.stride / 2 : block.stride / FLOAT_SIZE, block.step != 0,
                                is_f16, is_spread(block, piece) ? (uint8_t)piece->columns : 0};
}

LT_INLINE bool is_mixed(struct lt_argument argument) {
    return argument.is_f16 || argument.repeats;
}

// Inlined, like its callers: a struct that is built in memory and then copied waits for all the stores before it.
LT_INLINE struct lt_argument argument_of(const struct blocks *blocks, struct lt_block block, const struct piece *piece,
                                         const struct lt_stage *stage, struct buffer *buffer) {
    block = lt_block_at(block, piece->row, piece->column);
    if (needs_no_copy(block, piece, stage)) {
        return argument_in_place(block, piece);
    }
    if (piece->is_flat && block.stride == 0) {
        load_repeated(blocks, block, piece, buffer);
    } else {
        blocks->move->load(buffer->floats, piece->pitch, block, piece->rows, piece->columns);
        buffer->repeated.data = NULL;
    }
    return argument_in_place(lt_block_of_floats(buffer->floats, piece->pitch), piece);
}

// Runs `count` stages from `first` on, from `value` to `out`.
LT_INLINE void run_stages(struct blocks *blocks, const struct piece *piece, int64_t first, int64_t count,
                          struct lt_argument value, struct lt_argument out) {
    const struct lt_stage *stage = &blocks->program->stages[first];
    const struct lt_argument operand =
        argument_of(blocks, blocks->operands[first], piece, stage, &blocks->operand_buffer);
    struct lt_argument operands[LT_MAX_STAGES];
    operands[0] = operand;
    bool mixes = is_mixed(value) || is_mixed(operand) || is_mixed(out);
    for (int64_t k = 1; k < count; k++) {
        operands[k] = argument_in_place(lt_block_at(blocks->operands[first + k], piece->row, piece->column), piece);
        mixes = mixes || is_mixed(operands[k]);
    }
    const bool is_chain = count > 1 || mixes, swaps = stage->swapped && !is_chain;
    const struct lt_formula_call call = {
        .out = (void *)out.data,
        .out_pitch = out.pitch,
        .out_is_f16 = out.is_f16,
        .streams = blocks->streams && out.data != blocks->value_buffer.floats,
        .x = swaps ? operand : value,
        .y = swaps ? value : operand,
        .upcoming = piece->upcoming,
        .upcoming_stride = blocks->values.stride,
        .ahead = blocks->ahead,
        .p = stage->p,
        .q = stage->q,
        .rows = piece->is_flat ? 1 : piece->rows,
        .columns = piece->is_flat ? piece->rows * piece->columns : piece->columns,
    };
    if (is_chain) {
        const struct lt_chain_kernels *chains = LT_KERNELS(lt_chain_kernels);
        (mixes ? chains->apply_mixed : chains->apply)(&call, stage, operands, count);
    } else {
        LT_KERNELS(lt_formula_kernels)->apply[stage->formula](&call);
    }
}

static void run_piece(struct blocks *blocks, const struct piece *piece) {
    const struct lt_program *program = blocks->program;
    const struct lt_block dst = lt_block_at(blocks->dst, piece->row, piece->column);
    float *floats = blocks->value_buffer.floats;
    const struct lt_argument buffered = argument_in_place(lt_block_of_floats(floats, piece->pitch), piece);
    struct lt_argument value = argument_of(blocks, blocks->values, piece,
                                           program->n_stages > 0 ? program->stages : NULL, &blocks->value_buffer);
    for (int64_t i = 0, count; i < program->n_stages; i += count) {
        count = chain_length(blocks, piece, i);
        const bool stores = i + count == program->n_stages && is_writable(blocks, &program->stages[i]);
        run_stages(blocks, piece, i, count, value, stores ? argument_in_place(dst, piece) : buffered);
        if (stores) {
            return;
        }
        blocks->value_buffer.repeated.data = NULL;
        value = buffered;
    }
    if (!value.varies) {
        const struct lt_block repeated = {(char *)value.data, value.pitch * FLOAT_SIZE, 0, GGML_TYPE_F32};
        blocks->move->load(floats, piece->pitch, repeated, piece->rows, piece->columns);
        value = buffered;
    }
    (blocks->streams ? blocks->move->stream : blocks->move->store)(dst, value.data, value.pitch, piece->rows,
                                                                   piece->columns);
}

static bool is_transposed(struct lt_block block, int64_t rows) {
    return rows > 1 && block.step > FLOAT_SIZE && block.stride > 0 && block.stride <= FLOAT_SIZE;
}

static bool is_run_flat(const struct blocks *blocks, int64_t rows, int64_t columns) {
    const int64_t few = is_dense(blocks->values, columns) ? FEW_VECTORS * LT_KERNELS(lt_chain_kernels)->lanes : 0;
    return columns < lt_max(SHORT_ROW, few) && columns % 16 != 0 && rows >= 32 && is_dense(blocks->dst, columns);
}

// Cuts the rows into pieces that fit the buffers, if any are needed.
static void run_pieces(struct blocks *blocks, int64_t rows, int64_t columns, bool may_fetch) {
    bool transposes = is_transposed(blocks->values, rows);
    for (int64_t i = 0; i < blocks->program->n_stages; i++) {
        transposes = transposes || is_transposed(blocks->operands[i], rows);
    }
    const bool is_flat = is_run_flat(blocks, rows, columns);
    const bool fetches = may_fetch && rows * columns >= MIN_FETCHED_RUN && is_float_rows(blocks->values);
    const int64_t ahead = fetches ? lt_fetch_offset(blocks->values.stride, rows, columns * FLOAT_SIZE) : 0;
    blocks->ahead = blocks->streams ? ahead : LT_FETCH_DISTANCE;
    const int64_t stride = rows > 1 && !is_flat ? blocks->dst.stride : 0;
    blocks->has_whole_lines = ((uintptr_t)blocks->dst.data | (uintptr_t)stride) % LT_CACHE_LINE == 0;
    struct piece piece = {0, 0, rows, columns, columns, is_flat, fetches ? blocks->values.data + ahead : NULL};
    if (needs_no_buffers(blocks, &piece)) {
        run_piece(blocks, &piece);
        return;
    }
    piece.pitch = is_flat ? columns : lt_min(lt_round_up(columns, 16), PIECE / (transposes ? TRANSPOSED_ROWS : 1));
    const int64_t most_rows =
        transposes || is_flat ? PIECE / piece.pitch / TRANSPOSED_ROWS * TRANSPOSED_ROWS : PIECE / piece.pitch;
    for (; piece.row < rows; piece.row += most_rows) {
        for (piece.column = 0; piece.column < columns; piece.column += piece.pitch) {
            piece.rows = lt_min(most_rows, rows - piece.row);
            piece.columns = lt_min(piece.pitch, columns - piece.column);
            const bool ends_rows = piece.column + piece.columns == columns;
            piece.upcoming = fetches ? lt_block_at(blocks->values, piece.row + (ends_rows ? piece.rows : 0),
                                                   ends_rows ? 0 : piece.column + piece.columns)
                                           .data
                                     : NULL;
            run_piece(blocks, &piece);
        }
    }
}

void lt_cpu_store_results(const struct lt_step *step, const struct lt_region *region, struct lt_block values) {
    const struct lt_view *dst = &step->dst;
    // Rows run along whichever axis is contiguous in dst.
    const bool turn = region->rows > 1 && dst->nb[region->row_axis] == dst->unit &&
                      (region->columns == 1 || dst->nb[region->column_axis] != dst->unit);
    const int row_axis = turn ? region->column_axis : region->row_axis;
    const int column_axis = turn ? region->row_axis : region->column_axis;
    const int64_t rows = turn ? region->columns : region->rows;
    const int64_t columns = turn ? region->rows : region->columns;

    struct blocks blocks;
    blocks.program = &step->program;
    blocks.dst = lt_block_of_view(dst, region->first, row_axis, column_axis);
    blocks.values = !values.data ? zeros : turn ? lt_block_transposed(values) : values;
    blocks.move = LT_KERNELS(lt_block_kernels);
    blocks.streams = (is_dense(blocks.dst, columns) ? rows * columns : columns) >= MIN_STREAMED_RUN &&
                     is_float_rows(blocks.dst) && values.data != blocks.dst.data && lt_cpu_streams_results(step);
    if (step->program.n_stages == 0 && !blocks.streams && is_float_rows(blocks.dst) &&
        !is_transposed(blocks.values, rows)) {
        if (values.data != blocks.dst.data) {
            blocks.move->load((float *)blocks.dst.data, blocks.dst.stride / FLOAT_SIZE, blocks.values, rows, columns);
        }
        return;
    }

    blocks.value_buffer.repeated.data = blocks.operand_buffer.repeated.data = NULL;
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        const struct lt_view *operand = &step->program.stages[i].operand;
        blocks.operands[i] = operand->data ? lt_block_of_view(operand, region->first, row_axis, column_axis) : zeros;
    }
    run_pieces(&blocks, rows, columns, lt_gains_by_fetching(step));
}

bool lt_reshape_results(struct lt_step *step, const int64_t ne[GGML_MAX_DIMS]) {
    struct lt_view dst = step->dst;
    struct lt_view operands[LT_MAX_STAGES];
    bool possible = lt_view_reshape(&dst, ne);
    for (int64_t i = 0; possible && i < step->program.n_stages; i++) {
        operands[i] = step->program.stages[i].operand;
        possible = !operands[i].data || lt_view_reshape(&operands[i], ne);
    }
    for (int64_t i = 0; possible && i < step->program.n_stages; i++) {
        step->program.stages[i].operand = operands[i];
    }
    step->dst = possible ? dst : step->dst;
    return possible;
}
