/*
 * A checker is given each expected output, and an interactor is run until it first waits for the solution.
 * Then each meets a solution that says nothing, which shows the tests that cannot fail.
 */
#include "grader/judges/jury_trial.h"

#include "common/hash.h"
#include "common/report.h"
#include "grader/formats/source.h"

#include <math.h>
#include <sys/random.h>

/* A jury may never end when it is given no output. The tests that it has accepted by then still count. */
#define NO_OUTPUT_TIMEOUT_S 10
#define FINDINGS_KEPT 16384

struct findings {
    uint64_t key;
    size_t tests_free;
    bool rejects_expected;
};

/* Only the trials that went well are kept. A later one replaces any that has the same place. */
static struct findings kept[FINDINGS_KEPT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t secret; /* seeds the keys, so that no client can aim at another's */

static void draw_secret(void)
{
    while (getrandom(&secret, sizeof secret, 0) != sizeof secret)
        continue;
}

static uint64_t mix(uint64_t hash, struct mayfly_bytes bytes)
{
    return hash64(bytes.data, bytes.size, hash + 1);
}

static uint64_t mix_words(uint64_t hash, const char *const *words)
{
    for (; words && *words; words++)
        hash = mix(hash, bytes_of_string(*words));
    return hash + 1;
}

static uint64_t hash_tests(const struct problem *problem)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_secret);
    uint64_t hash = mix_words(mix_words(secret, problem->checker.arguments), problem->interactor.arguments);
    hash = mix(mix(hash, problem->checker.code), problem->interactor.code);
    for (const struct problem_test *test = problem->tests; test < problem->tests + problem->test_count;
         test++)
        hash = mix_words(mix(mix(hash, test->input), test->output), test->arguments);
    for (size_t i = 0; i < problem->file_count; i++)
        hash = mix(mix(hash, bytes_of_string(problem->files[i].path)), problem->files[i].content);
    return hash;
}

static uint64_t mix_juror(uint64_t hash, const struct juror *juror)
{
    uint64_t facts[] = {juror->source ? juror->source->protocol : 0, (uintptr_t)juror->pool,
                        juror->compiled ? mayfly_image_revision(juror->program.language.image) : 0};
    hash = juror->compiled ? mix(hash, builds_key(juror->compiled)) : hash;
    return mix(hash, (struct mayfly_bytes){facts, sizeof facts});
}

/* The expected output of a function need not be an output, and a function may reject one by raising. */
static bool try_function(const struct juror *checker, struct grading *grading, struct findings *findings)
{
    const struct problem *problem = grading->problem;
    struct mayfly_job job = {.limits = guest_trusted_limits(grading, 0),
                             .request = GUEST_MESSAGE("grade.check", checker->source->code),
                             .files = problem->files,
                             .file_count = problem->file_count};
    SCOPED(mayfly_result_free) struct mayfly_result result = {0};
    if (!guest_run_in(grading, checker->pool, &job, &result))
        return false;
    if (!guest_reply(&result, "code", 2)) {
        guest_record_broken(&grading->outcome, &result, "the checker");
        return false;
    }
    mayfly_result_free(&result);

    SCOPED(buffer_free) struct buffer tests = {0};
    buffer_append_byte(&tests, '[');
    for (size_t i = 0; i < problem->test_count; i++) {
        buffer_append_string(&tests, i ? ",[" : "[");
        json_write_string(&tests, problem->tests[i].input, 0);
        buffer_append_byte(&tests, ',');
        json_write_string(&tests, problem->tests[i].output, 0);
        buffer_append_byte(&tests, ']');
    }
    buffer_append_byte(&tests, ']');
    job.limits.timeout_s = fmin(job.limits.timeout_s, NO_OUTPUT_TIMEOUT_S);
    job.request = GUEST_MESSAGE("grade.try_checker", checker->source->code, buffer_bytes(&tests));
    if (!guest_run_in(grading, checker->pool, &job, &result))
        return false;
    for (size_t i = 0; i < result.message_count && findings->tests_free < problem->test_count; i++)
        findings->tests_free += mayfly_message_is(&result.messages[i], "accepted");
    findings->rejects_expected = guest_message(&result, "rejected", 1);
    if (guest_message(&result, "failed", 1))
        guest_record_broken(&grading->outcome, &result, "the checker");
    return !guest_message(&result, "failed", 1);
}

static bool record_broken(struct grading *grading, size_t test, const struct ruling *ruling, const char *how)
{
    if (outcome_fail(&grading->outcome, VERDICT_INVALID, 0, "the %s %s test %zu: %s", ruling->role, how,
                     test + 1, buffer_data(&ruling->message)))
        outcome_detail(&grading->outcome, DETAIL_MISSING_MODULE, buffer_bytes(&ruling->missing_module));
    return false;
}

