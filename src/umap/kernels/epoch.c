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

// A force is a chain of some thirty dependent operations, too long for the processor to look past. So repulsion takes
// many vectors at a time, and each pull is followed by work that does not wait for it.
#define VECTORS (LT_GROUP / LT_LANES)
#define DRAWS_AT_ONCE 8
#define LISTED_SLOTS 1024
#define SLOTS_AHEAD 6 // for prefetching: the gaps between due slots defeat the hardware's
#define EACH_VECTOR for (int64_t v = 0; v < VECTORS; v++)
#define EACH_COMPONENT for (int64_t c = 0; c < components; c++)

typedef vf lanes[VECTORS];

// Each pointer is to one set of lanes for each component.
struct group {
    int64_t first; // the place of its first vertex
    lanes *position, *push, *pushed_at, *target, *next_target;
    lanes stiffness;
};

LT_INLINE void attract(const struct lt_epoch_args *args, int64_t components, struct group *group, const lanes rate) {
    EACH_VECTOR {
        vf square = v_set(0);
        EACH_COMPONENT {
            const vf away = group->position[c][v] - group->target[c][v];
            square = v_fma(away, away, square);
        }
        const vf force = lt_attraction(square, args->a, args->b);
        group->stiffness[v] -= rate[v] * lt_clip_gradient(force);
        EACH_COMPONENT {
            const vf away = group->position[c][v] - group->target[c][v];
            group->position[c][v] = v_fma(rate[v], lt_clip_gradient(force * away), group->position[c][v]);
        }
    }
}

LT_INLINE vf away_from(const struct lt_epoch_args *args, const struct group *group, const float *drawn, int64_t c,
                       int64_t v) {
    return group->pushed_at[c][v] - v_load(drawn + c * args->others_stride + v * LT_LANES);
}

LT_INLINE void repel(const struct lt_epoch_args *args, int64_t components, struct group *group,
                     const float *const *drawn, int count, const lanes rate) {
    lanes forces[DRAWS_AT_ONCE]; // the squared distances at first
    for (int i = 0; i < count; i++) {
        EACH_VECTOR {
            vf square = v_set(0);
            EACH_COMPONENT {
                const vf away = away_from(args, group, drawn[i], c, v);
                square = v_fma(away, away, square);
            }
            forces[i][v] = square;
        }
    }
    for (int i = 0; i < count; i++) {
        EACH_VECTOR {
            forces[i][v] = lt_repulsion(forces[i][v], args->a, args->b, args->repulsion);
        }
    }
    for (int i = 0; i < count; i++) {
        EACH_VECTOR {
            EACH_COMPONENT {
                const vf gradient = lt_clip_gradient(forces[i][v] * away_from(args, group, drawn[i], c, v));
                group->push[c][v] = v_fma(rate[v], gradient, group->push[c][v]);
            }
        }
    }
}

LT_INLINE void gather_targets(const struct lt_epoch_args *args, int64_t components, int64_t slot, lanes *target) {
    EACH_COMPONENT {
        const float *values = args->others + c * args->others_stride;
        float gathered[LT_GROUP];
        LT_AS_VECTOR
        for (int lane = 0; lane < LT_GROUP; lane++) {
            gathered[lane] = values[lt_edge_target(args->edges[slot * LT_GROUP + lane], args->target_bits)];
        }
        memcpy(target[c], gathered, sizeof gathered);
    }
}

LT_INLINE void load_rates(const struct lt_epoch_args *args, int64_t slot, lanes rate) {
    const float unit = args->learning_rate / (float)lt_edge_strength(UINT32_MAX, args->target_bits);
    float rates[LT_GROUP];
    LT_AS_VECTOR
    for (int lane = 0; lane < LT_GROUP; lane++) {
        rates[lane] = (float)(int32_t)lt_edge_strength(args->edges[slot * LT_GROUP + lane], args->target_bits) * unit;
    }
    memcpy(rate, rates, sizeof rates);
}

LT_INLINE void prefetch_slot(const struct lt_epoch_args *args, int64_t slot) {
    for (size_t at = 0; at < LT_GROUP; at += LT_CACHE_LINE / sizeof *args->edges) {
        __builtin_prefetch(args->edges + slot * LT_GROUP + at);
    }
}

