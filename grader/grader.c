/* A problem in a row that stands alone is read again for each entry, so that threads share nothing of it. */
#include "grader/grader.h"

#include "grader/answers/foreign.h"
#include "grader/judges/images.h"
#include "grader/report/result_row.h"

void grader_read(const struct grader *grader, const struct row *row, struct sample *sample)
{
    sample_read(sample, row,
                &(struct sample_rules){.stands_alone = !grader->problems,
                                       .format = grader->format,
                                       .problems = grader->problems,
                                       .first_index = grader->options.first_index,
                                       .code_field = grader->options.code_field});
}

bool grader_find_language(const struct grader *grader, const struct problem *problem, struct answer answer,
                          struct language *language, struct outcome *outcome)
{
    *language = (struct language){0};
    if (problem->kind == PROBLEM_REPOSITORY) /* its command knows the language */
        return true;
    const char *name = format_language_for(problem, answer.language) ?: grader->options.language ?: problem->language;
    if (!language_is_python(name) && !images_find_language(language, name, problem, &grader->pools, outcome))
        return false;
    if (problem->kind == PROBLEM_STDIN)
        return true;

    /* Other tests are written in one language, and the answer must be in that too. */
    bool may_be_other =
        problem->kind == PROBLEM_ASSERTS && problem->shape == TEST_SCRIPT && !problem->is_only_python;
    const char *own = problem->language ?: name;
    if (language->name && (!may_be_other || language_is_python(own)))
        outcome_fail(outcome, VERDICT_INVALID, 0, "these tests are for Python, and not for %s",
                     language->name);
    else if (language->name ? !language_is_called(language, bytes_of_string(own)) : !language_is_python(own))
        outcome_fail(outcome, VERDICT_INVALID, 0, "these tests are for %.40s, and not for %.40s", own, name);
    return outcome->verdict == VERDICT_PASSED;
}

struct outcome grader_judge(const struct grader *grader, struct problem *problem, struct answer answer,
                            uint64_t row_index, size_t entry)
{
    struct grading grading = {.options = &grader->options, .problem = problem};
    struct language language;
    if (!grader_find_language(grader, problem, answer, &language, &grading.outcome))
        return grading.outcome;
    grading.language = language.name ? &language : NULL;
    struct buffer program = {0};
    bool extract = grader->options.extract;
    struct assembly assembly = language.name ? foreign_program(&program, answer, problem, &language, extract)
                                             : answer_program(&program, answer, problem, extract);
    grading.lacks_answer = assembly.lacks_answer;
    grading.lacks_prompt = !assembly.has_prompt;
    grading.source = buffer_bytes(&program);
    images_judge(&grading, &grader->pools, grader->options.first_index + row_index, entry);
    if (assembly.warning)
        outcome_warn(&grading.outcome, assembly.warning);
    if (*problem->warning)
        outcome_warn(&grading.outcome, problem->warning);
    buffer_free(&program);
    return grading.outcome;
}

/* Returns false if there is no answer or no problem to judge it by. */
static bool judge_entry(struct outcome *outcome, const struct grader *grader, const struct sample *sample,
                        size_t entry, struct mayfly_error *error)
{
    struct answer answer;
    struct mayfly_bytes task = {0};
    if (!sample_answer(sample, entry, &answer, error))
        return false;
    struct problem own = {0}, *problem = NULL;
    if (!grader->problems)
        problem = format_read(sample->format, sample->root, PROBLEM_OF_A_SAMPLE, &own, error) ? &own : NULL;
    else if (task_of_row(sample->root, true, &task))
        problem = problem_set_acquire(grader->problems, task, error);
    else
        return fail_invalid(error, "the row has no \"task_id\"");

    if (problem && language_is_python(problem->language) && answer_lacks_prompt(answer, problem)) {
        outcome_fail(outcome, VERDICT_INVALID, 0, ANSWER_LACKS_PROMPT);
        outcome->earns_nothing = true;
    } else if (problem) {
        *outcome = grader_judge(grader, problem, answer, sample->index, entry);
    }
    if (problem && grader->problems)
        problem_set_release(grader->problems, task);
    problem_free(&own);
    return problem != NULL;
}

void grader_grade(const struct grader *grader, const struct sample *sample, size_t entry,
                  struct buffer *result)
{
    struct outcome outcome = {0};
    struct mayfly_error error;
    if (!judge_entry(&outcome, grader, sample, entry, &error)) {
        bool ours = error.kind != MAYFLY_ERROR_INVALID;
        outcome_fail(&outcome, ours ? VERDICT_GRADER_ERROR : VERDICT_INVALID, 0, "%s", error.message);
    }
    char warning[MISSPELT_WARNING_BYTES] = "";
    if (grader->problems || outcome.verdict == VERDICT_INVALID) /* or else its problem has warned */
        format_warn_of_keys(warning, sample->root);
    if (*warning)
        outcome_warn(&outcome, warning);
    result_row_write(result, sample, entry, &outcome, grader->options.binary_reward);
    outcome_free(&outcome);
}
