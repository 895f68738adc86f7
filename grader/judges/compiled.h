/* Compiles and runs code in a language other than Python, and tries again after a fault of Mayfly's. */
#ifndef GRADER_JUDGES_COMPILED_H
#define GRADER_JUDGES_COMPILED_H

#include "grader/judges/guest.h"
#include "languages/builds.h"

/*
 * Builds a problem's own program within the caller's ceilings, unless that is done, and gives a view of it.
 * The program may not be ready. If all attempts fail, this records a grader_error and returns NULL.
 */
struct build *compiled_build_shared(struct grading *grading, struct program *view,
                                    const struct language *language, struct mayfly_pool *pool,
                                    struct program_source source);

/*
 * Builds the sample's code, beside the problem's files and with the row's `variant`. Code that does not
 * compile is recorded as a syntax_error, and gives false too. Free the program whatever the outcome.
 */
bool compiled_build_sample(struct grading *grading, struct program *program, const char *variant,
                           struct program_source source);

/* Does what guest_run_in does. */
bool compiled_run(struct grading *grading, const struct program *program, struct mayfly_pool *pool,
                  const struct mayfly_job *job, struct mayfly_result *result);

/* The same, with one attempt only. Without a program, the job is for the runner. */
bool compiled_run_once(struct grading *grading, const struct program *program, struct mayfly_pool *pool,
                       const struct mayfly_job *job, struct mayfly_result *result);

#endif
