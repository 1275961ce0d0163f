// Folding a step into the one before it.
#pragma once

#include "plan/step.h"

// What a MAP step would hold. Most are fused, and so need not be built.
struct lt_map {
    const struct lt_view *dst, *src;
    const struct lt_stage *stages;
    int64_t n_stages;
};

// Appends a MAP's stages to the producer's program, if the MAP overwrites the producer's whole result in place.
// Nobody could read the value in between, so this needs no knowledge of the graph.
bool lt_fuse_map(struct lt_step *producer, const struct lt_map *map, unsigned abilities);
// Makes the producer of `from` write to `to`, which has the same shape, if that is safe and no slower.
bool lt_redirect_result(struct lt_step *producer, const struct lt_view *from, const struct lt_view *to,
                        unsigned abilities);
