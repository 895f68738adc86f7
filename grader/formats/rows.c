/*
 * A row is usually a line. An element of an array, or an object whose opening brace is alone on its line,
 * ends instead where its brackets balance. If they never do, it ends where the next row plainly starts.
 */
#include "grader/formats/rows.h"

#include "common/hash.h"
#include "common/report.h"
#include "grader/formats/input.h"
#include "grader/formats/spans.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROW_BYTES_MAX ((size_t)512 << 20)
#define TOO_LARGE "the row is larger than 512 MiB"

struct rows {
    struct input input;
    struct buffer buffer;
    size_t start; /* where the text that has not been given out starts */
    uint64_t count, line;
    bool in_array, too_large, finished;

    /* While the samples of an EvalPlus results file are given out, its text stays in the buffer. */
    struct spans tasks, samples;
    uint64_t results_line;
};

struct rows *rows_open(int fd)
{
    struct rows *rows = allocated(calloc(1, sizeof *rows));
    rows->input.fd = fd;
    rows->line = 1;
    return rows;
}

void rows_close(struct rows *rows)
{
    input_close(&rows->input);
    buffer_free(&rows->buffer);
    free(rows);
}

uint64_t row_hash(const struct row *row, uint64_t hash)
{
    return hash64(row->text.data, row->text.size, hash + row->line);
}

/* Returns the byte at `offset` from the start, reading more if it must, or EOF. */
static int peek(struct rows *rows, size_t offset)
{
    while (rows->start + offset >= rows->buffer.size) {
        buffer_consume(&rows->buffer, rows->start);
        rows->start = 0;
        if (!input_read(&rows->input, &rows->buffer))
            return EOF;
    }
    return (unsigned char)rows->buffer.data[rows->start + offset];
}

