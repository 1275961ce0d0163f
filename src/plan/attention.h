// The places of an ATTENTION step's sources and floats.
#pragma once

#include "plan/step.h"

enum { LT_QUERIES, LT_KEYS, LT_VALUES, LT_MASK, LT_SINKS };
enum { LT_SCORE_SCALE, LT_MAX_BIAS, LT_SOFTCAP };

// The length of the runs of heads that share both their keys and their values.
static inline int64_t lt_attention_sharers(const struct lt_step *step) {
    const int64_t of_keys = step->dst.ne[2] / step->src[LT_KEYS].ne[2];
    return of_keys == step->dst.ne[2] / step->src[LT_VALUES].ne[2] ? of_keys : 1;
}
