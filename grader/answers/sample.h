/* One row of the samples, from its text to its result rows: one for its code, or for each in its list. */
#ifndef GRADER_ANSWERS_SAMPLE_H
#define GRADER_ANSWERS_SAMPLE_H

#include "grader/formats/problem_set.h"
#include "grader/formats/rows.h"

struct grader;

struct sample {
    struct buffer text;
    uint64_t index, line;
    size_t count; /* of its results: at least 1 */

    yyjson_doc *document, *list_document;
    yyjson_val *root; /* NULL unless the row is an object */
    const struct format *format;
    const char *code_key;
    yyjson_val *code; /* a string, or a list with `count` items; NULL if the row is invalid */
    struct mayfly_error error;
};

/* A row that cannot be read gives a sample too, whose one result says why. */
void sample_read(struct sample *sample, const struct grader *grader, const struct row *row, uint64_t index);
void sample_free(struct sample *sample);

#endif
