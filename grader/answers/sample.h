/*
 * A sample is one row of the input. It holds a model's answer, or a list of answers that are called its
 * entries. Each entry is graded by itself and gets a result row.
 */
#ifndef GRADER_ANSWERS_SAMPLE_H
#define GRADER_ANSWERS_SAMPLE_H

#include "grader/formats/format.h"
#include "grader/formats/rows.h"

struct sample {
    struct buffer text; /* the row as it was written */
    uint64_t index, line;
    size_t count; /* of its entries, which is at least 1 */

    yyjson_doc *document, *list_document;
    yyjson_val *root;            /* NULL unless the row is an object */
    const struct format *format; /* of the problem in a row that stands alone */
    const char *code_key;
    yyjson_val *code; /* a string, or a list of `count` items; NULL if `error` says why the row is invalid */
    struct mayfly_error error;
};

/*
 * A row that `stands_alone` carries its own problem, in `format` or, if that is NULL, in the format that is
 * detected. A row that cannot be read gives a sample too, whose one entry is invalid.
 */
void sample_read(struct sample *sample, const struct row *row, bool stands_alone,
                 const struct format *format);
void sample_free(struct sample *sample);

/* Gives an entry's text. Fails if the row or that entry is invalid. */
bool sample_answer(const struct sample *sample, size_t entry, struct mayfly_bytes *answer,
                   struct mayfly_error *error);

/* Appends the program that an answer makes, and returns whether the problem's prompt was put before it. */
bool sample_program(struct buffer *program, const struct sample *sample, struct mayfly_bytes answer,
                    const struct problem *problem, bool extract);

#endif
