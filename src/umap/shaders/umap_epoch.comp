#version 460
// One epoch of the layout (struct lt_epoch_args), a vertex to an invocation.
#include "rows.glsl"

#define vf float
#define LT_FUNCTION
#define v_set(c) (c)
#define v_min min
#define v_max max
#define v_rough_power(x, y) exp2(clamp((y) * log2(x), -LT_POWER_RANGE, LT_POWER_RANGE))
#include "umap/sampling.h"

#include "umap/forces.h"

layout(constant_id = 1) const uint COMPONENTS = 2;

PARAMS {
    uint64_t first_slots, rates, edges, current, next, others;
    uint n_vertices, n_others, stride, others_stride, n_negatives, target_bits, epoch, seed;
    float a, b, repulsion, learning_rate, damping;
} p;

#define EACH_COMPONENT for (uint c = 0; c < COMPONENTS; c++)
const uint DRAWS_AT_ONCE = COMPONENTS <= 4 ? 5 : 1; // whose loads overlap

float position[COMPONENTS], target[COMPONENTS], push[COMPONENTS];
float stiffness = 0;

float other_at(uint c, uint vertex) {
    return Floats(row_address(p.others, c, p.others_stride)).at[vertex];
}

void attract(float rate) {
    float square = 0;
    EACH_COMPONENT square += (position[c] - target[c]) * (position[c] - target[c]);
    float force = lt_attraction(square, p.a, p.b);
    stiffness -= rate * lt_clip_gradient(force);
    EACH_COMPONENT position[c] += rate * lt_clip_gradient(force * (position[c] - target[c]));
}

void repel(uint slot, float rate) {
    for (uint first = 0; first < p.n_negatives; first += DRAWS_AT_ONCE) {
        [[unroll]] for (uint i = 0; i < DRAWS_AT_ONCE; i++) {
            uint vertex = lt_draw_vertex(p.seed, slot, first + i, p.n_others) + GLOBAL_ID % LT_GROUP;
            bool counts = first + i < p.n_negatives && (vertex != GLOBAL_ID || p.others != p.current);
            float away[COMPONENTS], square = 0;
            EACH_COMPONENT {
                away[c] = position[c] - other_at(c, vertex);
                square += away[c] * away[c];
            }
            float force = counts ? lt_repulsion(square, p.a, p.b, p.repulsion) : 0;
            EACH_COMPONENT push[c] += rate * lt_clip_gradient(force * away[c]);
        }
    }
}

void main() {
    uint vertex = GLOBAL_ID, group = vertex / LT_GROUP;
    if (vertex >= p.n_vertices) {
        return;
    }
    EACH_COMPONENT {
        position[c] = Floats(row_address(p.current, c, p.stride)).at[vertex];
        push[c] = 0;
    }
    float unit = p.learning_rate / float(lt_edge_strength(~0u, p.target_bits));
    for (uint slot = Words(p.first_slots).at[group], end = Words(p.first_slots).at[group + 1]; slot < end; slot++) {
        uint edge = Words(row_address(p.edges, slot, LT_GROUP)).at[vertex % LT_GROUP];
        if (lt_slot_is_due(slot, Words(p.rates).at[slot], p.epoch)) {
            float rate = unit * float(lt_edge_strength(edge, p.target_bits));
            EACH_COMPONENT target[c] = other_at(c, lt_edge_target(edge, p.target_bits));
            attract(rate);
            repel(slot, rate);
            if (p.others == p.current) {
                attract(rate);
            }
        }
    }
    EACH_COMPONENT position[c] += lt_damped(push[c], stiffness, p.damping);
    for (uint place = vertex; place < p.stride; place += p.n_vertices) {
        EACH_COMPONENT Floats(row_address(p.next, c, p.stride)).at[place] = position[c];
    }
}
