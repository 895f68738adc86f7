/* An answer is a model's text. This makes a program of it. */
#ifndef GRADER_ANSWERS_ANSWER_H
#define GRADER_ANSWERS_ANSWER_H

#include "grader/formats/problem.h"

enum answer_kind {
    ANSWER_WHOLE,      /* is meant as a whole program */
    ANSWER_COMPLETION, /* continues the problem's prompt */
};

struct answer {
    struct mayfly_bytes text;
    enum answer_kind kind;
};

/* Appends the program that an answer makes, and returns whether the problem's prompt was put before it. */
bool answer_program(struct buffer *program, struct answer answer, const struct problem *problem,
                    bool extract);

#endif
