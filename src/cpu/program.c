#include "cpu/program.h"

#include "cpu/kernels/chain.h"

// Stages run one after another over this many values, which stay in the first-level cache.
#define PIECE 2048
#define TRANSPOSED_ROWS 16
// Shorter rows without gaps are run as one, which fills the vectors and aligns them. From half this length, that does
// not repay a copy of the values.
#define SHORT_ROW 64
// A result this large would not stay in the last-level cache beside its sources.
#define MIN_STREAMED_BYTES ((int64_t)12 << 20)
// A copy has no work to hide the slower stores behind, and no operand that it would keep in the cache.
#define MIN_STREAMED_COPY_BYTES ((int64_t)28 << 20)
#define MIN_STREAMED_RUN 64
#define FLOAT_SIZE ((int64_t)sizeof(float))

struct buffer {
    _Alignas(LT_CACHE_LINE) float floats[PIECE];
    struct lt_block repeated; // the row that fills it, if one does
};

struct blocks {
    const struct lt_program *program;
    struct lt_block dst, values, operands[LT_MAX_STAGES];
    const struct lt_block_kernels *move;
    bool streams;
    struct buffer value_buffer, operand_buffer;
};

struct piece {
    int64_t row, column, rows, columns, pitch;
    bool is_flat; // the pitch is the length of a row, in dst too
};

static bool is_float_rows(struct lt_block block) {
    return block.type == GGML_TYPE_F32 && block.step == FLOAT_SIZE;
}

static bool is_half_rows(struct lt_block block) {
    return block.type == GGML_TYPE_F16 && block.step == sizeof(ggml_fp16_t);
}

// Whether the kernel of that stage reads the block where it lies.
static bool needs_no_copy(struct lt_block block, const struct piece *piece, const struct lt_stage *stage) {
    const bool readable = is_float_rows(block) || (block.type == GGML_TYPE_F32 && block.step == 0) ||
                          (is_half_rows(block) && stage && lt_is_cheap(stage->formula));
    return !block.data || (readable && (!piece->is_flat || block.stride == block.step * piece->columns));
}

