// Reads JPEG and PNG files.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>
#include <png.h>

#include "image.h"

#define MAX_PIXELS 400000000
#define EXIF_MARKER (JPEG_APP0 + 1)
#define ORIENTATION_TAG 0x112

static bool allocate(struct image *image, size_t width, size_t height) {
    uint8_t *memory = (double)width * (double)height <= MAX_PIXELS ? malloc(3 * width * height) : NULL;
    *image = (struct image){memory, memory, {(ptrdiff_t)width, (ptrdiff_t)height}, {3, 3 * (ptrdiff_t)width}};
    if (!memory) {
        fprintf(stderr, "%zu x %zu pixels are too many: the limit is %d, where memory allows\n", width, height,
                MAX_PIXELS);
    }
    return memory != NULL;
}

static bool read_png(FILE *file, struct image *image) {
    static const png_color white = {255, 255, 255};
    png_image png = {.version = PNG_IMAGE_VERSION};
    bool read = png_image_begin_read_from_stdio(&png, file) && allocate(image, png.width, png.height);
    png.format = PNG_FORMAT_RGB;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    read = read && png_image_finish_read(&png, &white, image->memory, 0, NULL);
    if (!read && png.message[0]) {
        fprintf(stderr, "%s\n", png.message);
    }
    png_image_free(&png);
    return read;
}

// 0 past the end.
static size_t exif_number(const uint8_t *tiff, size_t size, size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && offset <= size && bytes <= size - offset; i++) {
        value = value << 8 | tiff[offset + (tiff[0] == 'M' ? i : bytes - 1 - i)];
    }
    return value;
}

// Cameras store the sensor's rows, and note how to turn them as a number from 1 to 8.
static size_t find_orientation(jpeg_saved_marker_ptr marker) {
    while (marker && (marker->data_length < 6 || memcmp(marker->data, "Exif\0", 6) != 0)) {
        marker = marker->next;
    }
    if (!marker) {
        return 1;
    }
    const uint8_t *tiff = marker->data + 6;
    const size_t size = marker->data_length - 6;
    const size_t directory = exif_number(tiff, size, 4, 4);
    for (size_t i = 0; i < exif_number(tiff, size, directory, 2); i++) {
        if (exif_number(tiff, size, directory + 2 + 12 * i, 2) == ORIENTATION_TAG) {
            return exif_number(tiff, size, directory + 10 + 12 * i, 2);
        }
    }
    return 1;
}

static void turn_upright(struct image *image, size_t orientation) {
    if (orientation >= 5 && orientation <= 8) {
        *image = (struct image){
            image->memory, image->origin, {image->size[1], image->size[0]}, {image->step[1], image->step[0]}};
        orientation -= 4;
    }
    for (size_t axis = 0; axis < 2; axis++) {
        if (orientation == 2 + axis || orientation == 3 + axis) {
            image->origin += (image->size[axis] - 1) * image->step[axis];
            image->step[axis] = -image->step[axis];
        }
    }
}

// On a file that it cannot read, libjpeg says why and ends the program.
static bool read_jpeg(FILE *file, struct image *image) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&jpeg);
    jpeg_stdio_src(&jpeg, file);
    jpeg_save_markers(&jpeg, EXIF_MARKER, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
    jpeg.out_color_space = JCS_RGB;
    const bool read = allocate(image, jpeg.image_width, jpeg.image_height) && jpeg_start_decompress(&jpeg);
    while (read && jpeg.output_scanline < jpeg.output_height) {
        uint8_t *row = image->memory + jpeg.output_scanline * image->step[1];
        jpeg_read_scanlines(&jpeg, &row, 1);
    }
    if (read) {
        turn_upright(image, find_orientation(jpeg.marker_list));
    }
    jpeg_destroy_decompress(&jpeg);
    return read;
}

bool image_read(const char *path, struct image *image) {
    *image = (struct image){0};
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return false;
    }
    const int first = ungetc(getc(file), file);
    const bool read = first == 0xff ? read_jpeg(file, image) : first == 0x89 && read_png(file, image);
    if (!read) {
        fprintf(stderr, "cannot read %s as a JPEG or PNG picture\n", path);
    }
    fclose(file);
    return read;
}
