// INDEXED steps.
#include <math.h>

#include "cpu/cpu.h"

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
#define lt_wide_fraction(a) ((float)remainder(a, 1))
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

#define FUNCTION(NAME, name_, along_x, along_z) {{.name = "cpu.indexed." #name_}, run_##name_, (along_x) * (along_z)},

struct lt_kernel *lt_cpu_indexed(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct {
        struct lt_kernel kernel;
        lt_task_fn run;
        int results;
    } functions[] = {LT_INDEXED_FUNCTIONS(FUNCTION)};
    const int64_t positions = lt_view_count(&step->dst) / functions[step->ints[0]].results;
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, 16 * positions), lt_div_up(positions, TASK_SIZE),
               functions[step->ints[0]].run, (void *)step);
    return &functions[step->ints[0]].kernel;
}
