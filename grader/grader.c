/* A problem in a row that stands alone is read again for each entry, so that threads share nothing of it. */
#include "grader/grader.h"

#include "grader/judges/judge.h"
#include "grader/report/result_row.h"

/* Returns false if there is no answer or no problem to judge it by. */
static bool judge_entry(struct grading *grading, const struct grader *grader, const struct sample *sample,
                        size_t entry, struct mayfly_error *error)
{
    struct mayfly_bytes answer, task = {0};
    if (!sample_answer(sample, entry, &answer, error))
        return false;
    struct problem own = {0}, *problem = NULL;
    if (!grader->problems)
        problem = format_read(sample->format, sample->root, false, &own, error) ? &own : NULL;
    else if (task_of_row(sample->root, true, &task))
        problem = problem_set_acquire(grader->problems, task, error);
    else
        return fail_invalid(error, "the row has no \"task_id\"");

    if (problem) {
        struct buffer program = {0};
        grading->lacks_prompt = !sample_program(&program, sample, answer, problem, grader->options.extract);
        grading->source = buffer_bytes(&program);
        grading->problem = problem;
        judge(grading, grader->options.first_index + sample->index, entry);
        grading->problem = NULL;
        buffer_free(&program);
        if (grader->problems)
            problem_set_release(grader->problems, task);
    }
    problem_free(&own);
    return problem != NULL;
}

void grader_grade(const struct grader *grader, const struct sample *sample, size_t entry,
                  struct buffer *result)
{
    struct grading grading = {.pool = grader->pool, .options = &grader->options};
    struct mayfly_error error;
    if (!judge_entry(&grading, grader, sample, entry, &error)) {
        bool ours = error.kind != MAYFLY_ERROR_INVALID;
        outcome_fail(&grading.outcome, ours ? VERDICT_GRADER_ERROR : VERDICT_INVALID, 0, "%s", error.message);
    }
    result_row_write(result, sample, entry, &grading.outcome, grader->options.binary_reward);
    outcome_free(&grading.outcome);
}
