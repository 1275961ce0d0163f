#include "cpu/kernels/dot.h"

#include "cpu/simd/loops.h"
#include "cpu/simd/tree.h"

// A tile's sums, its streams and one held vector fit in the registers. Three streams may save four a pass.
#define MAX_STREAMS 4
#define MAX_HELD(streams) ((LT_REGISTERS - 1) / (streams)-1)
#define MAX_SUMS LT_REGISTERS
#define MIN_PREFETCH_BYTES 4096
#define MIN_RUN_BYTES 65536
// No lane sums more terms than this in f32.
#define RUN ((int64_t)256 * LT_LANES)

struct tile {
    const char *streams[MAX_STREAMS];
    const float *held;
    int64_t held_pitch;
    // From each stream's start to what is prefetched of a later tile. That goes on evenly through all the passes.
    uintptr_t prefetch, prefetch_step;
    float *out;
    int64_t out_step, n_rows; // of the streams; those past `n_rows` repeat one
};

// Constants, which specialise the code.
struct form {
    enum ggml_type type;
    int streams, held;
};

LT_INLINE void step(struct tile *tile, struct form form, int64_t k, int64_t lanes, vf sums[MAX_SUMS]) {
    const int64_t offset = k * (form.type == GGML_TYPE_F32 ? 4 : 2);
    vf streamed[MAX_STREAMS];
    LT_UNROLL
    for (int i = 0; i < form.streams; i++) {
        streamed[i] = v_in_register(v_load_as(form.type, tile->streams[i] + offset, lanes));
        if (LT_LANES > 4) {
            __builtin_prefetch((const void *)((uintptr_t)tile->streams[i] + tile->prefetch), 0, 2);
        }
    }
    tile->prefetch += tile->prefetch_step;
    LT_UNROLL
    for (int j = 0; j < form.held; j++) {
        const vf held = v_in_register(v_load_lanes(tile->held + j * tile->held_pitch + k, lanes));
        LT_UNROLL
        for (int i = 0; i < form.streams; i++) {
            sums[j * form.streams + i] = v_fma(streamed[i], held, sums[j * form.streams + i]);
        }
    }
}

LT_INLINE void multiply_run(struct tile *tile, struct form form, int64_t k, int64_t end, float totals[MAX_SUMS]) {
    vf sums[MAX_SUMS] = {0};
    for (; k + LT_LANES <= end; k += LT_LANES) {
        step(tile, form, k, LT_LANES, sums);
    }
    if (k < end) {
        step(tile, form, k, end - k, sums);
    }
    LT_UNROLL
    for (int first = 0; first < form.streams * form.held; first += LT_LANES) {
        const int left = form.streams * form.held - first;
        v_store(totals + first, v_combine_tree(false, sums + first,
                                               lt_min(left <= 4   ? 4
                                                      : left <= 8 ? 8
                                                                  : 16,
                                                      LT_LANES)));
    }
}

LT_INLINE void multiply_tile(const struct lt_dots *dots, struct tile *tile, struct form form) {
    float totals[MAX_SUMS];
    double exact[MAX_SUMS] = {0};
    for (int64_t k = 0; k < dots->depth; k += RUN) {
        multiply_run(tile, form, k, lt_min(dots->depth, k + RUN), totals);
        for (int i = 0; dots->depth > RUN && i < form.streams * form.held; i++) {
            exact[i] += totals[i];
            totals[i] = (float)exact[i];
        }
    }
    for (int64_t i = 0; i < tile->n_rows; i++) {
        float *out = tile->out + i * tile->out_step;
        LT_UNROLL
        for (int64_t j = 0; j < form.held; j++, out += dots->out_pitch) {
            *out = totals[j * form.streams + i] + (dots->adds ? *out : 0);
        }
    }
}

