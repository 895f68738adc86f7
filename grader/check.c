/* Each answer is judged exactly as `mayfly grade` would judge it, so a finding holds for the same flags. */
#include "grader/check.h"

#include "common/report.h"
#include "grader/judges/foreign_stub.h"
#include "grader/judges/stub.h"
#include "grader/report/findings.h"
#include "grader/report/result_row.h"

#include <stdlib.h>

struct check {
    const struct grader *grader;
    uint64_t index, line;
    struct buffer task; /* has no data if the row is not a problem */
    yyjson_doc *document;
    const struct format *format; /* NULL if `error` says why the row cannot be checked */
    struct mayfly_error error;
    struct sample named; /* the row again, with the references that --code-field names as its answers */
};

enum trial {
    TRIAL_REFERENCE,
    TRIAL_EMPTY,
    TRIAL_STUB,
    TRIAL_COUNT
};

static const struct {
    const char *key, *words;
} trial_names[TRIAL_COUNT] = {
    {"reference", "the reference"}, {"empty", "an empty answer"}, {"stub", "a stub"}};

struct examination {
    const struct check *check;
    struct problem problem;
    struct answer references[KNOWN_ANSWERS_MAX];
    size_t reference_count;
    struct buffer stub;
    struct outcome outcomes[TRIAL_COUNT];
    bool tried[TRIAL_COUNT];
    struct buffer cause;
};

static const struct format *identify(struct check *check, struct checker *checker, const struct row *row)
{
    struct mayfly_error *error = &check->error;
    if (row->failure) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s", row->failure);
        return NULL;
    }
    check->document = json_parse(row->text, error);
    yyjson_val *root = yyjson_doc_get_root(check->document);
    if (!yyjson_is_obj(root)) {
        if (root)
            mayfly_fail(error, MAYFLY_ERROR_INVALID, "the row is not a JSON object");
        return NULL;
    }
    const struct format *format = check->grader->format ?: format_detect(root, error);
    struct mayfly_bytes task;
    if (format)
        task_of_problem(&check->task, root, format, check->grader->options.first_index + row->index);
    else if (task_of_row(root, true, &task))
        buffer_append(&check->task, task.data, task.size);
    if (!format || !tasks_find(&checker->seen, buffer_bytes(&check->task))->samples++)
        return format;
    mayfly_fail(error, MAYFLY_ERROR_INVALID, "an earlier row has the same task");
    return NULL;
}

struct check *check_read(struct checker *checker, const struct row *row)
{
    struct check *check = allocated(malloc(sizeof *check));
    *check = (struct check){.grader = checker->grader, .index = row->index, .line = row->line};
    check->format = identify(check, checker, row);
    if (check->format && check->grader->options.code_field)
        grader_read(check->grader, row, &check->named);
    return check;
}

void check_free(struct check *check)
{
    buffer_free(&check->task);
    yyjson_doc_free(check->document);
    sample_free(&check->named);
    free(check);
}

static void ignore_task(void *context, const struct task *task)
{
    (void)context, (void)task;
}

void checker_free(struct checker *checker)
{
    tasks_finish(&checker->seen, ignore_task, NULL);
}

/* A problem that has no reference leaves the field blank. If it is absent, its name was probably mistyped. */
static bool is_left_blank(yyjson_val *row, const char *field)
{
    yyjson_val *value = yyjson_obj_get(row, field);
    return yyjson_is_null(value) || (yyjson_is_arr(value) && !yyjson_arr_size(value)) ||
           yyjson_equals_str(value, "[]") || yyjson_equals_str(value, "");
}

static bool find_references(struct examination *exam, struct mayfly_error *error)
{
    const struct problem *problem = &exam->problem;
    const char *field = exam->check->grader->options.code_field;
    if (field && is_left_blank(problem->row, field))
        return true;
    size_t count = field ? exam->check->named.count : problem->known_answer_count;
    for (size_t i = 0; i < count && i < KNOWN_ANSWERS_MAX; i++) {
        struct answer *reference = &exam->references[exam->reference_count++];
        *reference =
            (struct answer){.text = problem->known_answers[i],
                            .language = problem->known_answer_languages[i],
                            .kind = problem->known_answer_continues ? ANSWER_COMPLETION : ANSWER_WHOLE};
        if (field && !sample_answer(&exam->check->named, i, reference, error))
            return false;
    }
    return true;
}

static struct outcome grade(struct examination *exam, const struct grader *grader, struct answer answer)
{
    answer.language = answer.language ?: format_language_member(exam->problem.row);
    return grader_judge(grader, &exam->problem, answer, exam->check->index, 0);
}

