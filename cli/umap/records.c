#include "records.h"

#define QUOTED(value) #value
#define TEXT_OF(macro) QUOTED(macro)

static const char long_cell[] =
    "has a quote that is never closed, or a cell over the limit of " TEXT_OF(MAX_CELL_BYTES) " bytes";

static void stop(struct record_reader *reader, const char *fault) {
    reader->fault = reader->stopped ? reader->fault : fault;
    reader->stopped = true;
}

static void end_cell(void *text, size_t length, void *data) {
    struct record_reader *reader = data;
    if (reader->cells.count >= MAX_COLUMNS || length > MAX_CELL_BYTES) {
        stop(reader,
             length > MAX_CELL_BYTES ? long_cell : "has more than the limit of " TEXT_OF(MAX_COLUMNS) " columns");
    } else if (length > 0 || csv_get_delim(&reader->parser) != ' ') {
        texts_add(&reader->cells, length > 0 ? text : "");
        reader->filled = reader->filled || length > 0;
    }
}

static void end_record(int terminator, void *data) {
    struct record_reader *reader = data;
    if (reader->filled && !reader->stopped) {
        reader->stopped = !reader->take(&reader->cells, reader->line, reader->data);
    }
    reader->line += !reader->stopped && !(terminator == '\n' && reader->after_return && reader->cells.count == 0);
    reader->after_return = terminator == '\r';
    reader->cells.count = reader->cells.used = 0;
    reader->filled = false;
}

static void *resize_cell(void *cell, size_t size) {
    size_t capacity = 0;
    return grow_array(cell, &capacity, size, 1);
}

void records_open(struct record_reader *reader, char separator, record_fn take, void *data) {
    *reader = (struct record_reader){.take = take, .data = data, .line = 1};
    csv_init(&reader->parser, CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&reader->parser, (unsigned char)separator);
    csv_set_realloc_func(&reader->parser, resize_cell);
    csv_set_blk_size(&reader->parser, MAX_CELL_BYTES / 8);
}

bool records_feed(struct record_reader *reader, const char *bytes, size_t size) {
    csv_parse(&reader->parser, bytes, size, end_cell, end_record, reader);
    if (csv_get_buffer_size(&reader->parser) > (size_t)2 * MAX_CELL_BYTES) {
        stop(reader, long_cell);
    }
    return !reader->stopped;
}

bool records_finish(struct record_reader *reader) {
    csv_set_opts(&reader->parser, (unsigned char)(csv_get_opts(&reader->parser) | CSV_STRICT | CSV_STRICT_FINI));
    if (csv_fini(&reader->parser, end_cell, end_record, reader) != 0) {
        stop(reader, "has a quote that is never closed");
    }
    return !reader->stopped;
}

bool records_report(const struct record_reader *reader, struct dataset *dataset) {
    return !reader->fault || dataset_fail(dataset, "line %zu %s", reader->line, reader->fault);
}

void records_close(struct record_reader *reader) {
    csv_free(&reader->parser);
    texts_free(&reader->cells);
}
