/* An answer is a model's text. This makes a program of it. */
#ifndef GRADER_ANSWERS_ANSWER_H
#define GRADER_ANSWERS_ANSWER_H

#include "grader/answers/extract.h"

enum answer_kind {
    ANSWER_WHOLE,      /* is meant as a whole program */
    ANSWER_COMPLETION, /* continues the problem's prompt */
};

struct answer {
    struct mayfly_bytes text;
    enum answer_kind kind;
    const char *language; /* as its row names it, or NULL */
    bool is_raw;          /* its code must be extracted, whatever the caller chose */
};

struct assembly {
    bool has_prompt;     /* the problem's prompt was put before the answer */
    const char *warning; /* or NULL */
    bool lacks_answer;   /* the reasoning never ends; in Python, the program itself says so */
};

#define ANSWER_IN_OTHER_LANGUAGE "the answer's only fences are in another language than the one being graded"

/* Appends the code that is in a chat model's answer. */
enum extracted answer_extract(struct buffer *code, struct range text, const struct problem *problem);

/* Appends the program that an answer makes. */
struct assembly answer_program(struct buffer *program, struct answer answer, const struct problem *problem,
                               bool extract);

/* Whether the answer is only a function's body, and the prompt that it continues is missing. */
bool answer_lacks_prompt(struct answer answer, const struct problem *problem);
#define ANSWER_LACKS_PROMPT                                                                                  \
    "the completion is a function's body, but its problem has no \"prompt\" to go before it"

#endif
