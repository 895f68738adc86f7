/*
 * With --strict, the solution runs in one VM and its tests in another, and the host carries calls between
 * them. It passes on only "call" messages from the tests and one "answer" to each, so a solution can do
 * nothing but answer. Whichever VM ends first sets the verdict, and only the tests' VM can make it a pass.
 */
#include "common/clock.h"
#include "grader/judges/judge.h"

#include <string.h>

#define FIELDS_MAX 9
#define EXTENSIONS_MAX 3
#define EXTENSION_FACTOR 4

struct side {
    struct mayfly_vm *vm;
    struct mayfly_result end; /* complete once the VM has stopped */
    bool stopped;
    struct mayfly_message last; /* a copy of the message that ended its job */
    struct mayfly_bytes fields[FIELDS_MAX];
    struct buffer storage[FIELDS_MAX];
};

static void keep_last(struct side *side, const struct mayfly_message *message)
{
    if (side->end.message_count)
        return;
    size_t count = message->count < FIELDS_MAX ? message->count : FIELDS_MAX;
    for (size_t i = 0; i < count; i++) {
        buffer_append(&side->storage[i], message->fields[i].data, message->fields[i].size);
        side->fields[i] = buffer_bytes(&side->storage[i]);
    }
    side->last = (struct mayfly_message){side->fields, count};
    side->end.messages = &side->last;
    side->end.message_count = 1;
}

/*
 * Gives the next message called `name`, which lasts until the next wait. Returns false if the VM stops first.
 */
static bool wait_for(struct side *side, const char *name, struct mayfly_message *message)
{
    struct mayfly_event event;
    while (!side->stopped) {
        if (!mayfly_vm_next_event(side->vm, &event, -1))
            continue;
        if (event.type == MAYFLY_EVENT_MESSAGE && event.process == MAYFLY_MAIN) {
            *message = event.message;
            if (name && message->count >= 2 && message->count <= FIELDS_MAX &&
                mayfly_message_is(message, name))
                return true;
            if (mayfly_message_is(message, "failed") || mayfly_message_is(message, "passed"))
                keep_last(side, message);
        } else if (event.type == MAYFLY_EVENT_EXITED || event.type == MAYFLY_EVENT_STOPPED) {
            mayfly_result_take_end(&side->end, &event);
            side->stopped = event.type == MAYFLY_EVENT_STOPPED;
        }
    }
    return false;
}

static bool start(struct side *side, struct grading *grading, const struct mayfly_limits *limits,
                  struct mayfly_message request, struct mayfly_error *error)
{
    side->vm = mayfly_vm_acquire(grading->pool, limits, MAYFLY_UNTIL_EXIT, error);
    if (!side->vm)
        return false;
    mayfly_vm_send(side->vm, MAYFLY_MAIN, request);
    mayfly_vm_close_input(side->vm, MAYFLY_MAIN);
    return true;
}

static void release(struct side *side)
{
    if (side->vm)
        mayfly_vm_release(side->vm);
    for (size_t i = 0; i < FIELDS_MAX; i++)
        buffer_free(&side->storage[i]);
}

/* Returns the side that ended. */
static struct side *relay(struct side *solution, struct side *tests)
{
    for (;;) {
        struct mayfly_message message;
        if (!wait_for(tests, "call", &message))
            return tests;
        mayfly_vm_send(solution->vm, MAYFLY_MAIN, message);
        if (!wait_for(solution, "answer", &message))
            return solution;
        mayfly_vm_send(tests->vm, MAYFLY_MAIN, message);
    }
}

static void stop(struct side *side)
{
    struct mayfly_message ignored;
    if (side->vm && !side->stopped) {
        mayfly_vm_stop(side->vm);
        wait_for(side, NULL, &ignored);
    }
}

/*
 * While one VM waits for a core the other is idle, and the idle one's wall limit counts that as sleep. Each
 * VM's wall time leaves out its own waiting for a core. So the sum of the two, less the time that passed, is
 * the time in which neither was waiting. If that is small, the timeout was the busy host's doing.
 */
