/*
 * A sample is one row of the input. It holds a model's answer, or a list of answers that are called its
 * entries. Each entry is graded by itself and gets a result row.
 */
#ifndef GRADER_ANSWERS_SAMPLE_H
#define GRADER_ANSWERS_SAMPLE_H

#include "grader/answers/answer.h"
#include "grader/answers/field.h"
#include "grader/formats/format.h"
#include "grader/formats/rows.h"

struct sample {
    struct buffer text; /* the row as it was written, with a "task_id" if it named its task in another way */
    uint64_t index, line;
    size_t count; /* of its entries, which is at least 1 */

    yyjson_doc *document;
    yyjson_val *root;            /* NULL unless the row is an object */
    const struct format *format; /* of the problem in a row that stands alone */
    struct field field;          /* the member of the row that has the answers somewhere inside it */
    yyjson_val *nested;          /* a string on the way to them that holds JSON, or NULL */
    yyjson_doc *nested_document;
    yyjson_val *list; /* of the entries; NULL if there is one that is in no list */

    enum answer_kind kind;
    struct entry_text *entries; /* NULL if `error` says why the row is invalid */
    struct mayfly_error error;
};

struct sample_rules {
    bool stands_alone;            /* each row carries its own problem */
    const struct format *format;  /* of that problem; NULL to detect it */
    const char *code_field;       /* the path of the answer; NULL to find it */
    struct problem_set *problems; /* of rows that do not stand alone */
    uint64_t first_index;         /* the first row's place among them, for rows that name no task */
};

/* A row that cannot be read gives a sample too, whose one entry is invalid. */
void sample_read(struct sample *sample, const struct row *row, const struct sample_rules *rules);
void sample_free(struct sample *sample);

/* Gives an entry's text. Fails if the row or that entry is invalid. */
bool sample_answer(const struct sample *sample, size_t entry, struct answer *answer,
                   struct mayfly_error *error);

/* Returns what the user should know about where an entry came from, or NULL. */
const char *sample_warning(const struct sample *sample, size_t entry);

#endif
