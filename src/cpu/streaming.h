// When a step stores its results past the cache, and when it fetches its sources ahead.
#pragma once

#include "plan/step.h"

// Whether a source or an operand coincides with dst.
bool lt_reads_results(const struct lt_step *step);
// Whether long runs of results go past the cache, so that prefetching dst would be a waste.
bool lt_cpu_streams_results(const struct lt_step *step);
// Whether contiguous rows start and end on cache lines, as a kernel needs that stores past the cache itself.
bool lt_has_whole_lines(const struct lt_view *dst);
// Whether a product of that depth may do so from its tiles.
bool lt_cpu_streams_sums(const struct lt_step *step, int64_t depth);
bool lt_gains_by_fetching(const struct lt_step *step);
