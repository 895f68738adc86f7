/*
 * A sample is one row of the input. It holds a model's answer, or a list of answers that are called its
 * entries. Each entry is graded by itself and gets a result row.
 */
#ifndef GRADER_ANSWERS_SAMPLE_H
#define GRADER_ANSWERS_SAMPLE_H

#include "grader/answers/answer.h"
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

struct sample_rules {
    bool stands_alone;           /* each row carries its own problem */
    const struct format *format; /* of that problem; NULL to detect it */
    const char *code_field;      /* the path of the answer; NULL to find it */
};

/* A row that cannot be read gives a sample too, whose one entry is invalid. */
void sample_read(struct sample *sample, const struct row *row, const struct sample_rules *rules);
void sample_free(struct sample *sample);

/* Gives an entry's text. Fails if the row or that entry is invalid. */
bool sample_answer(const struct sample *sample, size_t entry, struct answer *answer,
                   struct mayfly_error *error);

#endif
