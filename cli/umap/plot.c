#include "plot.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cairo.h>

#include "colouring.h"

// In pixels.
#define HEIGHT 1200
#define MARGIN 70
#define SIDE (HEIGHT - 2 * MARGIN)
#define FONT_SIZE 27
#define SWATCH_ROOM 40
#define SCALE_HEIGHT 420
#define AXIS_LENGTH 130

#define ENTRIES_PER_COLUMN 30
#define MAX_LABEL_CHARACTERS 32
#define LABEL_SIZE (4 * MAX_LABEL_CHARACTERS + 4)
#define RANDOM_STEP 2654435761U // a prime above any number of rows

static const struct colour ink = {0.15F, 0.15F, 0.17F};

static void use_colour(cairo_t *canvas, struct colour colour) {
    cairo_set_source_rgb(canvas, colour.red, colour.green, colour.blue);
}

static void use_font(cairo_t *canvas, double size, cairo_font_weight_t weight) {
    cairo_select_font_face(canvas, "sans-serif", CAIRO_FONT_SLANT_NORMAL, weight);
    cairo_set_font_size(canvas, size);
}

// Shortens a label, and replaces what cannot be drawn: cairo gives up the whole picture on bad UTF-8.
static const char *printable(cairo_t *canvas, const char *label, char buffer[LABEL_SIZE]) {
    size_t length = 0;
    for (size_t characters = 0; label[length] && length < LABEL_SIZE - 4; length++) {
        characters += ((unsigned char)label[length] & 0xc0) != 0x80;
        if (characters > MAX_LABEL_CHARACTERS) {
            break;
        }
        buffer[length] = (unsigned char)label[length] < ' ' ? ' ' : label[length];
    }
    snprintf(buffer + length, 4, "%s", label[length] ? "..." : "");
    cairo_t *trial = cairo_create(cairo_get_target(canvas));
    cairo_text_extents_t extents;
    cairo_text_extents(trial, buffer, &extents);
    for (char *byte = buffer; cairo_status(trial) != CAIRO_STATUS_SUCCESS && *byte; byte++) {
        *byte = (unsigned char)*byte < 0x80 ? *byte : '?';
    }
    cairo_destroy(trial);
    return buffer;
}

// Centred on y. Returns where the text ends.
static double draw_text(cairo_t *canvas, double x, double y, const char *text) {
    char buffer[LABEL_SIZE];
    cairo_font_extents_t font;
    cairo_font_extents(canvas, &font);
    use_colour(canvas, ink);
    cairo_move_to(canvas, x, y + (font.ascent - font.descent) / 2);
    cairo_show_text(canvas, printable(canvas, text, buffer));
    cairo_get_current_point(canvas, &x, &y);
    cairo_new_path(canvas);
    return x;
}

static double draw_scale(cairo_t *canvas, const struct colouring *colouring, double top) {
    for (int y = 0; y < SCALE_HEIGHT; y++) {
        use_colour(canvas, scale_colour(1 - (double)y / SCALE_HEIGHT));
        cairo_rectangle(canvas, HEIGHT, top + y, SWATCH_ROOM - 12, 1);
        cairo_fill(canvas);
    }
    double right = 0;
    for (int tick = 0; tick <= 4; tick++) {
        char text[TITLE_SIZE];
        snprintf(text, sizeof text, "%.5g", colouring->high + (colouring->low - colouring->high) * tick / 4);
        right = fmax(right, draw_text(canvas, HEIGHT + SWATCH_ROOM, top + SCALE_HEIGHT * tick / 4.0, text));
    }
    return right;
}

// Returns where the legend ends on the right.
static double draw_legend(cairo_t *canvas, const struct colouring *colouring, const char *title) {
    const size_t count = colouring->n_entries + (colouring->n_others > 0);
    const size_t lines = count > ENTRIES_PER_COLUMN ? (count + 1) / 2 : count;
    const double pitch = fmin(1.75 * FONT_SIZE, SIDE / ((double)lines + 1));
    const double top = floor((HEIGHT - (colouring->continuous ? SCALE_HEIGHT : pitch * (double)lines)) / 2 + pitch);
    use_font(canvas, FONT_SIZE, CAIRO_FONT_WEIGHT_BOLD);
    double right = draw_text(canvas, HEIGHT, top - 1.1 * pitch, title);
    use_font(canvas, fmin(FONT_SIZE, pitch / 1.5), CAIRO_FONT_WEIGHT_NORMAL);
    if (colouring->continuous) {
        return fmax(right, draw_scale(canvas, colouring, top));
    }
    char others[TITLE_SIZE];
    snprintf(others, sizeof others, "%zu others", colouring->n_others);
    double left = HEIGHT;
    for (size_t i = 0; i < count; i++) {
        const struct legend_entry entry =
            i < colouring->n_entries ? colouring->entries[i] : (struct legend_entry){others, unlabelled_colour};
        const double y = top + pitch * (double)(i % lines);
        left = i == lines ? right + SWATCH_ROOM : left;
        use_colour(canvas, entry.colour);
        cairo_arc(canvas, left + 12, y, pitch / 4.2, 0, 2 * acos(-1));
        cairo_fill(canvas);
        right = fmax(right, draw_text(canvas, left + SWATCH_ROOM, y, entry.label));
    }
    return right;
}