static bool is_writable(struct lt_block dst, const struct lt_stage *stage) {
    return is_float_rows(dst) || (is_half_rows(dst) && lt_is_cheap(stage->formula));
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
    return blocks->program->n_stages > 0 && needs_no_copy(blocks->values, piece, first) &&
           needs_no_copy(blocks->operands[0], piece, first) && is_writable(blocks->dst, first) &&
           chain_length(blocks, piece, 0) == blocks->program->n_stages;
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

static struct lt_argument argument_in_place(struct lt_block block) {
    const bool is_f16 = block.type == GGML_TYPE_F16;
    return (struct lt_argument){block.data, is_f16 ? block.stride / 2 : block.stride / FLOAT_SIZE, block.step != 0,
                                is_f16};
}

static struct lt_argument argument_of(const struct blocks *blocks, struct lt_block block, const struct piece *piece,
                                      const struct lt_stage *stage, struct buffer *buffer) {
    static const float zero = 0;
    if (!block.data) {
        return (struct lt_argument){.data = &zero};
    }
    block = lt_block_at(block, piece->row, piece->column);
    if (needs_no_copy(block, piece, stage)) {
        return argument_in_place(block);
    }
    if (piece->is_flat && block.stride == 0) {
        load_repeated(blocks, block, piece, buffer);
    } else {
        blocks->move->load(buffer->floats, piece->pitch, block, piece->rows, piece->columns);
        buffer->repeated.data = NULL;
    }
    return argument_in_place(lt_block_of_floats(buffer->floats, piece->pitch));
}

// Runs `count` stages from `first` on, from `value` to `out`.
static void run_stages(struct blocks *blocks, const struct piece *piece, int64_t first, int64_t count,
                       struct lt_argument value, struct lt_argument out) {
    const struct lt_stage *stage = &blocks->program->stages[first];
    struct lt_argument operands[LT_MAX_STAGES];
    bool has_halves = value.is_f16 || out.is_f16;
    int64_t k = 0;
    do {
        operands[k] = argument_of(blocks, blocks->operands[first + k], piece, stage, &blocks->operand_buffer);
        has_halves = has_halves || operands[k].is_f16;
    } while (++k < count);
    const bool is_chain = count > 1 || has_halves, swaps = stage->swapped && !is_chain;
    const struct lt_formula_call call = {
        .out = (void *)out.data,
        .out_pitch = out.pitch,
        .out_is_f16 = out.is_f16,
        .x = swaps ? operands[0] : value,
        .y = swaps ? value : operands[0],
        .p = stage->p,
        .q = stage->q,
        .rows = piece->is_flat ? 1 : piece->rows,
        .columns = piece->is_flat ? piece->rows * piece->columns : piece->columns,
    };
    if (is_chain) {
        const struct lt_chain_kernels *chains = LT_KERNELS(lt_chain_kernels);
        (has_halves ? chains->apply_to_halves : chains->apply)(&call, stage, operands, count);
    } else {
        LT_KERNELS(lt_formula_kernels)->apply[stage->formula](&call);
    }
}

static void run_piece(struct blocks *blocks, const struct piece *piece) {
    const struct lt_program *program = blocks->program;
    const struct lt_block dst = lt_block_at(blocks->dst, piece->row, piece->column);
    float *floats = blocks->value_buffer.floats;
    const struct lt_argument buffered = argument_in_place(lt_block_of_floats(floats, piece->pitch));
    struct lt_argument value = argument_of(blocks, blocks->values, piece,
                                           program->n_stages > 0 ? program->stages : NULL, &blocks->value_buffer);
    for (int64_t i = 0, count; i < program->n_stages; i += count) {
        count = chain_length(blocks, piece, i);
        if (i + count == program->n_stages && is_writable(dst, &program->stages[i])) {
            run_stages(blocks, piece, i, count, value, argument_in_place(dst));
            return;
        }
        run_stages(blocks, piece, i, count, value, buffered);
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
    return block.data && rows > 1 && block.step > FLOAT_SIZE && block.stride > 0 && block.stride <= FLOAT_SIZE;
}

bool lt_cpu_streams_results(const struct lt_step *step) {
    bool streams = lt_view_count(&step->dst) * step->dst.unit >=
                   (step->kind == LT_STEP_MAP ? MIN_STREAMED_COPY_BYTES : MIN_STREAMED_BYTES);
    for (int64_t i = 0; streams && i < step->program.n_stages; i++) {
        streams = step->program.stages[i].operand.data != step->dst.data;
    }
    return streams;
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
    blocks.values = turn ? lt_block_transposed(values) : values;
    blocks.move = LT_KERNELS(lt_block_kernels);
    blocks.streams = columns >= MIN_STREAMED_RUN && is_float_rows(blocks.dst) && values.data != blocks.dst.data &&
                     lt_cpu_streams_results(step);
    if (step->program.n_stages == 0 && !blocks.streams && values.data && is_float_rows(blocks.dst) &&
        !is_transposed(blocks.values, rows)) {
        if (values.data != blocks.dst.data) {
            blocks.move->load((float *)blocks.dst.data, blocks.dst.stride / FLOAT_SIZE, blocks.values, rows, columns);
        }
        return;
    }

    blocks.value_buffer.repeated = blocks.operand_buffer.repeated = (struct lt_block){0};
    bool transposes = is_transposed(blocks.values, rows);
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        const struct lt_view *operand = &step->program.stages[i].operand;
        blocks.operands[i] =
            operand->data ? lt_block_of_view(operand, region->first, row_axis, column_axis) : (struct lt_block){0};
        transposes = transposes || is_transposed(blocks.operands[i], rows);
    }
    const bool has_flat_values = blocks.values.stride == columns * FLOAT_SIZE && is_float_rows(blocks.values);
    const bool is_flat = columns < (has_flat_values ? SHORT_ROW : SHORT_ROW / 2) && columns % 16 != 0 && rows >= 32 &&
                         is_float_rows(blocks.dst) && blocks.dst.stride == columns * FLOAT_SIZE;
    const struct piece whole = {0, 0, rows, columns, columns, is_flat};
    if (needs_no_buffers(&blocks, &whole)) {
        run_piece(&blocks, &whole);
        return;
    }
    const int64_t pitch =
        is_flat ? columns : lt_min(lt_round_up(columns, 16), transposes ? PIECE / TRANSPOSED_ROWS : PIECE);
    const int64_t piece_rows =
        transposes || is_flat ? PIECE / pitch / TRANSPOSED_ROWS * TRANSPOSED_ROWS : PIECE / pitch;
    for (int64_t row = 0; row < rows; row += piece_rows) {
        for (int64_t column = 0; column < columns; column += pitch) {
            run_piece(&blocks, &(struct piece){row, column, lt_min(piece_rows, rows - row),
                                               lt_min(pitch, columns - column), pitch, is_flat});
        }
    }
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
