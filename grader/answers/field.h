/* Chooses the field of a row that holds the model's answer. */
#ifndef GRADER_ANSWERS_FIELD_H
#define GRADER_ANSWERS_FIELD_H

#include "grader/formats/problem_set.h"

struct field {
    const char *key;
    yyjson_val *value;
    bool is_code; /* it is one of the fields that are named for code, and not a model's reply */
    bool is_raw;  /* it was chosen over such a field, which would have held the extracted code */
    char warning[200];
};

/* `format` is that of the problem in the row, and `problems` those of the run. One of them may be NULL. */
bool field_choose(struct field *field, yyjson_val *row, const struct format *format,
                  struct problem_set *problems, struct mayfly_error *error);

#endif