static bool was_starved(const struct side *ended, const struct side *other,
                        const struct mayfly_limits *limits, double elapsed_s)
{
    if (ended->end.status != MAYFLY_TIMEOUT || ended->end.usage.cpu_ms >= 1000 * limits->timeout_s ||
        !other->vm)
        return false;
    double used_s = (ended->end.usage.wall_ms + other->end.usage.wall_ms) / 1000 - elapsed_s;
    return used_s < limits->wall_timeout_s / 2;
}

struct attempt {
    struct mayfly_bytes token, whole_entry;
    struct mayfly_limits limits;
    struct side solution, tests;
    double elapsed_s; /* since the tests began */
};

/* Returns the side that ended first, with both stopped, or NULL after a fault of Mayfly's. */
static struct side *run(struct grading *grading, struct attempt *attempt, struct mayfly_error *error)
{
    const struct problem *problem = grading->problem;
    struct mayfly_bytes style = judge_test_style(problem);
    struct side *solution = &attempt->solution, *tests = &attempt->tests, *ended = solution;

    /* The solution's VM gets the helpers as source, because their compiled form includes the tests. */
    struct mayfly_bytes helpers = attempt->whole_entry.size ? problem->helpers : bytes_of_string("");
    struct mayfly_message names,
        serve = GUEST_MESSAGE("grade.serve", style, helpers, grading->source, attempt->whole_entry);
    if (!start(solution, grading, &attempt->limits, serve, error))
        return NULL;
    if (wait_for(solution, "answer", &names)) {
        struct mayfly_limits limits = attempt->limits;
        limits.seed = guest_mix_seed(limits.seed, 1);
        struct mayfly_message request =
            GUEST_MESSAGE("grade.judge", attempt->token, style, problem->test,
                          buffer_bytes(&problem->prepared), problem->entry_point, names.fields[1]);
        double started_s = clock_now_s();
        if (!start(tests, grading, &limits, request, error))
            return NULL;
        ended = relay(solution, tests);
        attempt->elapsed_s = clock_now_s() - started_s;
    }
    stop(solution);
    stop(tests);
    if (ended->end.status != MAYFLY_INTERNAL_ERROR)
        return ended;
    mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "%s", ended->end.detail);
    return NULL;
}

static void record(struct grading *grading, const struct attempt *attempt, const struct side *ended)
{
    if (ended == &attempt->tests)
        judge_record_asserts(grading, &ended->end, attempt->token);
    else
        guest_record_failure(&grading->outcome, &ended->end, 0);
    guest_charge(grading, &attempt->limits, &attempt->solution.end);
    guest_charge(grading, &attempt->limits, &attempt->tests.end);
}

void judge_strictly(struct grading *grading, struct mayfly_bytes token, struct mayfly_bytes whole_entry)
{
    struct mayfly_limits limits = guest_test_limits(grading, 0);
    if (limits.wall_timeout_s <= 0) /* twice the usual, since it has to cover both VMs */
        limits.wall_timeout_s = 2 * mayfly_limits_complete(limits).wall_timeout_s;
    struct mayfly_error error;
    for (unsigned faults = 0, extensions = 0; faults < GUEST_ATTEMPTS;) {
        guest_wait_to_retry(faults);
        struct attempt attempt = {.token = token, .whole_entry = whole_entry, .limits = limits};
        struct side *ended = run(grading, &attempt, &error);
        struct side *other = ended == &attempt.tests ? &attempt.solution : &attempt.tests;
        bool starved =
            ended && extensions < EXTENSIONS_MAX && was_starved(ended, other, &limits, attempt.elapsed_s);
        if (ended && !starved)
            record(grading, &attempt, ended);
        release(&attempt.solution);
        release(&attempt.tests);
        if (!ended) {
            faults++;
        } else if (starved) {
            extensions++;
            limits.wall_timeout_s *= EXTENSION_FACTOR;
        } else {
            return;
        }
    }
    outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "%s", error.message);
}
