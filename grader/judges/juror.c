/* Starts a checker or an interactor as its protocol says. */
#include "grader/judges/juror.h"

#include "common/fields.h"
#include "common/files.h"
#include "grader/formats/source.h"

#include <math.h>
#include <sys/stat.h>

#define TESTLIB "testlib.h"
#define OUTPUT_BYTES_MAX (256 << 20)

static bool choose_image(struct juror *juror, struct grading *grading, struct language *language,
                         const char *image)
{
    const struct grade_pools *pools = grading->pools;
    const char *name = juror->source->language, *usual = pools->named ?: USUAL_IMAGE;
    struct language_query query = {.name = language_is_python(name) ? "python" : name,
                                   .default_image = image ?: grading->problem->image ?: usual};
    if (!image && pools->named && !pools->is_default)
        query.default_image = usual;
    struct mayfly_error error;
    if (language_find(language, &query, &error))
        juror->pool = strcmp(language->image, usual) == 0
                          ? pools->usual
                          : pools->get(pools->context, language->image, &error);
    if (juror->pool)
        return true;
    bool is_rows_fault = error.kind == MAYFLY_ERROR_NOT_FOUND || error.kind == MAYFLY_ERROR_INVALID;
    outcome_fail(&grading->outcome, is_rows_fault ? VERDICT_INVALID : VERDICT_GRADER_ERROR, 0,
                 "the %s cannot run: %s", juror->role, error.message);
    return false;
}

static void record_not_compiled(const struct juror *juror, struct outcome *outcome)
{
    const struct program *program = &juror->program;
    struct mayfly_bytes message = program_message(program);
    if (source_contains(message, "testlib.h: No such file"))
        outcome_fail(outcome, VERDICT_INVALID, 0,
                     "the %s needs testlib.h: put that among its \"files\" or the row's, or save it as "
                     "testlib.h in MAYFLY_HOME",
                     juror->role);
    else
        outcome_fail(outcome, VERDICT_INVALID, 0, "the %s is broken: %s: %.*s", juror->role,
                     program_why_not_ready(program), (int)fmin(message.size, 900),
                     (const char *)message.data);
}

static bool is_header(const char *path)
{
    return source_ends_with(bytes_of_string(path), ".h") || source_ends_with(bytes_of_string(path), ".hpp");
}

/* Later files replace earlier ones: the user's testlib.h, then the row's headers, then the program's own. */
static void list_files(struct buffer *files, struct buffer *testlib, const struct problem *problem,
                       const struct jury_source *source)
{
    char path[PATH_MAX];
    if (source_contains(source->code, TESTLIB) && path_format(path, "%s/" TESTLIB, mayfly_data_directory()) &&
        files_read_whole(testlib, path))
        buffer_append(files, &(struct mayfly_file){TESTLIB, buffer_bytes(testlib), 0},
                      sizeof(struct mayfly_file));
    for (size_t i = 0; i < problem->file_count; i++) {
        if (is_header(problem->files[i].path))
            buffer_append(files, &problem->files[i], sizeof *problem->files);
    }
    buffer_append(files, source->files, source->file_count * sizeof *source->files);
}

static bool compile(struct juror *juror, struct grading *grading, const struct language *language)
{
    const struct jury_source *source = juror->source;
    SCOPED(buffer_free) struct buffer files = {0};
    SCOPED(buffer_free) struct buffer testlib = {0};
    list_files(&files, &testlib, grading->problem, source);
    struct program_source whole = {.code = source->code,
                                   .filename = source->filename,
                                   .files = (const struct mayfly_file *)files.data,
                                   .file_count = files.size / sizeof(struct mayfly_file),
                                   .more_sources = source->sources,
                                   .flags = source->flags};
    juror->compiled = compiled_build_shared(grading, &juror->program, language, juror->pool, whole);
    if (juror->compiled && !program_is_ready(&juror->program))
        record_not_compiled(juror, &grading->outcome);
    return juror->compiled && program_is_ready(&juror->program);
}

bool juror_open(struct juror *juror, struct grading *grading, const struct jury_source *source,
                const char *image)
{
    *juror = (struct juror){0};
    if (!source->code.size)
        return true;
    *juror =
        (struct juror){source, source == &grading->problem->checker ? "checker" : "interactor", .pool = NULL};
    if (source->protocol == JURY_FUNCTION && !grading->language) {
        juror->pool = grading->pool;
        return true;
    }
    struct language language;
    if (!choose_image(juror, grading, &language, image))
        return false;
    return source->protocol == JURY_FUNCTION || compile(juror, grading, &language);
}

