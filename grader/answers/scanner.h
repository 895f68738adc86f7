/* Finds where a tag or a token may start in a text of prose and code: outside quotations and comments. */
#ifndef GRADER_ANSWERS_SCANNER_H
#define GRADER_ANSWERS_SCANNER_H

#include "grader/answers/range.h"

struct scanner {
    struct range text;
    const char *at;
    bool in_prose;     /* which has no comments, and whose quotations have one line */
    bool knows_fences; /* it takes what follows a closed fence to have no comments either */
    bool in_fence, is_after_fence;

    /* For each kind of quote, none before this place is closed. Remembering that keeps the scan linear. */
    const char *unclosed_until[5];
};

/* Moves `at` forward until it is at a "<" or a "[". Returns false at the end of the text. */
bool scanner_find_bracket(struct scanner *scanner);

/* Returns the size of the special token that `rest` starts with, or 0. */
size_t scanner_token_size(struct range rest);

#endif
