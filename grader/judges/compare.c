/* Chooses how a problem's answers are compared. */
#include "grader/judges/compare.h"

struct comparison compare_rule(const struct problem *problem, const struct grade_options *options)
{
    struct comparison how = {.tolerance = problem->has_tolerance ? problem->tolerance : options->tolerance,
                             .any_case = problem->any_case,
                             .any_lines = problem->any_lines,
                             .trim_start = problem->trim_start,
                             .loose = options->loose,
                             .unwrap = problem->may_wrap_expected,
                             .bare = problem->may_expect_bare};
    if (!problem->has_tolerance && how.tolerance == 0) {
        how.tolerance = problem->usual_tolerance;
        how.absolute = problem->any_lines;
    }
    return how;
}
