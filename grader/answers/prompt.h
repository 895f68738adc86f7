/* Joins a function's bare body to the prompt that ends with the function's signature. */
#ifndef GRADER_ANSWERS_PROMPT_H
#define GRADER_ANSWERS_PROMPT_H

#include "grader/answers/syntax.h"
#include "grader/formats/problem.h"

/* The function that a prompt leaves for the model to finish. */
struct unfinished {
    struct range name;
    struct range indent; /* of its docstring, or else of its `def` */
    bool is_empty;       /* it has not even a docstring, so the prompt is not valid Python by itself */
    bool is_begun;       /* it has some of its code */
};

bool prompt_unfinished(const struct problem *problem, struct unfinished *function);

/* Whether code is the inside of a function: it starts indented, or has a `return` that no `def` encloses. */
bool code_is_body(struct range code);
bool code_returns(struct range code); /* the second of those */

/* Whether code defines `name` at the indentation that it starts with. */
bool code_defines(struct range code, struct range name);

/* Appends the prompt, and then the body at the indentation that the prompt calls for. */
void prompt_join(struct buffer *program, const struct problem *problem, const struct unfinished *function,
                 struct range body);

/* These append code without the indentation that it starts with, or with `indent` in its place. */
void code_append_indented(struct buffer *program, struct range code, struct range indent);
void code_append_dedented(struct buffer *program, struct range code);

#endif
