/* An entrant is a sample that is ready for tests of stdin or of calls. */
#ifndef GRADER_JUDGES_ENTRANT_H
#define GRADER_JUDGES_ENTRANT_H

#include "grader/judges/compiled.h"

struct entrant {
    struct buffer bytecode;       /* if it is Python */
    struct mayfly_series *series; /* if it is Python, and its first test was slow */
    struct program program;       /* if it is not */
    struct buffer files;          /* an array: the problem's, and those that it includes for this language */
};

/* Compiles the sample. Returns false if it has failed already. Free the entrant whatever the outcome. */
bool entrant_build(struct entrant *entrant, struct grading *grading);
void entrant_free(struct entrant *entrant);

/* A job that has the test's limits and the entrant's files, and nothing to run yet. */
struct mayfly_job entrant_job(const struct entrant *entrant, const struct grading *grading, size_t test);

/* Runs a test that is not interactive, and charges its time. Returns false after a grader_error. */
bool entrant_run(struct entrant *entrant, struct grading *grading, size_t index,
                 struct mayfly_result *result);

/* Whether a program ran to its end without an error. */
static inline bool entrant_ended_well(const struct mayfly_result *result)
{
    return result->status == MAYFLY_OK && !guest_reply(result, "failed", 1);
}

#endif
