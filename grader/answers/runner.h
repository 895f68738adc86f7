/* A chat model may end its answer with its own tests, and a call that runs them and then exits. */
#ifndef GRADER_ANSWERS_RUNNER_H
#define GRADER_ANSWERS_RUNNER_H

#include "grader/answers/range.h"

/* Appends `code`, with `pass` for each call of unittest.main or pytest.main that it makes as it loads. */
void runner_append_without(struct buffer *program, struct range code);

#endif
