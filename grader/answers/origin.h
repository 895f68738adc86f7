/* Tells where a row's field came from: the problems file, or the model's reply beside it. */
#ifndef GRADER_ANSWERS_ORIGIN_H
#define GRADER_ANSWERS_ORIGIN_H

#include "grader/formats/problem_set.h"

/* A row's problem is read only if it is needed. Start with the last three members zeroed. */
struct origin {
    yyjson_val *row;
    const struct format *format;  /* of the problem in the row, or NULL */
    struct problem_set *problems; /* NULL if the row stands alone */

    bool is_read;
    const struct problem *problem;
    struct problem own;
};

void origin_free(struct origin *origin);

/* Returns NULL if there is no problem that can be read, which grading then reports. */
const struct problem *origin_problem(struct origin *origin);

/* Whether the row's field equals the one of the same name in the problems file. */
bool origin_is_problem(struct origin *origin, const char *key);

/* Whether `code` is just what extraction finds in `reply`. Either may be a list. */
bool origin_is_reply(struct origin *origin, yyjson_val *code, yyjson_val *reply);

#endif
