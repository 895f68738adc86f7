/* One row of the samples, from its text to its result rows: one for its code, or for each in its list. */
#ifndef GRADER_SAMPLE_H
#define GRADER_SAMPLE_H

#include "grader/batch.h"
#include "grader/formats/problem_set.h"
#include "grader/formats/rows.h"

/* What all of a run's samples share. */
struct grader {
    struct mayfly_pool *pool;
    struct grade_options options;
    struct problem_set *problems; /* NULL if each row brings its tests */
    const struct format *format;  /* of such rows; NULL to detect it */
};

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

/* Appends a result row, without a line end. Threads may grade a sample's entries at once. */
void sample_grade(const struct sample *sample, const struct grader *grader, size_t entry,
                  struct buffer *result);

#endif