void juror_close(struct juror *juror)
{
    builds_release(juror->compiled);
    *juror = (struct juror){0};
}

static void add_words(struct string_list *list, const char *const *words)
{
    for (; words && *words; words++)
        string_list_add(list, *words);
}

static void add_file(struct buffer *files, const char *path, struct mayfly_bytes content, unsigned mode)
{
    buffer_append(files, &(struct mayfly_file){path, content, mode}, sizeof(struct mayfly_file));
}

static void add_all_but_headers(struct buffer *files, const struct mayfly_file *given, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_header(given[i].path))
            buffer_append(files, &given[i], sizeof *given);
    }
}

/* A conversation cannot be had again from its middle, so its caller is the one to try again. */
static bool run(const struct juror *juror, struct grading *grading, const struct mayfly_job *job,
                struct mayfly_result *result)
{
    const struct program *program = juror->compiled ? &juror->program : NULL;
    if (job->converse)
        return compiled_run_once(grading, program, juror->pool, job, result);
    return program ? compiled_run(grading, program, juror->pool, job, result)
                   : guest_run_in(grading, juror->pool, job, result);
}

static bool run_program(const struct juror *juror, struct grading *grading, const struct question *question,
                        struct mayfly_job job, struct mayfly_result *result)
{
    static const char *const testlib[] = {RULING_INPUT, RULING_OUTPUT, RULING_ANSWER, NULL};
    static const char *const kattis[] = {RULING_INPUT, RULING_ANSWER, RULING_FEEDBACK, NULL};
    const struct jury_source *source = juror->source;
    const struct problem_test *test = &grading->problem->tests[question->test];
    SCOPED(string_list_free) struct string_list arguments = {0};
    add_words(&arguments, source->protocol == JURY_TESTLIB ? testlib : kattis);
    add_words(&arguments, source->arguments);
    add_words(&arguments, test->arguments);

    SCOPED(buffer_free) struct buffer files = {0};
    add_all_but_headers(&files, job.files, job.file_count);
    add_all_but_headers(&files, source->files, source->file_count);
    add_file(&files, RULING_INPUT, test->input, 0);
    add_file(&files, RULING_ANSWER, test->output, 0);
    if (source->protocol == JURY_TESTLIB) {
        add_file(&files, RULING_OUTPUT, question->output, 0);
    } else {
        add_file(&files, RULING_FEEDBACK, bytes_of_string(""), S_IFDIR);
        job.input = question->output;
        job.input_as_file = !question->converse;
    }
    job.arguments = arguments.items;
    job.files = (const struct mayfly_file *)files.data;
    job.file_count = files.size / sizeof(struct mayfly_file);
    job.fetch_files = ruling_files(source->protocol, question->converse != NULL);
    return run(juror, grading, &job, result);
}

static bool run_function(const struct juror *juror, struct grading *grading, const struct question *question,
                         struct mayfly_job job, struct mayfly_result *result)
{
    const struct problem_test *test = &grading->problem->tests[question->test];
    struct mayfly_bytes code = juror->source->code;
    job.request = question->converse
                      ? GUEST_MESSAGE("grade.interact", code, test->input, test->output)
                      : GUEST_MESSAGE("grade.check", code, test->input, test->output, question->output);
    return run(juror, grading, &job, result);
}

bool juror_ask(const struct juror *juror, struct grading *grading, struct question question,
               struct ruling *ruling)
{
    struct mayfly_job job = {.limits = guest_trusted_limits(grading, question.test),
                             .files = grading->problem->files,
                             .file_count = grading->problem->file_count,
                             .converse = question.converse,
                             .context = question.context};
    job.limits.timeout_s = fmin(job.limits.timeout_s, question.max_timeout_s ?: INFINITY);
    job.limits.max_output_bytes = question.converse ? OUTPUT_BYTES_MAX : 0;
    struct mayfly_result result;
    if (!(juror->compiled ? run_program : run_function)(juror, grading, &question, job, &result))
        return false;
    ruling->role = juror->role;
    ruling_read(ruling, juror->source->protocol, &result);
    mayfly_result_free(&result);
    return true;
}
