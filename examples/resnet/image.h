#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Pixel (x, y) of the upright picture is the red, green and blue byte at origin + x * step[0] + y * step[1].
struct image {
    uint8_t *memory; // for the caller to free
    const uint8_t *origin;
    ptrdiff_t size[2];
    ptrdiff_t step[2];
};

// A JPEG or PNG file. False after a message.
bool image_read(const char *path, struct image *image);
// Scales the middle square, whose side is `fraction` of the shorter one, to three planes [side, side] in [0, 1].
bool image_crop(const struct image *image, double fraction, int side, float *planes);