LT_INLINE void multiply_as(const struct lt_dots *dots, enum ggml_type type, int streams) {
    const int64_t passes = lt_div_up(dots->n_held, MAX_HELD(streams));
    const int64_t tiles = lt_div_up(dots->n_streamed, streams);
    const int64_t row_bytes = dots->depth * dots->streamed.step;
    // Where rows have no gaps, each stream takes a run of them, since memory is fastest in long runs.
    const bool in_runs = row_bytes == dots->streamed.stride && passes == 1 && tiles * row_bytes >= MIN_RUN_BYTES;
    const int64_t spacing = in_runs ? tiles : 1, advance = in_runs ? 1 : streams;
    const int64_t ahead = advance * lt_div_up(MIN_PREFETCH_BYTES, row_bytes) * dots->streamed.stride;
    const int64_t prefetch_step = lt_div_up(LT_LANES * dots->streamed.step, passes);
    const int64_t fewest_held = dots->n_held / passes, longer_passes = dots->n_held % passes;
    for (int64_t first = 0; first < tiles * advance; first += advance) {
        struct tile tile = {.held = dots->held,
                            .held_pitch = dots->held_pitch,
                            .prefetch = (uintptr_t)ahead,
                            .prefetch_step = (uintptr_t)prefetch_step,
                            .out = dots->out + first,
                            .out_step = spacing};
        LT_UNROLL
        for (int i = 0; i < streams; i++) {
            tile.streams[i] = lt_block_at(dots->streamed, lt_min(first + i * spacing, dots->n_streamed - 1), 0).data;
            tile.n_rows += first + i * spacing < dots->n_streamed;
        }
        for (int64_t pass = 0; pass < passes; pass++) {
            const int64_t n_held = fewest_held + (pass < longer_passes);
            // With three streams, no pass is less than half full.
            LT_UNROLL
            for (int count = streams == MAX_STREAMS ? 1 : (MAX_HELD(streams) + 1) / 2; count <= MAX_HELD(streams);
                 count++) {
                if (n_held == count) {
                    multiply_tile(dots, &tile, (struct form){type, streams, count});
                }
            }
            tile.held += n_held * dots->held_pitch;
            tile.out += n_held * dots->out_pitch;
        }
    }
}

LT_INLINE void multiply_type(const struct lt_dots *dots, enum ggml_type type) {
    if (lt_div_up(dots->n_held, MAX_HELD(MAX_STREAMS)) == lt_div_up(dots->n_held, MAX_HELD(MAX_STREAMS - 1))) {
        multiply_as(dots, type, MAX_STREAMS);
    } else {
        multiply_as(dots, type, MAX_STREAMS - 1);
    }
}

static void multiply(const struct lt_dots *dots) {
    if (dots->streamed.type == GGML_TYPE_F32) {
        multiply_type(dots, GGML_TYPE_F32);
    } else if (dots->streamed.type == GGML_TYPE_F16) {
        multiply_type(dots, GGML_TYPE_F16);
    } else {
        multiply_type(dots, GGML_TYPE_BF16);
    }
}

static void multiply_pairs(struct lt_block a, struct lt_block b, int64_t count, int64_t depth, float *out) {
    for (int64_t first = 0; first < count; first += LT_LANES) {
        vf sums[LT_LANES];
        LT_UNROLL
        for (int i = 0; i < LT_LANES; i++) {
            const int64_t row = lt_min(first + i, count - 1);
            const float *x = (const float *)lt_block_at(a, row, 0).data;
            const float *y = (const float *)lt_block_at(b, row, 0).data;
            int64_t k = depth % LT_LANES;
            sums[i] = k ? v_load_lanes(x, k) * v_load_lanes(y, k) : v_set(0);
            for (; k < depth; k += LT_LANES) {
                sums[i] = v_fma(v_load(x + k), v_load(y + k), sums[i]);
            }
        }
        v_store(out + first, v_combine_tree(false, sums, LT_LANES));
    }
}

const struct lt_dot_kernels LT_FOR_ISA(lt_dot_kernels) = {multiply, multiply_pairs};
