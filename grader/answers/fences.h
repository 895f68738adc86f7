/* Finds the Markdown fences in a text. */
#ifndef GRADER_ANSWERS_FENCES_H
#define GRADER_ANSWERS_FENCES_H

#include "grader/answers/range.h"

enum fence_language {
    FENCE_OTHER,
    FENCE_TEXT, /* such as "text" or "markdown", which may hold anything */
    FENCE_UNMARKED,
    FENCE_PYTHON
};

struct fence {
    const char *start; /* of the line that opens it */
    struct range body;
    struct range name; /* of its language, as it is written */
    enum fence_language language;
    size_t indent;  /* of its opening mark, which its lines share */
    size_t quotes;  /* how many block quotes it is in */
    bool is_bare;   /* its opening line is the mark alone, so it might be meant to close another */
    bool is_closed; /* it does not run into another fence or the end of the text */
};

/* Takes the next fence off `rest`, with what comes before it. */
bool fence_next(struct range *rest, struct fence *fence);

/* The same, but a fence in any language may open at the end of a sentence, and not only one in Python. */
bool fence_next_of_any(struct range *rest, struct fence *fence);

/* Appends the body without the fence's own indentation, or the marks of its block quotes. */
void fence_append_code(struct buffer *code, const struct fence *fence);

#endif