static bool is_blank(int byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static size_t skip_blanks(struct rows *rows, size_t offset)
{
    while (offset < ROW_BYTES_MAX && is_blank(peek(rows, offset)))
        offset++;
    return offset;
}

/* bigcode-evaluation-harness saves a list of such lists, one for each task. */
static bool starts_list_of_texts(struct rows *rows, size_t offset)
{
    int first = peek(rows, offset) == '[' ? peek(rows, skip_blanks(rows, offset + 1)) : EOF;
    return first == '"' || first == ']';
}

static void skip_between_rows(struct rows *rows)
{
    for (;;) {
        int byte = peek(rows, 0);
        if (byte == 0xef && peek(rows, 1) == 0xbb && peek(rows, 2) == 0xbf) {
            rows->start += 3; /* joined files have a byte order mark each */
            continue;
        }
        if (rows->in_array && byte == ']') {
            rows->in_array = false;
        } else if (!rows->in_array && byte == '[') {
            size_t offset = skip_blanks(rows, 1);
            int first = peek(rows, offset);
            if (first != '{' && first != ']' && (rows->count || !starts_list_of_texts(rows, offset)))
                return;
            rows->in_array = true;
        } else if (!is_blank(byte) && !(rows->in_array && byte == ',')) {
            return;
        }
        rows->line += byte == '\n';
        rows->start++;
    }
}

/* Once a row has passed the limit, its text so far is dropped. Returns how much of the row is still held. */
static size_t bounded(struct rows *rows, size_t size)
{
    if (size <= ROW_BYTES_MAX)
        return size;
    rows->too_large = true;
    rows->start += size;
    return 0;
}

/* A carriage return alone ends a line only between two objects: anywhere else JSON takes it as a blank. */
static size_t measure_line(struct rows *rows)
{
    size_t size = 0;
    for (;;) {
        int byte = peek(rows, size);
        if (byte == EOF || byte == '\n')
            return size;
        if (byte == '\r' && size && peek(rows, size - 1) == '}' &&
            (peek(rows, size + 1) == '{' || peek(rows, size + 1) == '\r'))
            return size;
        /* The buffer ends in a NUL, which stops the search as one in the text does. */
        size = bounded(rows, size + 1 + strcspn(rows->buffer.data + rows->start + size + 1, "\r\n"));
    }
}

static size_t measure_balanced(struct rows *rows)
{
    size_t depth = 0;
    bool in_string = false, escaped = false, is_object = peek(rows, 0) == '{';
    int previous = 0, significant = 0;
    for (size_t size = 0;; size = bounded(rows, size + 1)) {
        int byte = peek(rows, size);
        if (byte == EOF)
            return size;
        rows->line += byte == '\n';
        if (in_string) { /* a line end inside a string means that its closing quote is missing */
            in_string = byte != '\n' && (escaped || byte != '"');
            escaped = in_string && !escaped && byte == '\\';
        } else if (byte == '{' || byte == '[') {
            bool in_place_of_key = is_object && depth == 1 && significant != ':';
            if (byte == '{' && depth && (in_place_of_key || (!rows->in_array && previous == '\n')))
                return size;
            depth++;
        } else if (depth && (byte == '}' || byte == ']')) {
            if (--depth == 0)
                return size + 1;
        } else if (!depth && significant && (byte == ',' || byte == ']')) {
            return size;
        } else {
            in_string = byte == '"';
        }
        previous = byte;
        if (!is_blank(byte))
            significant = byte;
    }
}

static bool opens_indented_object(struct rows *rows)
{
    return peek(rows, 0) == '{' && (peek(rows, 1) == '\n' || peek(rows, 1) == '\r');
}

/* EvalPlus's results are one object, whose "eval" has a list of samples for each task. */
static bool open_results(struct mayfly_bytes text, struct spans *tasks)
{
    struct spans members, found = {0};
    struct mayfly_bytes key, value;
    if (!spans_open(&members, text, '{'))
        return false;
    while (spans_next(&members, &key)) {
        bool is_eval = span_is_key(key, "eval");
        if (!is_eval && !span_is_key(key, "date") && !span_is_key(key, "hash") &&
            !span_is_key(key, "pass_at_k"))
            return false;
        if (!spans_next(&members, &value) || (is_eval && !spans_open(&found, value, '{')))
            return false;
    }
    if (!found.next || !spans_ended(&members))
        return false;
    *tasks = found;
    return true;
}

/* What a task has in place of a list is given as a row, so that it is reported. */
static bool next_result(struct rows *rows, struct row *row)
{
    struct mayfly_bytes key, text;
    while (!rows->samples.next || !spans_next(&rows->samples, &text)) {
        if (!rows->tasks.next || !spans_next(&rows->tasks, &key) || !spans_next(&rows->tasks, &text)) {
            rows->tasks = rows->samples = (struct spans){0};
            return false;
        }
        if (!spans_open(&rows->samples, text, '[')) {
            rows->samples = (struct spans){0};
            break;
        }
    }
    *row = (struct row){.text = text, .index = rows->count++, .line = rows->results_line};
    return true;
}

static bool next_in_file(struct rows *rows, struct row *row)
{
    if (rows->finished)
        return false;
    skip_between_rows(rows);
    *row = (struct row){.index = rows->count, .line = rows->line};
    if (peek(rows, 0) == EOF) {
        rows->finished = true;
        row->failure = rows->input.failure;
        if (!row->failure && rows->in_array)
            row->failure = "the file ends inside its array";
        return row->failure != NULL;
    }

    rows->too_large = false;
    size_t size = rows->in_array || opens_indented_object(rows) ? measure_balanced(rows) : measure_line(rows);
    if (rows->input.parquet && rows->input.failure) { /* the converter died in the middle of this row */
        rows->finished = true;
        row->failure = rows->input.failure;
    } else if (rows->too_large) {
        row->failure = TOO_LARGE;
    } else {
        row->text = (struct mayfly_bytes){rows->buffer.data + rows->start, size};
    }
    rows->start += size;
    return true;
}

bool rows_next(struct rows *rows, struct row *row)
{
    while (!next_result(rows, row)) {
        if (!next_in_file(rows, row))
            return false;
        rows->results_line = row->line;
        if (!open_results(row->text, &rows->tasks)) {
            rows->count++;
            break;
        }
    }
    return true;
}
