/*
 * Knows which modules the `data` image adds to `python`. Each image lists its own, once for the process, in a
 * VM that holds nothing of a sample's. No name that a sample gives is ever kept.
 */
#ifndef GRADER_JUDGES_MODULES_H
#define GRADER_JUDGES_MODULES_H

#include "grader/judges/options.h"

/* Takes the pools of `python` and `data`. Until it has succeeded, the functions below are always false. */
bool modules_list(struct mayfly_pool *usual, struct mayfly_pool *data, const struct grade_options *options,
                  struct mayfly_error *error);

/* Says whether `data` has a module that `python` lacks. */
bool modules_in_data(struct mayfly_bytes module);

/* Says whether a program is certain to fail in `python` for such a module, in the imports that open it. */
bool modules_foresee_data(struct mayfly_bytes program);

#endif
