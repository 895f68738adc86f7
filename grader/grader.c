/* The path of one answer through the folders. */
#include "grader/grader.h"

#include "grader/answers/extract.h"
#include "grader/judges/judge.h"
#include "grader/report/result_row.h"

#include <string.h>

static void judge_code(struct grading *grading, const struct sample *sample, size_t entry,
                       struct mayfly_bytes code)
{
    const struct problem *problem = grading->problem;
    bool continues = strcmp(sample->code_key, "completion") == 0;
    struct buffer fenced = {0}, source = {0};
    if (grading->options->extract) {
        if (extract_fence(&fenced, code, problem->entry_point)) {
            code = buffer_bytes(&fenced);
            continues = false;
        }
        if (problem->format == &format_ds1000)
            code = extract_tagged(code);
    }
    buffer_append(&source, problem->preamble.data, problem->preamble.size);
    if (continues)
        buffer_append(&source, problem->prompt.data, problem->prompt.size);
    buffer_append(&source, code.data, code.size);
    grading->source = buffer_bytes(&source);
    grading->lacks_prompt = !continues;
    judge(grading, sample->index, entry);
    buffer_free(&fenced);
    buffer_free(&source);
}

static bool judge_entry(struct grading *grading, const struct sample *sample, const struct grader *grader,
                        size_t entry, struct mayfly_error *error)
{
    yyjson_val *code = yyjson_arr_get(sample->code, entry) ?: sample->code;
    if (!yyjson_is_str(code))
        return problem_fail(error, "item %zu of \"%s\" is not a string", entry + 1, sample->code_key);
    if (!grader->problems) {
        struct problem problem;
        bool readable = problem_read(&problem, sample->format, sample->root, false, error);
        grading->problem = &problem;
        if (readable)
            judge_code(grading, sample, entry, json_get_bytes(code));
        grading->problem = NULL;
        problem_free(&problem);
        return readable;
    }
    struct mayfly_bytes task;
    if (!task_of_row(sample->root, true, &task))
        return problem_fail(error, "the row has no \"task_id\"");
    grading->problem = problem_set_acquire(grader->problems, task, error);
    if (!grading->problem)
        return false;
    judge_code(grading, sample, entry, json_get_bytes(code));
    problem_set_release(grader->problems, task);
    return true;
}

void sample_grade(const struct sample *sample, const struct grader *grader, size_t entry,
                  struct buffer *result)
{
    struct grading grading = {.pool = grader->pool, .options = &grader->options};
    struct mayfly_error error = sample->error;
    if (!sample->code || !judge_entry(&grading, sample, grader, entry, &error)) {
        bool ours = error.kind != MAYFLY_ERROR_INVALID;
        outcome_fail(&grading.outcome, ours ? VERDICT_GRADER_ERROR : VERDICT_INVALID, 0, "%s", error.message);
    }
    result_row_write(result, sample, entry, &grading.outcome, grader->options.binary_reward);
    outcome_free(&grading.outcome);
}
