// INDEXED steps, a position at a time or, for rotary positions, by whole rows.
#include <math.h>

#include "cpu/cpu.h"
#include "cpu/kernels/formula.h"
#include "cpu/kernels/rotate.h"
#include "cpu/streaming.h"

typedef double lt_wide;

LT_INLINE int32_t *word_at(const struct lt_view *view, int x, int y, int z, int w) {
    return (int32_t *)lt_view_at(view, x, y, z, w);
}

#define LT_INDEXED LT_INLINE
#define LT_STEP const struct lt_step *
#define LT_AS(type, value) ((type)(value))
#define lt_read(job, s, x, y, z, w) (*word_at(&(job)->src[s], x, y, z, w))
#define lt_write(job, x, y, z, w, bits) (*word_at(&(job)->dst, x, y, z, w) = (bits))
#define lt_length(job, s, axis) ((job)->src[s].data ? (int)(job)->src[s].ne[axis] : 0)
#define lt_int_of(job, i) ((job)->ints[i])
#define lt_float_of(job, i) ((job)->floats[i])
#define lt_as_float lt_bits_float
#define lt_as_bits lt_float_bits
#define lt_sine sinf
#define lt_cosine cosf
#define lt_wide_of(high, low) ((double)(high) + (double)(low))
#define lt_wide_add(a, b) ((a) + (b))
#define lt_wide_mul(a, b) ((a) * (b))
#define lt_wide_div(a, b) ((a) / (b))
#define lt_wide_fraction(a) ((float)((a) - ((a) + 0x1.8p52 - 0x1.8p52)))
#include "math/indexed.h"

// The positions that one task takes.
#define TASK_SIZE 2048

// The step is copied, so that the compiler sees that no store changes it.
#define DEFINE_TASK(NAME, name, along_x, along_z)                                                      \
    static void run_##name(void *job, int64_t task, int worker) {                                      \
        (void)worker;                                                                                  \
        const struct lt_step step = *(const struct lt_step *)job;                                      \
        const int64_t ne[] = {step.dst.ne[0] / (along_x), step.dst.ne[1], step.dst.ne[2] / (along_z)}; \
        const int64_t end = lt_min((task + 1) * TASK_SIZE, ne[0] * ne[1] * ne[2] * step.dst.ne[3]);    \
        for (int64_t row = task * TASK_SIZE / ne[0]; row * ne[0] < end; row++) {                       \
            const int y = (int)(row % ne[1]);                                                          \
            const int z = (int)(row / ne[1] % ne[2]);                                                  \
            const int w = (int)(row / ne[1] / ne[2]);                                                  \
            const int stop = (int)lt_min(ne[0], end - row * ne[0]);                                    \
            for (int x = (int)lt_max(0, task * TASK_SIZE - row * ne[0]); x < stop; x++) {              \
                lt_##name(&step, x, y, z, w);                                                          \
            }                                                                                          \
        }                                                                                              \
    }
LT_INDEXED_FUNCTIONS(DEFINE_TASK)

// A task takes some tokens through one block of pairs, whose frequencies it works out once.
enum { BLOCK_PAIRS = 128, BLOCK_TOKENS = 64 };

static void scaled_waves(const struct lt_step *step, int wave, const float *angles, const int64_t at[2], int64_t pairs,
                         int64_t tokens) {
    const struct lt_formula_kernels *kernels = LT_KERNELS(lt_formula_kernels);
    const int64_t pitch = step->dst.nb[1] / step->dst.unit;
    const bool is_flat = pitch == pairs;
    struct lt_formula_call call = {.out = lt_view_at(&step->dst, at[0], at[1], wave, 0),
                                   .out_pitch = pitch,
                                   .x = {.data = angles, .pitch = pairs, .varies = true},
                                   .y = {.data = angles},
                                   .p = step->floats[LT_ANGLES_GAINS + wave],
                                   .rows = is_flat ? 1 : tokens,
                                   .columns = is_flat ? tokens * pairs : pairs};
    kernels->apply[wave ? LT_FORMULA_SIN : LT_FORMULA_COS](&call);
    if (call.p != 1) {
        call.x.data = call.out;
        call.x.pitch = pitch;
        kernels->apply[LT_FORMULA_SCALE](&call);
    }
}

