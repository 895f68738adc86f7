/* Compiles a sample, and runs it on one test in a clean VM that never sees what is expected. */
#include "grader/judges/entrant.h"

#include "common/report.h"
#include "grader/formats/source.h"
#include "grader/formats/words.h"
#include "grader/judges/included.h"
#include "grader/judges/judge.h"

/* A larger input goes on the job's own stdin, since the guest keeps a message for as long as the job runs. */
#define INPUT_IN_MESSAGE_MAX (1 << 20)

/* Most Python programs start too quickly to gain from a starting point, and are not made to try one. */
#define SLOW_TEST_MS 3

bool entrant_build(struct entrant *entrant, struct grading *grading)
{
    const struct problem *problem = grading->problem;
    SCOPED(string_list_free) struct string_list sources = {0};
    *entrant = (struct entrant){0};
    if (problem->file_count)
        buffer_append(&entrant->files, problem->files, problem->file_count * sizeof *problem->files);
    if (!included_list(grading, &entrant->files, &sources))
        return false;
    if (!grading->language)
        return judge_compile(grading, problem->kind == PROBLEM_STDIN ? "stdin" : "call", &entrant->bytecode);
    struct program_source source = {.code = grading->source,
                                    .files = (const struct mayfly_file *)entrant->files.data,
                                    .file_count = entrant->files.size / sizeof(struct mayfly_file),
                                    .more_sources = sources.items};
    if (!compiled_build_sample(grading, &entrant->program, "contest", source))
        return false;
    struct mayfly_job job = entrant_job(entrant, grading, 0);
    program_open_series(&entrant->program, grading->pool, &job, problem->test_count);
    return true;
}

void entrant_free(struct entrant *entrant)
{
    mayfly_series_close(entrant->series);
    buffer_free(&entrant->bytecode);
    buffer_free(&entrant->files);
    program_free(&entrant->program);
}

struct mayfly_job entrant_job(const struct entrant *entrant, const struct grading *grading, size_t test)
{
    return (struct mayfly_job){.limits = guest_test_limits(grading, test),
                               .files = (const struct mayfly_file *)entrant->files.data,
                               .file_count = entrant->files.size / sizeof(struct mayfly_file)};
}

static bool streams_input(const struct grading *grading, size_t index)
{
    const struct problem *problem = grading->problem;
    return grading->language ||
           (problem->kind == PROBLEM_STDIN && problem->tests[index].input.size > INPUT_IN_MESSAGE_MAX);
}

/* The guest keeps the input in this many files. They get room of their own, as on a judge's disk. */
static struct mayfly_job make_job(const struct entrant *entrant, const struct grading *grading, size_t index,
                                  size_t input_copies)
{
    const struct problem *problem = grading->problem;
    struct mayfly_job job = entrant_job(entrant, grading, index);
    job.input_as_file = grading->language != NULL;
    if (streams_input(grading, index)) {
        job.input = problem->tests[index].input;
        uint32_t ceiling_mib = grading->options->max_memory_mib ?: MAYFLY_MEMORY_MIB_MAX;
        size_t mib = mayfly_limits_complete(job.limits).memory_mib + (input_copies * job.input.size >> 20);
        job.limits.memory_mib = mib < ceiling_mib ? mib : ceiling_mib;
    }
    return job;
}

struct series_job {
    struct mayfly_series *series;
    const struct mayfly_job *job;
};

static bool run_in_series(void *context, struct mayfly_result *result, struct mayfly_error *error)
{
    const struct series_job *run = context;
    return mayfly_series_exec(run->series, NULL, run->job, result, error);
}

/* These texts do for Python what a row's `chance` does for its language. */
static bool may_draw_at_random(struct mayfly_bytes source)
{
    for (const char *const *text =
             LIST("rand", "Rand", "seed", "shuffle", "choice(", "choices(", "sample(", "uniform(", "gauss",
                  "variate", "triangular", "secrets", "uuid", "torch", ".rvs", "time", "tempfile");
         *text; text++) {
        if (source_contains(source, *text))
            return true;
    }
    return false;
}

