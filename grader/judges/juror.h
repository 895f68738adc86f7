/* A juror is a checker or an interactor, ready to run. Its VMs have none of the sample's code. */
#ifndef GRADER_JUDGES_JUROR_H
#define GRADER_JUDGES_JUROR_H

#include "grader/judges/compiled.h"
#include "grader/judges/ruling.h"

struct juror {
    const struct jury_source *source; /* NULL if the problem has no such code */
    const char *role;
    struct mayfly_pool *pool;
    struct build *compiled; /* NULL for a Python function */
    struct program program; /* a view of that */
};

struct question {
    size_t test;
    struct mayfly_bytes output;                                              /* for a checker */
    bool (*converse)(void *context, struct mayfly_conversation *interactor); /* for an interactor */
    void *context;
    double max_timeout_s; /* 0 for the usual limit */
};

/*
 * Finds an image that has the juror's language, and compiles it there. `image` is the first choice, or NULL.
 * Returns false if the row cannot be graded. Close the juror whatever the outcome.
 */
bool juror_open(struct juror *juror, struct grading *grading, const struct jury_source *source,
                const char *image);
void juror_close(struct juror *juror);

/* Fills in a zeroed ruling. Returns false after a grader_error. */
bool juror_ask(const struct juror *juror, struct grading *grading, struct question question,
               struct ruling *ruling);

#endif