static void run_angle_rows(void *job, int64_t task, int worker) {
    (void)worker;
    const struct lt_step *step = job;
    const int64_t *ne = step->dst.ne, n_blocks = lt_div_up(ne[0], BLOCK_PAIRS);
    const int64_t at[] = {task % n_blocks * BLOCK_PAIRS, task / n_blocks * BLOCK_TOKENS};
    const int pairs = (int)lt_min(BLOCK_PAIRS, ne[0] - at[0]), tokens = (int)lt_min(BLOCK_TOKENS, ne[1] - at[1]);
    _Alignas(LT_CACHE_LINE) float angles[BLOCK_TOKENS * BLOCK_PAIRS];
    double frequencies[BLOCK_PAIRS];
    for (int i = 0; i < pairs; i++) {
        frequencies[i] = lt_pair_frequency(step, (int)at[0] + i);
    }
    // A run of pairs that take the same position, which compilers vectorize.
    for (int first = 0, end; first < pairs; first = end) {
        const int section = lt_pair_section(step, (int)at[0] + first);
        for (end = first + 1; end < pairs && lt_pair_section(step, (int)at[0] + end) == section;) {
            end++;
        }
        for (int token = 0; token < tokens; token++) {
            const double position = lt_token_position(step, (int)at[1] + token, section);
            for (int i = first; i < end; i++) {
                angles[token * pairs + i] = lt_angle_of(position, frequencies[i]);
            }
        }
    }
    scaled_waves(step, 0, angles, at, pairs, tokens);
    scaled_waves(step, 1, angles, at, pairs, tokens);
}

struct rotation_job {
    const struct lt_step *step;
    int64_t tokens_per_task;
    bool streams;
};

// A task turns all the heads of some tokens.
static void run_rotated_rows(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct rotation_job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t *ne = step->dst.ne, end = lt_min((task + 1) * job->tokens_per_task, ne[2] * ne[3]);
    for (int64_t token = task * job->tokens_per_task; token < end; token++) {
        const int64_t at[] = {0, 0, token % ne[2], token / ne[2]};
        LT_KERNELS(lt_rotate_kernels)
            ->rotate(&(struct lt_rotation){.to = lt_block_of_view(&step->dst, at, 1, 0),
                                           .from = lt_block_of_view(&step->src[0], at, 1, 0),
                                           .cosines = (const float *)lt_view_at(&step->src[1], 0, at[2], 0, 0),
                                           .sines = (const float *)lt_view_at(&step->src[1], 0, at[2], 1, 0),
                                           .rows = ne[1],
                                           .pairs = ne[0] / 2,
                                           .streams = job->streams,
                                           .neighbours = step->ints[LT_ROTATE_SPACING] == 2});
    }
}

#define FUNCTION(NAME, name_, along_x, along_z) {{.name = "cpu.indexed." #name_}, run_##name_, (along_x) * (along_z)},

struct lt_kernel *lt_cpu_indexed(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct {
        struct lt_kernel kernel;
        lt_task_fn run;
        int results;
    } functions[] = {LT_INDEXED_FUNCTIONS(FUNCTION)};
    const int64_t positions = lt_view_count(&step->dst) / functions[step->ints[0]].results;
    const int64_t *ne = step->dst.ne;
    const bool has_rows = step->dst.nb[0] == step->dst.unit;
    if (has_rows && step->ints[0] == LT_INDEXED_ANGLES) {
        lt_cpu_run(cpu, lt_cpu_threads_for(cpu, 4 * positions),
                   lt_div_up(ne[0], BLOCK_PAIRS) * lt_div_up(ne[1], BLOCK_TOKENS), run_angle_rows, (void *)step);
    } else if (has_rows && step->ints[0] == LT_INDEXED_ROTATE) {
        const int n_threads = lt_cpu_threads_for(cpu, positions / 2);
        struct rotation_job job = {step, lt_div_up(lt_task_elements(2 * positions, n_threads), ne[0] * ne[1]),
                                   ne[0] % 32 == 0 && lt_cpu_streams_results(step) && lt_has_whole_lines(&step->dst)};
        lt_cpu_run(cpu, n_threads, lt_div_up(ne[2] * ne[3], job.tokens_per_task), run_rotated_rows, &job);
    } else {
        lt_cpu_run(cpu, lt_cpu_threads_for(cpu, 16 * positions), lt_div_up(positions, TASK_SIZE),
                   functions[step->ints[0]].run, (void *)step);
    }
    return &functions[step->ints[0]].kernel;
}