static void consider_series(struct entrant *entrant, const struct grading *grading,
                            const struct mayfly_result *first)
{
    const struct problem *problem = grading->problem;
    if (grading->language || problem->kind != PROBLEM_STDIN || first->usage.cpu_ms < SLOW_TEST_MS)
        return;
    bool draws = may_draw_at_random(grading->source);
    const struct mayfly_job job = entrant_job(entrant, grading, 0);
    for (size_t i = 0; i < job.file_count; i++)
        draws = draws || may_draw_at_random(job.files[i].content);
    if (!draws)
        entrant->series =
            mayfly_series_open(grading->pool, problem->test_count - 1, &(struct mayfly_error){0});
}

static bool run_job(struct grading *grading, size_t index, const struct entrant *entrant,
                    struct mayfly_job job, struct mayfly_result *result)
{
    if (grading->language)
        return compiled_run(grading, &entrant->program, grading->pool, &job, result);
    const struct problem *problem = grading->problem;
    const struct problem_test *test = &problem->tests[index];
    struct mayfly_bytes compiled = buffer_bytes(&entrant->bytecode);
    if (entrant->series && !streams_input(grading, index)) {
        job.request = GUEST_MESSAGE("grade.stdin_file", grading->source, compiled);
        job.input = test->input;
        job.input_as_file = true;
        return guest_persist(grading, run_in_series, &(struct series_job){entrant->series, &job}, result);
    }
    struct mayfly_bytes function = test->function.size ? test->function : problem->entry_point;
    struct mayfly_bytes input = streams_input(grading, index) ? bytes_of_string("") : test->input;
    job.request = problem->kind == PROBLEM_STDIN
                      ? GUEST_MESSAGE("grade.stdin", grading->source, compiled, input)
                      : GUEST_MESSAGE("grade.call", grading->source, compiled, function, test->input,
                                      guest_flag(problem->integer_keys));
    return guest_run_job(grading, &job, result);
}

/* Runs a program that may use the problem's two files. If it writes the second, that becomes its output. */
static bool run_with_files(struct grading *grading, size_t index, const struct entrant *entrant,
                           struct mayfly_result *result)
{
    const struct problem *problem = grading->problem;
    struct buffer files = {0};
    buffer_append(&files, entrant->files.data, entrant->files.size);
    struct mayfly_file input = {.path = problem->input_file, .content = problem->tests[index].input};
    if (input.path)
        buffer_append(&files, &input, sizeof input);
    struct mayfly_job job = make_job(entrant, grading, index, input.path ? 2 : 1);
    job.files = (const struct mayfly_file *)files.data;
    job.file_count = files.size / sizeof input;
    job.fetch_files = (const char *const[]){problem->output_file, NULL};
    struct entrant alone = *entrant;
    alone.series = alone.program.series = NULL; /* its files differ from test to test */
    bool ran = run_job(grading, index, &alone, job, result);
    buffer_free(&files);
    if (!ran)
        return false;
    guest_charge(grading, &job.limits, result);
    if (result->file_count || problem->files_are_fallback)
        result->output = result->file_count ? result->files[0].content : bytes_of_string("");
    if (result->output.size > mayfly_limits_complete(job.limits).max_output_bytes)
        result->status = MAYFLY_OUTPUT_LIMIT;
    return true;
}

/*
 * A program that names no text file would only fail again, and most failing programs name none. C's freopen
 * raises nothing for a missing file, so there any bad end or lack of output counts.
 */
static bool may_have_wanted_files(const struct grading *grading, const struct mayfly_result *result)
{
    bool raised = result->status == MAYFLY_ERROR || guest_reply(result, "failed", 1);
    bool failed = grading->language ? result->status != MAYFLY_OK || !result->output.size : raised;
    return grading->problem->kind == PROBLEM_STDIN && grading->problem->files_are_fallback && failed &&
           source_contains(grading->source, ".txt");
}

bool entrant_run(struct entrant *entrant, struct grading *grading, size_t index, struct mayfly_result *result)
{
    const struct problem *problem = grading->problem;
    if ((problem->input_file || problem->output_file) && !problem->files_are_fallback)
        return run_with_files(grading, index, entrant, result);
    struct mayfly_job job = make_job(entrant, grading, index, 1);
    if (!run_job(grading, index, entrant, job, result))
        return false;
    guest_charge(grading, &job.limits, result);
    if (!index)
        consider_series(entrant, grading, result);
    if (!may_have_wanted_files(grading, result))
        return true;
    mayfly_result_free(result);
    return run_with_files(grading, index, entrant, result);
}