// The axes have no units, so they only show the directions.
static void draw_axis(cairo_t *canvas, double angle, double label_offset, const char *name) {
    cairo_save(canvas);
    cairo_translate(canvas, MARGIN - 20, HEIGHT - MARGIN + 20);
    cairo_rotate(canvas, angle);
    use_font(canvas, 0.8 * FONT_SIZE, CAIRO_FONT_WEIGHT_NORMAL);
    draw_text(canvas, 16, label_offset, name);
    cairo_set_line_width(canvas, 2);
    cairo_move_to(canvas, -1, 0);
    cairo_line_to(canvas, AXIS_LENGTH, 0);
    cairo_move_to(canvas, AXIS_LENGTH - 11, -6);
    cairo_line_to(canvas, AXIS_LENGTH, 0);
    cairo_line_to(canvas, AXIS_LENGTH - 11, 6);
    cairo_stroke(canvas);
    cairo_restore(canvas);
}

// Straight into the pixels: cairo would take seconds over a million circles.
static void draw_dot(cairo_surface_t *image, const double at[2], double radius, double opacity, struct colour colour) {
    unsigned char *pixels = cairo_image_surface_get_data(image);
    const ptrdiff_t stride = cairo_image_surface_get_stride(image);
    const float channels[3] = {colour.blue, colour.green, colour.red};
    for (int y = (int)(at[1] - radius); y <= at[1] + radius + 1; y++) {
        for (int x = (int)(at[0] - radius); x <= at[0] + radius + 1; x++) {
            const double inside = radius + 0.5 - sqrt((x - at[0]) * (x - at[0]) + (y - at[1]) * (y - at[1]));
            uint32_t *pixel = (uint32_t *)(pixels + y * stride) + x;
            uint32_t blended = 0;
            for (int c = 0; inside > 0 && c < 3; c++) {
                const double old = *pixel >> 8 * c & 255;
                blended |= (uint32_t)(old + (255 * channels[c] - old) * opacity * (inside < 1 ? inside : 1) + 0.5)
                           << 8 * c;
            }
            *pixel = inside > 0 ? blended : *pixel;
        }
    }
}

// Both axes share one scale. The points come in a scattered order, so that no label covers the others.
static void draw_points(cairo_surface_t *image, const struct embedding *embedding, const struct colour *colours) {
    const size_t rows = embedding->dataset->rows;
    const size_t axes = embedding->components > 1 ? 2 : 1;
    double low[2] = {INFINITY, axes > 1 ? INFINITY : 0};
    double high[2] = {-INFINITY, axes > 1 ? -INFINITY : 0};
    for (size_t i = 0; i < rows * axes; i++) {
        const double value = embedding->values[i / axes * embedding->components + i % axes];
        low[i % axes] = fmin(low[i % axes], value);
        high[i % axes] = fmax(high[i % axes], value);
    }
    const double scale = SIDE / fmax(fmax(high[0] - low[0], high[1] - low[1]), 1e-6);
    const double radius = fmin(8, fmax(0.8, 62 * pow((double)rows, -1.0 / 3)));
    const double opacity = fmin(0.85, fmax(0.35, 0.2 + radius / 4));
    cairo_surface_flush(image);
    for (size_t i = 0; i < rows; i++) {
        const size_t row = (size_t)((uint64_t)i * RANDOM_STEP % rows);
        const float *point = embedding->values + row * embedding->components;
        const double jitter = SIDE / 5.0 * ((double)i / (double)rows - 0.5); // spreads one component into a strip
        const double at[2] = {HEIGHT / 2.0 + scale * (point[0] - (low[0] + high[0]) / 2),
                              HEIGHT / 2.0 - (axes > 1 ? scale * (point[1] - (low[1] + high[1]) / 2) : jitter)};
        draw_dot(image, at, radius, opacity, colours[row]);
    }
    cairo_surface_mark_dirty(image);
}

static cairo_t *new_canvas(int width) {
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, HEIGHT);
    cairo_t *canvas = cairo_create(image);
    cairo_surface_destroy(image);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(canvas, options);
    cairo_font_options_destroy(options);
    cairo_set_source_rgb(canvas, 1, 1, 1);
    cairo_paint(canvas);
    return canvas;
}

static cairo_status_t write_bytes(void *file, const unsigned char *bytes, unsigned size) {
    return fwrite(bytes, 1, size, file) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_WRITE_ERROR;
}

bool write_plot(FILE *file, const struct embedding *embedding) {
    const struct texts *labels = &embedding->dataset->labels;
    struct colouring colouring = choose_colours(labels, embedding->dataset->rows);
    cairo_t *canvas = new_canvas(1);
    const int width = labels->count ? (int)draw_legend(canvas, &colouring, texts_at(labels, 0)) + MARGIN : HEIGHT;
    cairo_destroy(canvas);

    canvas = new_canvas(width);
    if (cairo_status(canvas) == CAIRO_STATUS_SUCCESS) {
        draw_points(cairo_get_target(canvas), embedding, colouring.points);
    }
    draw_axis(canvas, 0, 22, "UMAP 1");
    if (embedding->components > 1) {
        draw_axis(canvas, -acos(0), -22, "UMAP 2");
    }
    if (labels->count) {
        draw_legend(canvas, &colouring, texts_at(labels, 0));
    }
    errno = ENOMEM; // unless a write says otherwise
    const bool ok =
        cairo_status(canvas) == CAIRO_STATUS_SUCCESS &&
        cairo_surface_write_to_png_stream(cairo_get_target(canvas), write_bytes, file) == CAIRO_STATUS_SUCCESS;
    cairo_destroy(canvas);
    free(colouring.points);
    return ok;
}
