/* Makes a program of an answer that is not Python. */
#ifndef GRADER_ANSWERS_FOREIGN_H
#define GRADER_ANSWERS_FOREIGN_H

#include "grader/answers/answer.h"
#include "languages/language.h"

/* Does what answer_program does. The program does not include the test. */
struct assembly foreign_program(struct buffer *program, struct answer answer, const struct problem *problem,
                                const struct language *language, bool extract);

#endif