/* Gives the outcome of the first reference that passes or is not judged, or else that of the very first. */
static struct outcome grade_references(struct examination *exam, const struct grader *grader)
{
    struct outcome kept = grade(exam, grader, exam->references[0]);
    for (size_t i = 1;
         i < exam->reference_count && kept.verdict != VERDICT_PASSED && verdict_is_judged(kept.verdict);
         i++) {
        struct outcome next = grade(exam, grader, exam->references[i]);
        bool decides = next.verdict == VERDICT_PASSED || !verdict_is_judged(next.verdict);
        outcome_free(decides ? &kept : &next);
        kept = decides ? next : kept;
    }
    return kept;
}

/* The stub is modelled on the first reference's program, or else on the prompt alone. */
static bool write_stub(struct examination *exam, struct mayfly_error *error)
{
    const struct grader *grader = exam->check->grader;
    struct answer none = {.text = bytes_of_string(""), .kind = ANSWER_COMPLETION};
    struct buffer model = {0};
    answer_program(&model, exam->reference_count ? exam->references[0] : none, &exam->problem,
                   grader->options.extract);
    bool written = stub_write(&exam->stub, grader->pools.usual, &grader->options, &exam->problem,
                              buffer_bytes(&model), error);
    buffer_free(&model);
    return written;
}

/* Gives the outcome of the first stub that compiles. Returns false if there is no stub. */
static bool grade_foreign_stubs(struct examination *exam, const struct language *language)
{
    struct outcome *outcome = &exam->outcomes[TRIAL_STUB];
    struct buffer stub = {0};
    size_t choice = 0;
    while ((!choice || outcome->verdict == VERDICT_SYNTAX_ERROR) &&
           foreign_stub_write(&stub, &exam->problem, language, exam->references[0].text, choice)) {
        choice++;
        buffer_free(&exam->stub);
        outcome_free(outcome);
        exam->stub = stub;
        stub = (struct buffer){0};
        if (exam->stub.size)
            *outcome = grade(exam, exam->check->grader, (struct answer){.text = buffer_bytes(&exam->stub)});
    }
    buffer_free(&stub);
    return choice > 0;
}

/* A stub that has no text, as for a stdin task, is not graded a second time. */
static const struct outcome *outcome_of(const struct examination *exam, enum trial trial)
{
    return &exam->outcomes[trial == TRIAL_STUB && !exam->stub.size ? TRIAL_EMPTY : trial];
}

static bool is_judged(const struct outcome *outcome, struct mayfly_error *error)
{
    return verdict_is_judged(outcome->verdict) ||
           fail_invalid(error, "%s%s", outcome->verdict == VERDICT_INVALID ? "" : "Mayfly failed to run it: ",
                        buffer_data(&outcome->details[DETAIL_MESSAGE]));
}

/* Returns false if the trial shows that the problem cannot be judged. */
static bool run_trial(struct examination *exam, enum trial trial, struct mayfly_error *error)
{
    const struct grader *grader = exam->check->grader;
    if (trial == TRIAL_REFERENCE && !exam->reference_count)
        return true;
    struct outcome *outcome = &exam->outcomes[trial];
    struct answer own = {.language = format_language_member(exam->problem.row)};
    struct language language;
    if (trial == TRIAL_STUB && grader_find_language(grader, &exam->problem, own, &language, outcome) &&
        language.name) {
        exam->tried[trial] = grade_foreign_stubs(exam, &language);
        return is_judged(outcome, error);
    }
    if (trial == TRIAL_STUB && exam->problem.kind != PROBLEM_REPOSITORY && !write_stub(exam, error))
        return false;
    exam->tried[trial] = true;
    if (trial == TRIAL_STUB && !exam->stub.size)
        return true;
    *outcome =
        trial == TRIAL_REFERENCE
            ? grade_references(exam, grader)
            : grade(exam, grader, (struct answer){.text = buffer_bytes(&exam->stub), .kind = ANSWER_WHOLE});
    return is_judged(outcome, error);
}

static bool passes_without_strict(struct examination *exam)
{
    struct grader plain = *exam->check->grader;
    plain.options.strict = false;
    struct outcome outcome = grade_references(exam, &plain);
    bool passed = outcome.verdict == VERDICT_PASSED;
    outcome_free(&outcome);
    return passed;
}

static void explain_failure(struct examination *exam)
{
    const struct outcome *outcome = &exam->outcomes[TRIAL_REFERENCE];
    struct buffer *cause = &exam->cause;
    if (exam->check->grader->options.strict && exam->problem.kind == PROBLEM_ASSERTS &&
        passes_without_strict(exam))
        buffer_append_string(cause, "the reference passes only without --strict, and with it gets ");
    else if (exam->reference_count > 1)
        buffer_printf(cause, "%zu references fail, and the first gets ", exam->reference_count);
    else
        buffer_append_string(cause, "the reference gets ");
    buffer_append_string(cause, verdict_name(outcome->verdict));
    for (enum detail detail = DETAIL_ERROR; detail <= DETAIL_MESSAGE; detail++) {
        if (outcome->details[detail].size)
            buffer_printf(cause, ": %s", outcome->details[detail].data);
    }
}

