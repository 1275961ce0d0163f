// DECODE and QUANTIZE steps, a piece of a row to a task.
#include <math.h>

#include "cpu/cpu.h"
#include "cpu/kernels/block.h"

#define PIECE 4096

struct piece {
    int64_t index[GGML_MAX_DIMS], count;
};

static struct piece piece_of(const struct lt_step *step, int64_t task) {
    const int64_t *ne = step->dst.ne;
    const int64_t first = task % lt_div_up(ne[0], PIECE) * PIECE;
    const int64_t row = task / lt_div_up(ne[0], PIECE);
    return (struct piece){{first, row % ne[1], row / ne[1] % ne[2], row / ne[1] / ne[2]}, lt_min(PIECE, ne[0] - first)};
}

static char *blocks_at(const struct lt_view *view, const int64_t index[GGML_MAX_DIMS], int64_t row) {
    return lt_view_at(view, index[0] / ggml_blck_size(view->type), row, index[2], index[3]);
}

static void decode_piece(void *job, int64_t task, int worker) {
    (void)worker;
    const struct lt_step *step = job;
    const struct piece piece = piece_of(step, task);
    const int64_t *index = piece.index;
    const struct lt_block to = lt_block_of_view(&step->dst, index, 1, 0);
    const int64_t row =
        step->src[1].data ? *(const int32_t *)lt_view_at(&step->src[1], 0, index[1], index[2], index[3]) : index[1];
    float buffer[PIECE];
    float *values = to.type == GGML_TYPE_F32 && to.step == sizeof(float) ? (float *)to.data : buffer;
    if (row >= 0 && row < step->src[0].ne[1]) {
        ggml_get_type_traits(step->src[0].type)->to_float(blocks_at(&step->src[0], index, row), values, piece.count);
    } else {
        for (int64_t i = 0; i < piece.count; i++) {
            values[i] = NAN;
        }
    }
    if (values == buffer) {
        LT_KERNELS(lt_block_kernels)->store(to, buffer, 0, 1, piece.count);
    }
}

static void encode_piece(void *job, int64_t task, int worker) {
    (void)worker;
    const struct lt_step *step = job;
    const struct piece piece = piece_of(step, task);
    float values[PIECE];
    LT_KERNELS(lt_block_kernels)->load(values, 0, lt_block_of_view(&step->src[0], piece.index, 1, 0), 1, piece.count);
    ggml_get_type_traits(step->dst.type)
        ->from_float_ref(values, blocks_at(&step->dst, piece.index, piece.index[1]), piece.count);
}

static void run_pieces(struct lt_cpu *cpu, const struct lt_step *step, int64_t cycles_each, lt_task_fn task) {
    const int64_t *ne = step->dst.ne;
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, lt_view_count(&step->dst) * cycles_each),
               lt_div_up(ne[0], PIECE) * ne[1] * ne[2] * ne[3], task, (void *)step);
}

struct lt_kernel *lt_cpu_decode(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.decode"};
    run_pieces(cpu, step, 1, decode_piece);
    return &kernel;
}

struct lt_kernel *lt_cpu_quantize(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.quantize"};
    run_pieces(cpu, step, 4, encode_piece);
    return &kernel;
}
