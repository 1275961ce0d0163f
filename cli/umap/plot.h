// A scatter plot of an embedding's first two components.
#pragma once

#include "output.h"

// Writes a PNG image.
bool write_plot(FILE *file, const struct embedding *embedding);
