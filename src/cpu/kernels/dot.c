#include "cpu/kernels/dot.h"

#include "cpu/simd/loops.h"
#include "cpu/simd/tree.h"

// A tile's sums, its streams and one held vector fit in the registers. Three streams may save four a pass.
#define MAX_STREAMS 4
#define MAX_HELD(streams) ((LT_REGISTERS - 1) / (streams)-1)
#define MAX_SUMS LT_REGISTERS
#define MAX_HELD_IN_ORDER 2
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
        lt_fetch_far(tile->streams[i], (int64_t)tile->prefetch);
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
    struct tile own = *tile;
    float totals[MAX_SUMS] = {0};
    double exact[MAX_SUMS] = {0};
    for (int64_t k = 0; k < dots->depth; k += RUN) {
        multiply_run(&own, form, k, lt_min(dots->depth, k + RUN), totals);
        for (int i = 0; dots->depth > RUN && i < form.streams * form.held; i++) {
            exact[i] += totals[i];
            totals[i] = (float)exact[i];
        }
    }
    tile->prefetch = own.prefetch;
    for (int64_t i = 0; i < tile->n_rows; i++) {
        float *out = tile->out + i * tile->out_step;
        LT_UNROLL
        for (int64_t j = 0; j < form.held; j++, out += dots->out_pitch) {
            *out = totals[j * form.streams + i] + (dots->adds ? *out : 0);
        }
    }
}

// A function for each form: together, they would leave a compiler short of registers in all. With three streams, no
// pass is less than half full.
#define FOR_COUNTS(X, TYPE, streams) \
    X(TYPE, streams, 1)              \
    X(TYPE, streams, 2)              \
    X(TYPE, streams, 3)              \
    X(TYPE, streams, 4)              \
    X(TYPE, streams, 5) X(TYPE, streams, 6) X(TYPE, streams, 7) X(TYPE, streams, 8) X(TYPE, streams, 9)
#define FOR_FORMS(X, TYPE) FOR_COUNTS(X, TYPE, 3) FOR_COUNTS(X, TYPE, 4)
#define DEFINE_FORM(TYPE, streams, held)                                                                    \
    static void multiply_##TYPE##_##streams##_##held(const struct lt_dots *dots, struct tile *tile) {       \
        if ((held) <= MAX_HELD(streams) && ((streams) == MAX_STREAMS || 2 * (held) >= MAX_HELD(streams))) { \
            multiply_tile(dots, tile, (struct form){GGML_TYPE_##TYPE, streams, held});                      \
        }                                                                                                   \
    }
FOR_FORMS(DEFINE_FORM, F32)
FOR_FORMS(DEFINE_FORM, F16)
FOR_FORMS(DEFINE_FORM, BF16)

typedef void tile_function(const struct lt_dots *dots, struct tile *tile);

// For one held row, and after it for more.
static tile_function *const *functions_for(enum ggml_type type, int streams) {
#define LIST_FORM(TYPE, streams, held) multiply_##TYPE##_##streams##_##held,
    static tile_function *const functions[][18] = {
        {FOR_FORMS(LIST_FORM, F32)}, {FOR_FORMS(LIST_FORM, F16)}, {FOR_FORMS(LIST_FORM, BF16)}};
    return functions[type == GGML_TYPE_F32 ? 0 : type == GGML_TYPE_F16 ? 1 : 2] + (streams == MAX_STREAMS ? 9 : 0);
}

LT_INLINE void multiply_as(const struct lt_dots *dots, int streams) {
    tile_function *const *functions = functions_for(dots->streamed.type, streams);
    const int64_t passes = lt_div_up(dots->n_held, MAX_HELD(streams));
    const int64_t tiles = lt_div_up(dots->n_streamed, streams);
    const int64_t row_bytes = dots->depth * dots->streamed.step;
    // Where rows have no gaps, each stream takes a run of them, since memory is fastest in long runs.
    const bool in_runs = row_bytes == dots->streamed.stride && passes == 1 && tiles * row_bytes >= MIN_RUN_BYTES;
    const int64_t spacing = in_runs ? tiles : 1, advance = in_runs ? 1 : streams;
    const int64_t ahead =
        advance * lt_div_up(in_runs ? LT_FETCH_DISTANCE : 2 * LT_FETCH_DISTANCE, row_bytes) * dots->streamed.stride;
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
            functions[n_held - 1](dots, &tile);
            tile.held += n_held * dots->held_pitch;
            tile.out += n_held * dots->out_pitch;
        }
    }
}

