// The colours of a plot's points and legend.
#pragma once

#include <stdbool.h>

#include "texts.h"

#define MAX_LEGEND_ENTRIES 60

struct colour {
    float red, green, blue;
};

struct legend_entry {
    const char *label;
    struct colour colour;
};

struct colouring {
    struct colour *points;
    struct legend_entry entries[MAX_LEGEND_ENTRIES];
    size_t n_entries;
    size_t n_others; // rare labels past the legend's room, drawn in grey
    bool continuous; // many numeric labels, which get a scale from `low` to `high` in place of entries
    double low, high;
};

extern const struct colour unlabelled_colour;

// `labels` is empty, or holds a title and then a label for each row. Free `points`.
struct colouring choose_colours(const struct texts *labels, size_t rows);
// For a share from 0 to 1.
struct colour scale_colour(double share);