/* Many problems that have a checker give no expected output. */
static bool try_expected(const struct juror *checker, struct grading *grading, size_t test,
                         struct findings *findings)
{
    struct question question = {.test = test, .output = grading->problem->tests[test].output};
    bool is_blank = !source_trimmed(question.output).size;
    if (is_blank && test > 0)
        return true;
    question.max_timeout_s = is_blank ? NO_OUTPUT_TIMEOUT_S : 0;
    SCOPED(ruling_free) struct ruling ruling = {0};
    if (!juror_ask(checker, grading, question, &ruling))
        return false;
    if (is_blank && !ruling.missing_module.size)
        return true;
    if (ruling.kind == RULING_FAILED)
        return record_broken(grading, test, &ruling, "is broken: it fails on the expected output of");
    if (ruling.kind == RULING_POINTS)
        return record_broken(grading, test, &ruling, "gives points, which are not supported, for");
    findings->rejects_expected |= ruling.kind == RULING_REJECTED;
    return true;
}

static bool stop_at_first_wait(void *has_waited, struct mayfly_conversation *interactor)
{
    struct mayfly_bytes output;
    enum mayfly_turn turn;
    while ((turn = mayfly_conversation_hear(interactor, true, &output)) == MAYFLY_TURN_SPOKE)
        continue;
    *(bool *)has_waited = turn == MAYFLY_TURN_WAITS;
    return false;
}

static bool try_opening(const struct juror *interactor, struct grading *grading, size_t test)
{
    bool has_waited = false;
    struct question question = {.test = test, .converse = stop_at_first_wait, .context = &has_waited};
    SCOPED(ruling_free) struct ruling ruling = {0};
    return juror_ask(interactor, grading, question, &ruling) &&
           (has_waited || ruling.kind == RULING_ACCEPTED ||
            record_broken(grading, test, &ruling, "is broken: it ends before the solution can answer in"));
}

static bool say_nothing(void *context, struct mayfly_conversation *interactor)
{
    (void)context, (void)interactor;
    return true;
}

static bool count_free_tests(const struct jury *jury, struct grading *grading, struct findings *findings)
{
    bool interacts = jury->interactor.source, timed_out = false;
    for (size_t test = 0; test < grading->problem->test_count && !timed_out; test++) {
        struct question question = {test, bytes_of_string(""), interacts ? say_nothing : NULL, NULL,
                                    NO_OUTPUT_TIMEOUT_S};
        SCOPED(ruling_free) struct ruling ruling = {0};
        if (!(interacts ? jury_interact : jury_check)(jury, grading, question, &ruling))
            return false;
        findings->tests_free += ruling.kind == RULING_ACCEPTED;
        timed_out = ruling.timed_out;
    }
    return true;
}

static bool try_all(const struct jury *jury, struct grading *grading, struct findings *findings)
{
    const struct juror *checker = &jury->checker, *interactor = &jury->interactor;
    if (checker->source && !checker->compiled) {
        bool works = try_function(checker, grading, findings);
        if (!works || !interactor->source)
            return works;
        findings->tests_free = 0;
    }
    for (size_t test = 0; test < grading->problem->test_count; test++) {
        if ((checker->compiled && !try_expected(checker, grading, test, findings)) ||
            (interactor->source && !try_opening(interactor, grading, test)))
            return false;
    }
    return count_free_tests(jury, grading, findings);
}

/* The seed is the same whichever sample comes first, so that the order of the rows changes no verdict. */
static bool try_patiently(const struct jury *jury, struct grading *grading, struct findings *findings)
{
    for (unsigned attempt = 1;; attempt++) {
        struct grading trial = *grading;
        trial.limits.seed = grading->options->limits.seed;
        *findings = (struct findings){.key = findings->key};
        bool works = try_all(jury, &trial, findings);
        if (trial.outcome.verdict != VERDICT_GRADER_ERROR || !jury->interactor.source ||
            attempt == GUEST_ATTEMPTS) {
            grading->outcome = trial.outcome;
            return works;
        }
        outcome_free(&trial.outcome);
        guest_wait_to_retry(attempt);
    }
}

static bool find(const struct jury *jury, struct grading *grading, struct findings *findings)
{
    struct findings *place = &kept[findings->key % FINDINGS_KEPT];
    pthread_mutex_lock(&lock);
    bool is_known = place->key == findings->key;
    *findings = is_known ? *place : *findings;
    pthread_mutex_unlock(&lock);
    if (is_known || !try_patiently(jury, grading, findings))
        return is_known;
    pthread_mutex_lock(&lock);
    *place = *findings;
    pthread_mutex_unlock(&lock);
    return true;
}

bool jury_try(const struct jury *jury, struct grading *grading)
{
    struct problem *problem = grading->problem;
    if (!jury->checker.source && !jury->interactor.source) {
        for (size_t i = 0; problem->kind == PROBLEM_STDIN && i < problem->test_count; i++)
            grading->outcome.tests_free += source_trimmed(problem->tests[i].output).size == 0;
        return true;
    }
    pthread_mutex_lock(&problem->lock);
    problem->tests_hash = problem->tests_hash ?: hash_tests(problem);
    struct findings findings = {
        .key = mix_juror(mix_juror(problem->tests_hash, &jury->checker), &jury->interactor)};
    bool works = find(jury, grading, &findings);
    pthread_mutex_unlock(&problem->lock);
    grading->outcome.tests_free = works ? findings.tests_free : 0;
    if (works && findings.rejects_expected)
        outcome_warn(&grading->outcome, "the checker rejects the expected output of some tests");
    return works;
}
