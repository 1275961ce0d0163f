// A vertex to a lane.
#include "umap/kernels/epoch.h"

#include "cpu/simd/simd.h"
#include "umap/sampling.h"

// From cubics that are exact at powers of two.
LT_INLINE vf v_rough_power(vf x, float y) {
    const vf part = v_mantissa(x) - 1.0F;
    const vf slope = v_fma(v_fma(part, v_set(0.159220F), v_set(-0.582085F)), part, v_set(1.422865F));
    const vf logarithm =
        v_min(v_max(v_fma(slope, part, v_exponent(x)) * y, v_set(-LT_POWER_RANGE)), v_set(LT_POWER_RANGE));
    const vf whole = v_floor(logarithm);
    const vf rest = logarithm - whole;
    const vf growth = v_fma(v_fma(rest, v_set(0.078024F), v_set(0.226067F)), rest, v_set(0.695909F));
    return v_fma(growth, rest, v_set(1)) * v_pow2(whole);
}

#include "umap/forces.h"

// Vectors that move together, so that their long chains of operations overlap.
#define VECTORS 2
#define MAX_DUE 32
#define EACH_VECTOR LT_UNROLL for (int64_t v = 0; v < VECTORS; v++)
#define EACH_COMPONENT for (int64_t c = 0; c < components; c++)

typedef vf lanes[VECTORS];

LT_INLINE void attract(const struct lt_epoch_args *args, int64_t components, lanes *position, lanes *target,
                       const lanes rate, lanes stiffness) {
    EACH_VECTOR {
        vf square = v_set(0);
        EACH_COMPONENT {
            square = v_fma(position[c][v] - target[c][v], position[c][v] - target[c][v], square);
        }
        const vf force = lt_attraction(square, args->a, args->b);
        stiffness[v] -= rate[v] * lt_clip_gradient(force);
        EACH_COMPONENT {
            position[c][v] = v_fma(rate[v], lt_clip_gradient(force * (position[c][v] - target[c][v])), position[c][v]);
        }
    }
}

LT_INLINE void add_push(const struct lt_epoch_args *args, int64_t components, lanes *position, const float *others,
                        const lanes rate, lanes *push) {
    EACH_VECTOR {
        vf square = v_set(0);
        EACH_COMPONENT {
            const vf away = position[c][v] - v_load(others + c * args->others_stride + v * LT_LANES);
            square = v_fma(away, away, square);
        }
        const vf force = lt_repulsion(square, args->a, args->b, args->repulsion);
        EACH_COMPONENT {
            const vf away = position[c][v] - v_load(others + c * args->others_stride + v * LT_LANES);
            push[c][v] = v_fma(rate[v], lt_clip_gradient(force * away), push[c][v]);
        }
    }
}

LT_INLINE vf gather(const float *values, const int32_t *indices) {
    float gathered[LT_LANES];
    LT_AS_VECTOR
    for (int lane = 0; lane < LT_LANES; lane++) {
        gathered[lane] = values[indices[lane]];
    }
    return v_load(gathered);
}

// Lists the slots from *slot on that are due, until the list is full. Returns how many.
LT_INLINE int list_due(const struct lt_epoch_args *args, int32_t *slot, int32_t end, int32_t due[MAX_DUE]) {
    int count = 0;
    for (; *slot < end && count < MAX_DUE; ++*slot) {
        due[count] = *slot;
        count += lt_slot_is_due((uint32_t)*slot, args->rates[*slot], args->epoch);
    }
    for (int i = 0; i < count; i++) { // the gaps between them defeat the hardware's prefetching
        for (int64_t at = 0; at < LT_GROUP; at += LT_CACHE_LINE / sizeof(float)) {
            __builtin_prefetch(args->targets + (int64_t)due[i] * LT_GROUP + at);
            __builtin_prefetch(args->strengths + (int64_t)due[i] * LT_GROUP + at);
        }
    }
    return count;
}

// `first` is the place of the first vertex, and `memory` holds three sets of components.
LT_INLINE void visit(const struct lt_epoch_args *args, int64_t components, int64_t first, int64_t slot, lanes *memory,
                     lanes stiffness) {
    lanes *position = memory;
    lanes *push = memory + components;
    lanes *target = memory + 2 * components;
    const int64_t lane = first % LT_GROUP;
    const bool mutual = args->others == args->current;
    lanes rate;
    EACH_VECTOR {
        const int64_t at = slot * LT_GROUP + lane + v * LT_LANES;
        rate[v] = v_load(args->strengths + at) * args->learning_rate;
        EACH_COMPONENT {
            target[c][v] = gather(args->others + c * args->others_stride, args->targets + at);
        }
    }
    attract(args, components, position, target, rate, stiffness);
    for (int32_t draw = 0; draw < args->n_negatives; draw++) {
        const int64_t drawn =
            lt_draw_vertex(args->seed, (uint32_t)slot, (uint32_t)draw, (uint32_t)args->n_others) + lane;
        if (drawn != first || !mutual) {
            add_push(args, components, position, args->others + drawn, rate, push);
        }
    }
    if (mutual) {
        attract(args, components, position, target, rate, stiffness);
    }
}

LT_INLINE void move_vertices(const struct lt_epoch_args args, int64_t components, int64_t begin, int64_t end,
                             lanes *memory) {
    for (int64_t first = begin * LT_GROUP; first < end * LT_GROUP; first += (int64_t)VECTORS * LT_LANES) {
        EACH_VECTOR {
            EACH_COMPONENT {
                memory[c][v] = v_load(args.current + c * args.stride + first + v * LT_LANES);
                memory[components + c][v] = v_set(0);
            }
        }
        lanes stiffness = {v_set(0)};
        const int32_t *slots = args.first_slots + first / LT_GROUP;
        for (int32_t slot = slots[0]; slot < slots[1];) {
            int32_t due[MAX_DUE];
            const int count = list_due(&args, &slot, slots[1], due);
            for (int i = 0; i < count; i++) {
                visit(&args, components, first, due[i], memory, stiffness);
            }
        }
        EACH_VECTOR {
            EACH_COMPONENT {
                v_store(args.next + c * args.stride + first + v * LT_LANES,
                        memory[c][v] + lt_damped(memory[components + c][v], stiffness[v], args.damping));
            }
        }
    }
}

static void move(const struct lt_epoch_args *args, int64_t begin, int64_t end) {
    if (args->n_components == 2) {
        move_vertices(*args, 2, begin, end, (lanes[3 * 2]){0});
    } else if (args->n_components == 3) {
        move_vertices(*args, 3, begin, end, (lanes[3 * 3]){0});
    } else {
        lanes memory[3 * LATHE_MAX_COMPONENTS];
        move_vertices(*args, args->n_components, begin, end, memory);
    }
}

const struct lt_epoch_kernels LT_FOR_ISA(lt_epoch_kernels) = {move};
