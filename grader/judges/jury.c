/* Chooses who judges an output, and records the ruling. */
#include "grader/judges/jury.h"

#include "grader/formats/source.h"
#include "grader/judges/compare.h"
#include "grader/judges/jury_trial.h"

static bool open_in(struct jury *jury, struct grading *grading, const char *image)
{
    const struct problem *problem = grading->problem;
    *jury = (struct jury){0};
    return juror_open(&jury->checker, grading, &problem->checker, image) &&
           juror_open(&jury->interactor, grading, &problem->interactor, image) && jury_try(jury, grading);
}

/* A function beside a Python sample shares its image, and images.c moves the two together. */
static bool may_move_to_data(const struct grading *grading)
{
    const struct problem *problem = grading->problem;
    bool has_program = problem->checker.language || problem->interactor.language;
    return grading->outcome.details[DETAIL_MISSING_MODULE].size && (grading->language || has_program) &&
           !grading->pools->named && !problem->image;
}

bool jury_open(struct jury *jury, struct grading *grading)
{
    if (open_in(jury, grading, NULL))
        return true;
    if (!may_move_to_data(grading))
        return false;
    jury_close(jury);
    outcome_free(&grading->outcome);
    grading->outcome.verdict = VERDICT_PASSED;
    return open_in(jury, grading, "data");
}

void jury_close(struct jury *jury)
{
    juror_close(&jury->checker);
    juror_close(&jury->interactor);
}

static bool is_equal(const struct grading *grading, const struct problem_test *test,
                     struct mayfly_bytes output)
{
    const struct problem *problem = grading->problem;
    struct comparison how = compare_rule(problem, grading->options);
    if (problem->kind == PROBLEM_CALLS)
        return compare_values(test->output, output, &how);
    if (!jury_source_is_default_validator(&problem->checker))
        return compare_text(test->output, output, &how);
    struct validator_rules rules = {0};
    struct mayfly_error checked_already;
    validator_rules_read(&rules, problem->checker.arguments, &checked_already);
    validator_rules_read(&rules, test->arguments, &checked_already);
    if (!rules.has_tolerance && how.tolerance > 0) {
        rules.has_tolerance = true;
        rules.absolute_tolerance = rules.relative_tolerance = how.tolerance;
    }
    return compare_kattis(test->output, output, &rules);
}

bool jury_check(const struct jury *jury, struct grading *grading, struct question question,
                struct ruling *ruling)
{
    if (jury->checker.source)
        return juror_ask(&jury->checker, grading, question, ruling);
    if (is_equal(grading, &grading->problem->tests[question.test], question.output))
        ruling->kind = RULING_ACCEPTED;
    return true;
}

/*
 * A testlib interactor may judge alone, or accept anything and only pass it on. A solution could make the
 * second kind write nothing, so one whose code names its output file is taken to be of that kind.
 */
static bool leaves_an_output(const struct problem *problem, size_t test, const struct ruling *ruling)
{
    if (problem->checker.protocol)
        return true;
    struct mayfly_bytes code = problem->interactor.code;
    return problem->interactor.protocol == JURY_TESTLIB && source_trimmed(problem->tests[test].output).size &&
           (ruling->output.size || source_count_mentions(code, bytes_of_string("tout")) ||
            source_contains(code, "argv[2]"));
}

bool jury_interact(const struct jury *jury, struct grading *grading, struct question question,
                   struct ruling *ruling)
{
    if (!juror_ask(&jury->interactor, grading, question, ruling))
        return false;
    if (ruling->kind != RULING_ACCEPTED || !leaves_an_output(grading->problem, question.test, ruling))
        return true;
    struct ruling first = *ruling;
    *ruling = (struct ruling){0};
    question.output = buffer_bytes(&first.output);
    question.converse = NULL;
    bool asked = jury_check(jury, grading, question, ruling);
    ruling_free(&first);
    return asked;
}

void jury_record(struct grading *grading, size_t test, const struct ruling *ruling)
{
    struct outcome *outcome = &grading->outcome;
    const char *message = buffer_data(&ruling->message), *name = grading->problem->tests[test].name;
    if (ruling->kind == RULING_ACCEPTED)
        return;
    if (ruling->kind == RULING_POINTS)
        outcome_warn(outcome, "the jury gave points for a test, which counts as a wrong answer");
    if (ruling->kind != RULING_FAILED) {
        outcome_fail(outcome, VERDICT_WRONG_ANSWER, test + 1, "wrong answer on test %zu%s%s%s%s%s", test + 1,
                     name ? " (" : "", name ?: "", name ? ")" : "", *message ? ": " : "", message);
        return;
    }
    const struct problem *problem = grading->problem;
    grading->spent_s += ruling->cpu_ms / 1000;
    outcome_fail(outcome, VERDICT_WRONG_ANSWER, test + 1, "the %s failed on the output: %s", ruling->role,
                 message);
    outcome_note_missing(outcome, buffer_bytes(&ruling->missing_module));
    if (problem->checker.language || problem->interactor.language) /* a function may reject by raising */
        outcome_warn(outcome, "the jury failed on a sample's output, which counts against the sample");
}
