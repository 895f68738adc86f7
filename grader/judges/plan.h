/*
 * A plan is a Python test made ready for its samples: compiled, looked over, and tried with no answer at all.
 * That is done in a VM which has nothing of any sample's, so the host believes what a plan says.
 */
#ifndef GRADER_JUDGES_PLAN_H
#define GRADER_JUDGES_PLAN_H

#include "grader/judges/guest.h"

struct plan {
    struct mayfly_bytes compiled; /* only the guest reads it */
    bool needs_pytest;
    size_t tests_total; /* as far as a run with no answer could count them; else 0 */
    size_t tests_free;  /* how many of those passed */
    bool cannot_fail;   /* that run passed as a whole */
};

/*
 * Makes the problem's plans unless it has them: one for each case of a TEST_SCRIPT_PER_CASE, and otherwise
 * one. Returns NULL if the row cannot be graded. The plans last as long as the problem.
 */
const struct plan *plans_of(struct grading *grading);

/* Returns the pool whose VMs run a plan's tests, or records a grader_error and returns NULL. */
struct mayfly_pool *plan_pool(struct grading *grading, bool needs_pytest);

/* Returns the words that tell the guest how to run the problem's tests. grade/surroundings.py lists them. */
struct mayfly_bytes plan_traits(const struct problem *problem);

/* Says whether a case's script and solution have printed what the case expects. */
bool plan_output_is_right(const struct grading *grading, const struct problem_test *test,
                          struct mayfly_bytes output);

/* What a job says of its tests as it ends. It is believed only if it carries the job's token. */
struct plan_counts {
    bool all_passed;
    size_t passed, total, first_failed;
    struct mayfly_bytes missing_module;
};
bool plan_read_counts(const struct mayfly_result *result, struct mayfly_bytes token,
                      struct plan_counts *counts);

#endif