// Visits due[0], whose targets were gathered as the next, and prepares for those that follow.
LT_INLINE void visit(const struct lt_epoch_args *args, int64_t components, struct group *group, const int32_t *due) {
    const bool mutual = args->others == args->current;
    lanes rate;
    load_rates(args, due[0], rate);
    memcpy(group->target, group->next_target, (size_t)components * sizeof(lanes));
    attract(args, components, group, rate);
    gather_targets(args, components, due[1], group->next_target);
    memcpy(group->pushed_at, group->position, (size_t)components * sizeof(lanes));
    if (mutual) {
        attract(args, components, group, rate);
    }
    prefetch_slot(args, due[SLOTS_AHEAD]);
    for (int32_t draw = 0; draw < args->n_negatives;) {
        const float *drawn[DRAWS_AT_ONCE];
        int count = 0;
        for (; draw < args->n_negatives && count < DRAWS_AT_ONCE; draw++) {
            drawn[count] =
                args->others + lt_draw_vertex(args->seed, (uint32_t)due[0], (uint32_t)draw, (uint32_t)args->n_others);
            count += drawn[count] != args->current + group->first;
        }
        repel(args, components, group, drawn, count, rate);
    }
}

LT_INLINE void start_group(const struct lt_epoch_args *args, int64_t components, struct group *group, int64_t index) {
    group->first = index * LT_GROUP;
    EACH_VECTOR {
        group->stiffness[v] = v_set(0);
        EACH_COMPONENT {
            group->position[c][v] = v_load(args->current + c * args->stride + group->first + v * LT_LANES);
            group->push[c][v] = v_set(0);
        }
    }
}

LT_INLINE void finish_group(const struct lt_epoch_args *args, int64_t components, const struct group *group) {
    EACH_VECTOR {
        EACH_COMPONENT {
            v_store(args->next + c * args->stride + group->first + v * LT_LANES,
                    group->position[c][v] + lt_damped(group->push[c][v], group->stiffness[v], args->damping));
        }
    }
}

// The due slots among those looked at so far, and after them SLOTS_AHEAD copies of the last that was looked at.
struct due_list {
    int32_t slots[LISTED_SLOTS + SLOTS_AHEAD];
    int32_t count, taken, looked_at, end;
};

LT_INLINE void list_due(const struct lt_epoch_args *args, struct due_list *due) {
    int32_t count = 0;
    int32_t slot = due->looked_at;
    for (; slot < due->end && count < LISTED_SLOTS; slot++) {
        due->slots[count] = slot;
        count += lt_slot_is_due((uint32_t)slot, args->rates[slot], args->epoch);
    }
    for (int i = 0; i < SLOTS_AHEAD; i++) {
        due->slots[count + i] = slot - 1;
        prefetch_slot(args, due->slots[i]);
    }
    due->looked_at = slot;
    due->count = count;
    due->taken = 0;
}

LT_INLINE void move_vertices(const struct lt_epoch_args args, int64_t components, int64_t begin, int64_t end,
                             lanes *memory) {
    struct group group = {.position = memory,
                          .push = memory + components,
                          .pushed_at = memory + 2 * components,
                          .target = memory + 3 * components,
                          .next_target = memory + 4 * components};
    struct due_list due;
    due.count = due.taken = 0;
    due.looked_at = args.first_slots[begin];
    due.end = args.first_slots[end];
    for (int64_t index = begin; index < end; index++) {
        start_group(&args, components, &group, index);
        for (;; due.taken++) {
            if (due.taken == due.count && due.looked_at < due.end) {
                list_due(&args, &due);
                gather_targets(&args, components, due.slots[0], group.next_target);
            }
            if (due.taken == due.count || due.slots[due.taken] >= args.first_slots[index + 1]) {
                break;
            }
            visit(&args, components, &group, due.slots + due.taken);
        }
        finish_group(&args, components, &group);
    }
}

static void move(const struct lt_epoch_args *args, int64_t begin, int64_t end, void *memory) {
    if (args->n_components == 2) {
        move_vertices(*args, 2, begin, end, (lanes[LT_EPOCH_SETS * 2]){0});
    } else if (args->n_components == 3) {
        move_vertices(*args, 3, begin, end, (lanes[LT_EPOCH_SETS * 3]){0});
    } else {
        move_vertices(*args, args->n_components, begin, end, memory);
    }
}

const struct lt_epoch_kernels LT_FOR_ISA(lt_epoch_kernels) = {move};
