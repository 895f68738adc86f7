/* What a problem's tests need from a program, and how well a piece of code fits that. */
#ifndef GRADER_ANSWERS_WANTED_H
#define GRADER_ANSWERS_WANTED_H

#include "grader/answers/names.h"
#include "grader/formats/problem.h"

enum fit {
    FIT_NONE,
    FIT_PART, /* it assigns a wanted name, has a wanted function in the wrong place, or only reads input */
    FIT_BODY, /* it is the inside of the function that the prompt leaves unfinished */
    FIT_WHOLE /* it defines a wanted name or, for a stdin task, reads input and writes output */
};

struct wanted {
    const struct problem *problem;
    bool takes_body;

    /* A test can be large, so its names are found only if they are asked for. */
    bool has_names, wants_method;
    struct names names;
    yyjson_doc *steps;
};

void wanted_start(struct wanted *wanted, const struct problem *problem);
void wanted_free(struct wanted *wanted);

/* The problem's entry points or, if it has none, the names that its test uses and does not define. */
const struct names *wanted_names(struct wanted *wanted);
bool wanted_is(struct wanted *wanted, struct range text); /* one of those names */

/* Unless `definition` is NULL, it is given the statement that defines a wanted name, if there is one. */
enum fit wanted_fit(struct wanted *wanted, struct range code, struct range *definition);

#endif
