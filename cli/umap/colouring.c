#include "colouring.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cell.h"

#define MAX_NUMERIC_CLASSES 40
#define MAX_FRACTIONAL_CLASSES 12

const struct colour unlabelled_colour = {0.72F, 0.72F, 0.72F};

struct labelled_row {
    const char *label;
    size_t row;
};

// A run of rows with one label.
struct class {
    const struct labelled_row *first;
    size_t count;
};

static struct colour from_hex(unsigned hex) {
    return (struct colour){(float)(hex >> 16) / 255, (float)(hex >> 8 & 255) / 255, (float)(hex & 255) / 255};
}

static struct colour mix(struct colour a, struct colour b, float share) {
    return (struct colour){a.red + (b.red - a.red) * share, a.green + (b.green - a.green) * share,
                           a.blue + (b.blue - a.blue) * share};
}

// Twenty colours, then the same darker and lighter.
static struct colour class_colour(size_t index) {
    static const unsigned palette[] = {0x2f6fc1, 0xf28a1e, 0x2fa04b, 0xd9342f, 0x8a5cc8, 0x8a5a3c, 0xe877bf,
                                       0x1fb8cc, 0xb9b81f, 0x26384f, 0x8fc1f0, 0xffc47a, 0x93dd84, 0xff9b8e,
                                       0xc9b0e8, 0x0b6b5c, 0x97184f, 0xf2d419, 0x4c22a8, 0x6b7a8a};
    const size_t size = sizeof palette / sizeof *palette;
    return mix(from_hex(palette[index % size]), from_hex(index / size == 1 ? 0 : 0xffffff), index < size ? 0 : 0.35F);
}

struct colour scale_colour(double share) {
    static const unsigned stops[] = {0x33125c, 0x35529b, 0x1f9290, 0x62c35c, 0xf0d428};
    const double place = fmin(fmax(share, 0), 0.9999) * 4;
    return mix(from_hex(stops[(int)place]), from_hex(stops[(int)place + 1]), (float)(place - floor(place)));
}

// Numbers come by value, also within names such as "cluster 10".
static int compare_labels(const char *a, const char *b) {
    const struct cell cells[2] = {parse_cell(a), parse_cell(b)};
    if (cells[0].kind != cells[1].kind) {
        return cells[0].kind == CELL_MISSING || (cells[1].kind != CELL_MISSING && cells[0].kind > cells[1].kind) ? 1
                                                                                                                 : -1;
    }
    if (cells[0].kind == CELL_NUMBER && cells[0].value != cells[1].value) {
        return cells[0].value < cells[1].value ? -1 : 1;
    }
    while (*a && *b) {
        const size_t digits[2] = {strspn(a, "0123456789"), strspn(b, "0123456789")};
        if (digits[0] && digits[1] && digits[0] != digits[1]) {
            return digits[0] < digits[1] ? -1 : 1;
        }
        const size_t length = digits[0] && digits[1] ? digits[0] : 1;
        const int order = strncasecmp(a, b, length);
        if (order) {
            return order;
        }
        a += length;
        b += length;
    }
    return tolower((unsigned char)*a) - tolower((unsigned char)*b);
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(((const struct labelled_row *)a)->label, ((const struct labelled_row *)b)->label);
}

static int by_label(const void *a, const void *b) {
    const struct class *classes[2] = {a, b};
    const int order = compare_labels(classes[0]->first->label, classes[1]->first->label);
    return order ? order : by_bytes(classes[0]->first, classes[1]->first);
}

static int by_falling_count(const void *a, const void *b) {
    const struct class *classes[2] = {a, b};
    if (classes[0]->count == classes[1]->count) {
        return by_bytes(classes[0]->first, classes[1]->first);
    }
    return classes[0]->count > classes[1]->count ? -1 : 1;
}

static void paint(struct colouring *colouring, const struct class *class, struct colour colour) {
    for (size_t i = 0; i < class->count; i++) {
        colouring->points[class->first[i].row] = colour;
    }
}

static bool paint_by_value(struct colouring *colouring, const struct class *classes, size_t count) {
    bool fractional = false;
    colouring->low = INFINITY;
    colouring->high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const struct cell cell = parse_cell(classes[i].first->label);
        if (cell.kind == CELL_NUMBER && isfinite(cell.value)) {
            colouring->low = fmin(colouring->low, cell.value);
            colouring->high = fmax(colouring->high, cell.value);
            fractional = fractional || cell.value != floor(cell.value);
        } else if (cell.kind != CELL_MISSING) {
            return false;
        }
    }
    colouring->continuous = count > (fractional ? MAX_FRACTIONAL_CLASSES : MAX_NUMERIC_CLASSES);
    for (size_t i = 0; colouring->continuous && i < count; i++) {
        const struct cell cell = parse_cell(classes[i].first->label);
        if (cell.kind == CELL_NUMBER) {
            paint(colouring, &classes[i],
                  scale_colour((cell.value - colouring->low) / (colouring->high - colouring->low)));
        }
    }
    return colouring->continuous;
}

static void paint_by_class(struct colouring *colouring, struct class *classes, size_t count) {
    colouring->n_entries = count <= MAX_LEGEND_ENTRIES ? count : MAX_LEGEND_ENTRIES - 1;
    colouring->n_others = count - colouring->n_entries;
    qsort(classes, count, sizeof *classes, by_falling_count);
    qsort(classes, colouring->n_entries, sizeof *classes, by_label);
    for (size_t i = 0; i < colouring->n_entries; i++) {
        const char *label = classes[i].first->label;
        const struct colour colour = parse_cell(label).kind == CELL_MISSING ? unlabelled_colour : class_colour(i);
        colouring->entries[i] = (struct legend_entry){*label ? label : "(empty)", colour};
        paint(colouring, &classes[i], colour);
    }
}

struct colouring choose_colours(const struct texts *labels, size_t rows) {
    struct colouring colouring = {.points = allocate_zeros(rows, sizeof *colouring.points)};
    for (size_t row = 0; row < rows; row++) {
        colouring.points[row] = labels->count ? unlabelled_colour : class_colour(0);
    }
    if (labels->count == 0) {
        return colouring;
    }
    struct labelled_row *sorted = allocate_zeros(rows, sizeof *sorted);
    for (size_t row = 0; row < rows; row++) {
        sorted[row] = (struct labelled_row){texts_at(labels, row + 1), row};
    }
    qsort(sorted, rows, sizeof *sorted, by_bytes);
    struct class *classes = allocate_zeros(rows, sizeof *classes);
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        if (i == 0 || by_bytes(&sorted[i - 1], &sorted[i]) != 0) {
            classes[count++].first = &sorted[i];
        }
        classes[count - 1].count++;
    }
    if (!paint_by_value(&colouring, classes, count)) {
        paint_by_class(&colouring, classes, count);
    }
    free(classes);
    free(sorted);
    return colouring;
}
