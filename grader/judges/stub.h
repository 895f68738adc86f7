/* A stub is a program that defines what a problem's tests need, and returns nothing. */
#ifndef GRADER_JUDGES_STUB_H
#define GRADER_JUDGES_STUB_H

#include "grader/formats/problem.h"
#include "grader/judges/options.h"

/* Appends the stub. `reference`, which may be empty, shows which names are classes and which are imports. */
bool stub_write(struct buffer *stub, struct mayfly_pool *pool, const struct grade_options *options,
                struct problem *problem, struct mayfly_bytes reference, struct mayfly_error *error);

#endif
