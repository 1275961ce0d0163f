#include "cpu/program.h"

#include "cpu/kernels/chain.h"

// Stages run one after another over this many values, which stay in the first-level cache.
#define PIECE 2048
#define TRANSPOSED_ROWS 16
// Shorter rows without gaps are run as one, which fills the vectors.
#define SHORT_ROW 32
// A result this large would not stay in the last-level cache beside its sources.
#define MIN_STREAMED_BYTES ((int64_t)12 << 20)
// A copy has no work to hide the slower stores behind, and no operand that it would keep in the cache.
#define MIN_STREAMED_COPY_BYTES ((int64_t)28 << 20)
#define MIN_STREAMED_RUN 64
#define FLOAT_SIZE ((int64_t)sizeof(float))

struct blocks {
    const struct lt_program *program;
    struct lt_block dst, values, operands[LT_MAX_STAGES];
    const struct lt_block_kernels *move;
    const struct lt_formula_kernels *formulas;
    bool streams;
};

struct piece {
    int64_t row, column, rows, columns, pitch;
    bool is_flat; // the pitch is the length of a row, in dst too
};

static bool is_float_rows(struct lt_block block) {
    return block.type == GGML_TYPE_F32 && block.step == FLOAT_SIZE;
}

static bool is_direct(struct lt_block block) {
    return !block.data || is_float_rows(block) || (block.type == GGML_TYPE_F32 && block.step == 0);
}

static bool needs_no_copy(struct lt_block block, const struct piece *piece) {
    return is_direct(block) && (!piece->is_flat || block.stride == block.step * piece->columns);
}

// How many stages from `first` on to run together. Only the first may need the buffer for its operand.
static int64_t chain_length(const struct blocks *blocks, const struct piece *piece, int64_t first) {
    const struct lt_stage *stages = blocks->program->stages;
    int64_t end = first + 1;
    while (end < blocks->program->n_stages && lt_is_cheap(stages[first].formula) && lt_is_cheap(stages[end].formula) &&
           needs_no_copy(blocks->operands[end], piece)) {
        end++;
    }
    return end - first;
}

// Repeats the first row by copies that double in length.
static void load_repeated(const struct blocks *blocks, struct lt_block block, const struct piece *piece,
                          float *buffer) {
    const int64_t count = piece->rows * piece->columns;
    int64_t done = lt_min(piece->rows, 16);
    blocks->move->load(buffer, piece->pitch, block, done, piece->columns);
    for (done *= piece->columns; done < count; done *= 2) {
        memcpy(buffer + done, buffer, (size_t)lt_min(done, count - done) * sizeof *buffer);
    }
}

static struct lt_argument argument_of(const struct blocks *blocks, struct lt_block block, const struct piece *piece,
                                      float *buffer) {
    static const float zero = 0;
    if (!block.data) {
        return (struct lt_argument){&zero, 0, false};
    }
    block = lt_block_at(block, piece->row, piece->column);
    if (needs_no_copy(block, piece)) {
        return (struct lt_argument){(const float *)block.data, block.stride / FLOAT_SIZE, block.step != 0};
    }
    if (piece->is_flat && block.stride == 0) {
        load_repeated(blocks, block, piece, buffer);
    } else {
        blocks->move->load(buffer, piece->pitch, block, piece->rows, piece->columns);
    }
    return (struct lt_argument){buffer, piece->pitch, true};
}

static void run_piece(const struct blocks *blocks, const struct piece *piece) {
    _Alignas(LT_CACHE_LINE) float values[PIECE];
    _Alignas(LT_CACHE_LINE) float operands[PIECE];
    const struct lt_block dst = lt_block_at(blocks->dst, piece->row, piece->column);
    struct lt_argument value = argument_of(blocks, blocks->values, piece, values);
    for (int64_t i = 0, count; i < blocks->program->n_stages; i += count) {
        const struct lt_stage *stage = &blocks->program->stages[i];
        count = chain_length(blocks, piece, i);
        struct lt_argument arguments[LT_MAX_STAGES];
        arguments[0] = argument_of(blocks, blocks->operands[i], piece, operands);
        for (int64_t k = 1; k < count; k++) {
            arguments[k] = argument_of(blocks, blocks->operands[i + k], piece, operands);
        }
        const bool stores = i + count == blocks->program->n_stages && is_float_rows(dst);
        const bool swaps = stage->swapped && count == 1;
        const struct lt_formula_call call = {
            .out = stores ? (float *)dst.data : values,
            .out_pitch = stores ? dst.stride / FLOAT_SIZE : piece->pitch,
            .x = swaps ? arguments[0] : value,
            .y = swaps ? value : arguments[0],
            .p = stage->p,
            .q = stage->q,
            .rows = piece->is_flat ? 1 : piece->rows,
            .columns = piece->is_flat ? piece->rows * piece->columns : piece->columns,
        };
        if (count > 1) {
            LT_KERNELS(lt_chain_kernels)->apply(&call, stage, arguments, count);
        } else {
            blocks->formulas->apply[stage->formula](&call);
        }
        if (stores) {
            return;
        }
        value = (struct lt_argument){values, piece->pitch, true};
    }
    if (!value.varies) {
        const struct lt_block repeated = {(char *)value.data, value.pitch * FLOAT_SIZE, 0, GGML_TYPE_F32};
        blocks->move->load(values, piece->pitch, repeated, piece->rows, piece->columns);
        value = (struct lt_argument){values, piece->pitch, true};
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

    blocks.formulas = LT_KERNELS(lt_formula_kernels);
    bool transposes = is_transposed(blocks.values, rows);
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        const struct lt_view *operand = &step->program.stages[i].operand;
        blocks.operands[i] =
            operand->data ? lt_block_of_view(operand, region->first, row_axis, column_axis) : (struct lt_block){0};
        transposes = transposes || is_transposed(blocks.operands[i], rows);
    }
    const bool is_flat = columns < SHORT_ROW && columns % 16 != 0 && rows >= 32 && is_float_rows(blocks.dst) &&
                         blocks.dst.stride == columns * FLOAT_SIZE;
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
