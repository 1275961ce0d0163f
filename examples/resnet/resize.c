// Bicubic scaling, with the filter widened when shrinking so that fine detail does not alias.
#include <math.h>
#include <stdlib.h>

#include "image.h"

static double cubic(double distance) {
    const double d = fabs(distance);
    if (d < 1) {
        return (1.5 * d - 2.5) * d * d + 1;
    }
    return d < 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0;
}

// The input pixels along one axis that make up an output pixel.
struct taps {
    ptrdiff_t first, end;
    double centre, width;
};

static struct taps taps_of(int output, int side, double scale, ptrdiff_t length) {
    const double centre = (double)length / 2 + (output + 0.5 - side / 2.0) * scale;
    const double width = fmax(scale, 1);
    return (struct taps){(ptrdiff_t)fmax(0, centre - 2 * width),
                         (ptrdiff_t)fmin((double)length, centre + 2 * width + 1), centre, width};
}

static double weight_of(struct taps taps, ptrdiff_t input) {
    return cubic(((double)input + 0.5 - taps.centre) / taps.width);
}

// Blends the image's rows into one.
static void blend_rows(const struct image *image, struct taps rows, double (*line)[3]) {
    double total = 0;
    for (ptrdiff_t y = rows.first; y < rows.end; y++) {
        total += weight_of(rows, y);
    }
    for (ptrdiff_t x = 0; x < image->size[0]; x++) {
        line[x][0] = line[x][1] = line[x][2] = 0;
    }
    for (ptrdiff_t y = rows.first; y < rows.end; y++) {
        const double weight = weight_of(rows, y) / total;
        for (ptrdiff_t x = 0; x < image->size[0]; x++) {
            for (int c = 0; c < 3; c++) {
                line[x][c] += weight * image->origin[x * image->step[0] + y * image->step[1] + c];
            }
        }
    }
}

bool image_crop(const struct image *image, double fraction, int side, float *planes) {
    const double scale = fraction * fmin((double)image->size[0], (double)image->size[1]) / side;
    double(*line)[3] = calloc((size_t)image->size[0], sizeof *line);
    for (int y = 0; line && y < side; y++) {
        blend_rows(image, taps_of(y, side, scale, image->size[1]), line);
        for (int i = 0; i < 3 * side; i++) {
            const struct taps columns = taps_of(i % side, side, scale, image->size[0]);
            double sum = 0;
            double total = 0;
            for (ptrdiff_t x = columns.first; x < columns.end; x++) {
                sum += weight_of(columns, x) * line[x][i / side];
                total += weight_of(columns, x);
            }
            planes[(i / side * side + y) * side + i % side] = (float)fmin(1, fmax(0, sum / total / 255));
        }
    }
    const bool done = line != NULL;
    free(line);
    return done;
}
