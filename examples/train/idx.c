#include "idx.h"

#include <zlib.h>

enum { UNSIGNED_BYTES = 0x800, MAX_ITEMS = 10000000, PATH_SIZE = 4096 };

static int64_t read_word(gzFile file) {
    uint8_t b[4];
    return gzread(file, b, sizeof b) == sizeof b ? (int64_t)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3] : -1;
}

// Leaves the file at its first item. Images have three axes, and labels one.
static gzFile open_items(const char *folder, const char *part, int n_axes, int64_t *count) {
    char path[PATH_SIZE];
    gzFile file = NULL;
    for (int packed = 0; !file && packed < 2; packed++) {
        (void)snprintf(path, sizeof path, "%s/%s-%s-idx%d-ubyte%s", folder, part, n_axes == 3 ? "images" : "labels",
                       n_axes, packed ? ".gz" : "");
        file = gzopen(path, "rb");
    }
    if (!file) {
        perror(path);
        return NULL;
    }
    bool fits = read_word(file) == UNSIGNED_BYTES + n_axes;
    *count = read_word(file);
    for (int axis = 1; axis < n_axes; axis++) {
        fits = fits && read_word(file) == SIDE;
    }
    if (!fits || *count < 1 || *count > MAX_ITEMS) {
        (void)fprintf(stderr, "%s is no IDX file of up to %d %s\n", path, MAX_ITEMS,
                      n_axes == 3 ? "28x28 images" : "labels");
        gzclose(file);
        return NULL;
    }
    return file;
}

static bool read_items(gzFile images, gzFile labels, ggml_opt_dataset_t dataset) {
    float *pixels = ggml_get_data_f32(ggml_opt_dataset_data(dataset));
    float *classes = ggml_get_data_f32(ggml_opt_dataset_labels(dataset));
    for (int64_t item = 0; item < ggml_opt_dataset_ndata(dataset); item++) {
        uint8_t image[PIXELS];
        const int label = gzgetc(labels);
        if (gzread(images, image, sizeof image) != sizeof image || label < 0 || label >= CLASSES) {
            (void)fprintf(stderr, "item %lld is missing, damaged or of no known class\n", (long long)item + 1);
            return false;
        }
        for (int i = 0; i < PIXELS; i++) {
            *pixels++ = (float)image[i] / 255;
        }
        for (int i = 0; i < CLASSES; i++) {
            *classes++ = i == label ? 1 : 0;
        }
    }
    return true;
}

ggml_opt_dataset_t idx_read(const char *folder, const char *part) {
    int64_t n_images = 0;
    int64_t n_labels = 0;
    gzFile images = open_items(folder, part, 3, &n_images);
    gzFile labels = images ? open_items(folder, part, 1, &n_labels) : NULL;
    ggml_opt_dataset_t dataset = NULL;
    if (labels && n_images != n_labels) {
        (void)fprintf(stderr, "%s has %lld images and %lld labels\n", folder, (long long)n_images, (long long)n_labels);
    } else if (labels) {
        dataset = ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, PIXELS, CLASSES, n_images, 1);
    }
    if (dataset && !read_items(images, labels, dataset)) {
        ggml_opt_dataset_free(dataset);
        dataset = NULL;
    }
    gzclose(images);
    gzclose(labels);
    return dataset;
}
