/* A table of the names in some Python, and of what it does with each. It ignores scopes. */
#ifndef GRADER_ANSWERS_NAMES_H
#define GRADER_ANSWERS_NAMES_H

#include "grader/answers/syntax.h"

struct name {
    struct range text; /* points into the code, which must outlive the table */
    bool used, bound, imported;
    size_t value; /* is the caller's */
};

/* A zeroed table is empty. */
struct names {
    struct name *slots;
    size_t count, capacity;
};

/* What these two return lasts until another name is added. */
struct name *names_find(const struct names *names, struct range text); /* NULL if it is absent */
struct name *names_add(struct names *names, struct range text);

/* Start with `name` at NULL. Returns NULL after the last. */
struct name *names_next(const struct names *names, struct name *name);

void names_scan(struct names *names, struct range code);
void names_free(struct names *names);

#endif
