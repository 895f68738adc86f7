/*
 * Runs the jobs of mayfly_guest.grade, and decides how far their replies are believed.
 *
 * A sample controls any VM that has run its code. It can send any message, and can rewrite one that has not
 * yet left the VM. So such a VM may only offer an answer, which is judged elsewhere, or choose among the
 * failing verdicts. The exception is a Python test without --strict, which runs in the sample's VM. The host
 * believes that a problem is broken only if it hears so from a VM that was given nothing of the sample's.
 */
#ifndef GRADER_JUDGES_GUEST_H
#define GRADER_JUDGES_GUEST_H

#include "grader/formats/problem.h"
#include "grader/judges/options.h"
#include "grader/judges/outcome.h"
#include "languages/language.h"

#define GUEST_ATTEMPTS 6

/* One sample while it is being graded. */
struct grading {
    struct mayfly_pool *pool;
    const struct grade_pools *pools; /* for a checker or an interactor, which may need another image */
    const struct grade_options *options;
    struct problem *problem;
    const struct language *language; /* of the source; NULL for Python */
    struct mayfly_bytes source;
    bool lacks_prompt, lacks_answer;
    struct mayfly_limits limits; /* of one test, with the sample's own seed */
    double budget_s, spent_s;    /* CPU time for all the tests; 0 is no limit */
    struct outcome outcome;
};

#define GUEST_MESSAGE(name, ...)                                                                             \
    ((struct mayfly_message){(struct mayfly_bytes[]){bytes_of_string(name), __VA_ARGS__},                    \
                             1 + sizeof((struct mayfly_bytes[]){__VA_ARGS__}) /                              \
                                     sizeof(struct mayfly_bytes)})

static inline struct mayfly_bytes guest_flag(bool on)
{
    return bytes_of_string(on ? "1" : "");
}

uint64_t guest_mix_seed(uint64_t seed, uint64_t position);

/* The first are for a sample's code, within its remaining time. The second are for the problem's own code. */
struct mayfly_limits guest_test_limits(const struct grading *grading, size_t test);
struct mayfly_limits guest_trusted_limits(const struct grading *grading, size_t test);

/*
 * Runs a job, and again after a fault of Mayfly's. If all attempts fail, records a grader_error and is false.
 */
bool guest_run(struct grading *grading, const struct mayfly_limits *limits, struct mayfly_message request,
               struct mayfly_result *result);

/* These do the same for a job that the caller has filled in, with the problem's files or others. */
bool guest_run_job(struct grading *grading, const struct mayfly_job *job, struct mayfly_result *result);
bool guest_run_in(struct grading *grading, struct mayfly_pool *pool, const struct mayfly_job *job,
                  struct mayfly_result *result);

/* The same for any way of running one. `attempt` is like mayfly_run. */
bool guest_persist(struct grading *grading,
                   bool (*attempt)(void *context, struct mayfly_result *result, struct mayfly_error *error),
                   void *context, struct mayfly_result *result);

void guest_wait_to_retry(unsigned attempt);

/* Counts a job's time as the sample's. */
void guest_charge(struct grading *grading, const struct mayfly_limits *limits,
                  const struct mayfly_result *result);

/* Returns the first message with this name and at least `count` fields, or NULL. */
const struct mayfly_message *guest_message(const struct mayfly_result *result, const char *name,
                                           size_t count);

/* The same, but only if the job ended well. */
const struct mayfly_message *guest_reply(const struct mayfly_result *result, const char *name, size_t count);

/* Records why a job did not give the reply that was wanted. Returns what outcome_fail returns. */
bool guest_record_failure(struct outcome *outcome, const struct mayfly_result *result, size_t test);

/*
 * Records that a job failed which had only the problem's code, named by `what`. That makes the row invalid.
 */
void guest_record_broken(struct outcome *outcome, const struct mayfly_result *result, const char *what);

/*
 * Runs `request` once for all of a problem's samples, and keeps the code that it replies with in the
 * problem's `prepared`. Returns false if the row cannot be graded.
 */
bool guest_prepare(struct grading *grading, struct mayfly_message request, const char *what);

#endif
