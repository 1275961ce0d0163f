// A queue of memory that will be needed soon, which the tile kernels fetch a few lines at a time while they compute.
// Without it, the phases that move an image and those that multiply would each leave the other's hardware idle.
#pragma once

#include "plan/view.h"

#define LT_PREFETCH_VIEWS 16

// Starts zero-initialised, or from lt_prefetch_clear.
struct lt_prefetch {
    int n_views, current;
    int64_t lines; // in all the views
    int64_t lines_per_tile;
    uintptr_t next, end; // of the run in hand
    int64_t index[GGML_MAX_DIMS];
    struct lt_view views[LT_PREFETCH_VIEWS];
};

// Whether a tensor is too large to be in the cores' own caches already.
bool lt_worth_prefetching(const struct lt_view *view);
// Whether it is so large that prefetching pays even where the hardware follows its order.
bool lt_comes_from_afar(const struct lt_view *view);
void lt_prefetch_clear(struct lt_prefetch *queue);
// Ignores a view without contiguous runs, and any that the queue has no room for.
void lt_prefetch_add(struct lt_prefetch *queue, struct lt_view view);
// Spreads the queue over that many tiles.
void lt_prefetch_pace(struct lt_prefetch *queue, int64_t tiles);
void lt_prefetch_some(struct lt_prefetch *queue);
