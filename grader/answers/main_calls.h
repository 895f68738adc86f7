/* A chat model may end its answer with its own tests, and a call that runs them and then exits. */
#ifndef GRADER_ANSWERS_MAIN_CALLS_H
#define GRADER_ANSWERS_MAIN_CALLS_H

#include "grader/answers/range.h"

/* Appends `code`, with `pass` for each call of unittest.main or pytest.main that it makes as it loads. */
void main_calls_append_without(struct buffer *program, struct range code);

#endif