static size_t count_free_tests(const struct examination *exam)
{
    size_t most = 0;
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        const struct outcome *outcome = outcome_of(exam, trial);
        size_t passed = trial == TRIAL_REFERENCE ? outcome->tests_free : outcome->tests_passed;
        most = passed > most ? passed : most;
    }
    return most;
}

static enum finding conclude(struct examination *exam, enum finding finding, const char *cause)
{
    buffer_append_string(&exam->cause, cause);
    return finding;
}

static enum finding examine(struct examination *exam)
{
    const struct check *check = exam->check;
    struct mayfly_error error = check->error;
    if (!check->format ||
        !format_read(check->format, yyjson_doc_get_root(check->document), PROBLEM_TO_CHECK, &exam->problem,
                     &error) ||
        !find_references(exam, &error))
        return conclude(exam, FINDING_UNREADABLE, error.message);
    if (check->grader->options.strict && exam->problem.never_strict) {
        buffer_append_string(&exam->cause, exam->problem.never_strict);
        return conclude(exam, FINDING_UNWINNABLE, " tests cannot be run strictly");
    }
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        if (run_trial(exam, trial, &error))
            continue;
        bool is_for_strict = bytes_equal_string(buffer_bytes(&exam->outcomes[trial].details[DETAIL_ERROR]),
                                                OUTCOME_SHARES_PROCESS);
        return conclude(exam, is_for_strict ? FINDING_UNWINNABLE : FINDING_UNREADABLE, error.message);
    }

    for (enum trial trial = TRIAL_EMPTY; trial < TRIAL_COUNT; trial++) {
        if (outcome_of(exam, trial)->verdict == VERDICT_PASSED) {
            buffer_append_string(&exam->cause, trial_names[trial].words);
            return conclude(exam, FINDING_FREE, " passes");
        }
    }
    const struct outcome *empty = &exam->outcomes[TRIAL_EMPTY];
    if (empty->tests_free && empty->tests_free >= empty->tests_total)
        return conclude(exam, FINDING_FREE, "the tests need no answer, or ignore their checks");
    if (!exam->reference_count)
        return conclude(exam, FINDING_OK, "it has no reference, so nothing shows that it can be won");
    if (exam->outcomes[TRIAL_REFERENCE].verdict == VERDICT_PASSED)
        return FINDING_OK;
    explain_failure(exam);
    return FINDING_UNWINNABLE;
}

static void write_trials(struct buffer *row, const struct examination *exam)
{
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        member_json(row, trial_names[trial].key, exam->tried[trial] ? "{" : "null");
        if (!exam->tried[trial])
            continue;
        if (trial == TRIAL_STUB)
            member_bytes(row, "code", buffer_bytes(&exam->stub));
        result_row_write_outcome(row, outcome_of(exam, trial), exam->check->grader->options.binary_reward);
        buffer_append_byte(row, '}');
    }
}

/* A task that the row gives as a number stays one. */
static void write_task(struct buffer *row, const struct check *check)
{
    const struct buffer *task = &check->task;
    yyjson_val *own = json_get(yyjson_doc_get_root(check->document), "task_id");
    json_write_key(row, "task_id");
    if (yyjson_is_raw(own) || !task->data)
        json_write_value(row, own, 0);
    else
        json_write_string(row, buffer_bytes(task), JSON_SURROGATES);
}

void check_run(const struct check *check, struct buffer *row)
{
    struct examination exam = {.check = check};
    enum finding finding = examine(&exam);
    size_t tests_free = finding == FINDING_UNREADABLE ? 0 : count_free_tests(&exam);
    buffer_append_byte(row, '{');
    write_task(row, check);
    member_number(row, "line", check->line);
    member_string(row, "finding", finding_name(finding));
    if (exam.cause.size)
        member_bytes(row, "cause", buffer_bytes(&exam.cause));
    if (tests_free)
        member_number(row, "tests_free", tests_free);
    if (tests_free && finding != FINDING_FREE)
        member_json(row, "warnings", "[\"an empty answer or a stub passes some of the tests\"]");
    write_trials(row, &exam);
    buffer_append_byte(row, '}');

    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++)
        outcome_free(&exam.outcomes[trial]);
    buffer_free(&exam.stub);
    buffer_free(&exam.cause);
    problem_free(&exam.problem);
}
