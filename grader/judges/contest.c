/* Judges by tests of stdin and stdout, interactive or not, or by calls. */
#include "common/report.h"
#include "grader/judges/interaction.h"
#include "grader/judges/judge.h"
#include "grader/judges/scoring.h"

#include <stdlib.h>

/* Returns false if the job ended without an answer. */
static bool find_answer(const struct problem *problem, const struct mayfly_result *result,
                        struct mayfly_bytes *answer)
{
    if (problem->kind == PROBLEM_STDIN) {
        *answer = result->output;
        return entrant_ended_well(result);
    }
    const struct mayfly_message *reply = guest_reply(result, "value", 2);
    *answer = reply ? reply->fields[1] : bytes_of_string("");
    return reply != NULL;
}

static void run_alone(struct grading *grading, size_t index, struct entrant *entrant, const struct jury *jury,
                      struct ruling *ruling)
{
    struct mayfly_result result;
    if (!entrant_run(entrant, grading, index, &result))
        return;
    struct question question = {.test = index};
    if (!find_answer(grading->problem, &result, &question.output))
        guest_record_failure(&grading->outcome, &result, index + 1);
    else if (jury_check(jury, grading, question, ruling))
        jury_record(grading, index, ruling);
    if (grading->outcome.failed_test == index + 1)
        outcome_detail(&grading->outcome, DETAIL_ACTUAL, question.output);
    mayfly_result_free(&result);
}

static struct test_score run_test(struct grading *grading, size_t index, struct entrant *entrant,
                                  const struct jury *jury)
{
    const struct problem_test *test = &grading->problem->tests[index];
    struct outcome *outcome = &grading->outcome;
    SCOPED(ruling_free) struct ruling ruling = {0};
    if (jury->interactor.source)
        interaction_run(grading, index, entrant, jury, &ruling);
    else
        run_alone(grading, index, entrant, jury, &ruling);
    ruling.score.passed = ruling.kind == RULING_ACCEPTED;
    outcome->tests_passed += ruling.score.passed;
    if (outcome->failed_test == index + 1) {
        outcome_detail(outcome, DETAIL_INPUT, test->input);
        outcome_detail(outcome, DETAIL_EXPECTED, test->output);
    }
    return ruling.score;
}

void judge_contest(struct grading *grading)
{
    const struct problem *problem = grading->problem;
    SCOPED(jury_close) struct jury jury = {0};
    SCOPED(entrant_free) struct entrant entrant = {0};
    if (!jury_open(&jury, grading))
        return;
    struct test_score *scores = allocated(calloc(problem->test_count, sizeof *scores));
    if (entrant_build(&entrant, grading)) {
        for (size_t index = 0; judge_goes_on(grading, index); index++)
            scores[index] = run_test(grading, index, &entrant, &jury);
    }
    if (problem->scoring && verdict_is_judged(grading->outcome.verdict))
        scoring_record(&grading->outcome, problem, scores);
    free(scores);
}
