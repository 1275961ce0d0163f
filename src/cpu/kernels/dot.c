#include "cpu/kernels/dot.h"

#include "cpu/simd/simd.h"

#define STREAMS 4
#define MIN_PREFETCH_BYTES 2048
#define MAX_HELD (LT_REGISTERS == 32 ? 6 : 2)
// No lane sums more terms than this in f32.
#define RUN ((int64_t)256 * LT_LANES)

struct group {
    const char *streams[STREAMS];
    const float *held;
    int64_t held_pitch;
    // From each stream's start to what is prefetched of the next group. That goes on evenly through all the passes.
    uintptr_t prefetch, prefetch_step;
};

LT_INLINE void step(struct group *group, int64_t k, int64_t n, enum ggml_type type, int n_held,
                    vf sums[MAX_HELD][STREAMS]) {
    const int64_t offset = k * (type == GGML_TYPE_F32 ? 4 : 2);
    vf streamed[STREAMS];
    LT_UNROLL
    for (int i = 0; i < STREAMS; i++) {
        streamed[i] = v_in_register(v_load_as(type, group->streams[i] + offset, n));
        if (LT_LANES > 4) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): may run past its array
            __builtin_prefetch((const void *)((uintptr_t)group->streams[i] + group->prefetch), 0, 2);
        }
    }
    group->prefetch += group->prefetch_step;
    LT_UNROLL
    for (int j = 0; j < n_held; j++) {
        const vf held = v_load_as(GGML_TYPE_F32, group->held + j * group->held_pitch + k, n);
        LT_UNROLL
        for (int i = 0; i < STREAMS; i++) {
            sums[j][i] = v_fma(streamed[i], held, sums[j][i]);
        }
    }
}

LT_INLINE void multiply_group(struct group *group, int64_t depth, enum ggml_type type, int n_held,
                              double totals[MAX_HELD][STREAMS]) {
    for (int64_t k = 0; k < depth;) {
        vf sums[MAX_HELD][STREAMS] = {0};
        const int64_t end = lt_min(depth, k + RUN);
        for (; k + LT_LANES <= end; k += LT_LANES) {
            step(group, k, LT_LANES, type, n_held, sums);
        }
        if (k < end) {
            step(group, k, end - k, type, n_held, sums);
            k = end;
        }
        LT_UNROLL
        for (int j = 0; j < n_held; j++) {
            LT_UNROLL
            for (int i = 0; i < STREAMS; i++) {
                totals[j][i] += v_reduce_sum(sums[j][i]);
            }
        }
    }
}

LT_INLINE void multiply_as(const struct lt_dots *dots, enum ggml_type type) {
    const int64_t held_per_pass = lt_even_block(dots->n_held, MAX_HELD, 1);
    const int64_t passes = lt_div_up(dots->n_held, held_per_pass);
    const int64_t groups = lt_div_up(dots->n_streamed, STREAMS);
    const int64_t row_bytes = dots->depth * dots->streamed.step;
    // Where rows have no gaps, each stream takes a run of them, since memory is fastest in long runs.
    const bool in_runs = row_bytes == dots->streamed.stride && passes == 1;
    const int64_t spacing = in_runs ? groups : 1;
    const int64_t advance = in_runs ? 1 : STREAMS;
    const int64_t rows_ahead = advance * lt_div_up(MIN_PREFETCH_BYTES, row_bytes);
    for (int64_t first = 0; first < groups * advance; first += advance) {
        struct group group = {.held_pitch = dots->held_pitch,
                              .prefetch = (uintptr_t)(rows_ahead * dots->streamed.stride),
                              .prefetch_step = (uintptr_t)lt_div_up(LT_LANES * dots->streamed.step, passes)};
        for (int i = 0; i < STREAMS; i++) {
            group.streams[i] = lt_block_at(dots->streamed, lt_min(first + i * spacing, dots->n_streamed - 1), 0).data;
        }
        for (int64_t held = 0; held < dots->n_held; held += held_per_pass) {
            const int64_t n_held = lt_min(held_per_pass, dots->n_held - held);
            double totals[MAX_HELD][STREAMS] = {0};
            group.held = dots->held + held * dots->held_pitch;
            LT_UNROLL
            for (int count = 1; count <= MAX_HELD; count++) {
                if (n_held == count) {
                    multiply_group(&group, dots->depth, type, count, totals);
                }
            }
            for (int64_t j = 0; j < n_held; j++) {
                for (int64_t i = 0; i < STREAMS && first + i * spacing < dots->n_streamed; i++) {
                    float *out = &dots->out[(held + j) * dots->out_pitch + first + i * spacing];
                    *out = (float)(dots->adds ? totals[j][i] + *out : totals[j][i]);
                }
            }
        }
    }
}

static void multiply(const struct lt_dots *dots) {
    if (dots->streamed.type == GGML_TYPE_F32) {
        multiply_as(dots, GGML_TYPE_F32);
    } else if (dots->streamed.type == GGML_TYPE_F16) {
        multiply_as(dots, GGML_TYPE_F16);
    } else {
        multiply_as(dots, GGML_TYPE_BF16);
    }
}

const struct lt_dot_kernels LT_FOR_ISA(lt_dot_kernels) = {multiply};