// Adds `form.streams` vectors of the row from k on, each to sums of its own.
LT_INLINE void step_along(const struct lt_dots *dots, struct form form, const char *row, int64_t k, int64_t lanes,
                          vf sums[MAX_SUMS]) {
    LT_UNROLL
    for (int i = 0; i < form.streams; i++, k += LT_LANES) {
        const vf streamed = v_load_as(form.type, row + k * (form.type == GGML_TYPE_F32 ? 4 : 2), lanes);
        LT_UNROLL
        for (int j = 0; j < form.held; j++) {
            const vf held = v_load_lanes(dots->held + j * dots->held_pitch + k, lanes);
            sums[j * MAX_STREAMS + i] = v_fma(streamed, held, sums[j * MAX_STREAMS + i]);
        }
    }
}

// One row after another, with no hints: the hardware fetches a single stream faster than several.
LT_INLINE void multiply_in_order(const struct lt_dots *dots, enum ggml_type type, int held) {
    const int64_t turn = (int64_t)MAX_STREAMS * LT_LANES;
    for (int64_t i = 0; i < dots->n_streamed; i++) {
        const char *row = lt_block_at(dots->streamed, i, 0).data;
        double exact[MAX_HELD_IN_ORDER] = {0};
        for (int64_t k = 0; k < dots->depth;) {
            const int64_t end = lt_min(dots->depth, k + RUN);
            vf sums[MAX_SUMS] = {0};
            for (; k + turn <= end; k += turn) {
                step_along(dots, (struct form){type, MAX_STREAMS, held}, row, k, LT_LANES, sums);
            }
            for (; k < end; k += LT_LANES) {
                step_along(dots, (struct form){type, 1, held}, row, k, lt_min(end - k, LT_LANES), sums);
            }
            LT_UNROLL
            for (int64_t j = 0; j < held; j++) {
                const vf *own = sums + j * MAX_STREAMS;
                exact[j] += v_reduce_sum((own[0] + own[1]) + (own[2] + own[3]));
            }
        }
        LT_UNROLL
        for (int64_t j = 0; j < held; j++) {
            float *out = dots->out + j * dots->out_pitch + i;
            *out = (float)exact[j] + (dots->adds ? *out : 0);
        }
    }
}

static void multiply_long_rows(const struct lt_dots *dots) {
    if (dots->streamed.type == GGML_TYPE_F16) {
        multiply_in_order(dots, GGML_TYPE_F16, 1);
    } else if (dots->streamed.type == GGML_TYPE_BF16) {
        multiply_in_order(dots, GGML_TYPE_BF16, 1);
    } else if (dots->n_held == 1) {
        multiply_in_order(dots, GGML_TYPE_F32, 1);
    } else {
        multiply_in_order(dots, GGML_TYPE_F32, 2);
    }
}

static void multiply(const struct lt_dots *dots) {
    if (lt_dots_go_in_order(dots->depth, dots->streamed.step, dots->streamed.stride, dots->n_held)) {
        multiply_long_rows(dots);
    } else if (lt_div_up(dots->n_held, MAX_HELD(MAX_STREAMS)) == lt_div_up(dots->n_held, MAX_HELD(MAX_STREAMS - 1))) {
        multiply_as(dots, MAX_STREAMS);
    } else {
        multiply_as(dots, MAX_STREAMS - 1);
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
        v_store_lanes(out + first, v_combine_tree(false, sums, LT_LANES), count - first);
    }
}

const struct lt_dot_kernels LT_FOR_ISA(lt_dot_kernels) = {multiply, multiply_pairs};
