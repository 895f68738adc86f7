/*
 * --strict: the solution in one VM, its tests in another, and calls carried between them. The host names
 * every message that it passes on and allows one answer to each call, so a solution can do nothing but
 * answer. Whichever VM ends first sets the verdict, and only the tests' VM can make it a pass.
 */
#include "grade/judge.h"

#include <string.h>

#define FIELDS_MAX 9

struct side {
    struct mayfly_vm *vm;
    struct mayfly_result end; /* complete once the VM has stopped */
    bool stopped;
    struct mayfly_message last; /* a copy of the message that ended its job */
    struct mayfly_bytes fields[FIELDS_MAX];
    struct text storage[FIELDS_MAX];
};

static void keep_last(struct side *side, const struct mayfly_message *message)
{
    if (side->end.message_count)
        return;
    size_t count = message->count < FIELDS_MAX ? message->count : FIELDS_MAX;
    for (size_t i = 0; i < count; i++) {
        text_append(&side->storage[i], message->fields[i].data, message->fields[i].size);
        side->fields[i] = text_bytes(&side->storage[i]);
    }
    side->last = (struct mayfly_message){side->fields, count};
    side->end.messages = &side->last;
    side->end.message_count = 1;
}

/* The next message called `name`, which lasts until the next wait. False if the VM stopped first. */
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
        } else if (event.type == MAYFLY_EVENT_EXITED && event.process == MAYFLY_MAIN) {
            side->end.exit_code = event.signal ? 128 + event.signal : event.exit_code;
            side->end.status = event.out_of_memory ? MAYFLY_MEMORY_LIMIT : MAYFLY_OK;
        } else if (event.type == MAYFLY_EVENT_STOPPED) {
            side->stopped = true;
            side->end.usage = event.usage;
            if (event.status != MAYFLY_OK)
                side->end.status = event.status;
            *stpncpy(side->end.detail, event.detail ?: "", sizeof side->end.detail - 1) = 0;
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
        text_free(&side->storage[i]);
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

static void record(struct grading *grading, const struct mayfly_limits *limits, struct side *solution,
                   struct side *tests, struct mayfly_bytes token)
{
    struct mayfly_message ignored;
    if (tests->stopped) {
        judge_record_asserts(grading, &tests->end, token);
        guest_charge(grading, limits, &tests->end);
        mayfly_vm_stop(solution->vm);
        wait_for(solution, NULL, &ignored); /* for its time */
    } else {
        guest_record_failure(&grading->outcome, &solution->end, 0);
    }
    guest_charge(grading, limits, &solution->end);
}

/* False after a fault of ours. */
static bool attempt(struct grading *grading, struct mayfly_bytes token, struct mayfly_bytes whole_entry,
                    struct mayfly_error *error)
{
    const struct problem *problem = grading->problem;
    struct mayfly_bytes style = bytes_of_string(problem->style), prepared = text_bytes(&problem->prepared);
    struct mayfly_limits limits = guest_test_limits(grading, 0);
    /* Each VM is idle, which counts as sleeping, for as long as the other runs or waits for a core. */
    limits.wall_timeout_s =
        limits.wall_timeout_s > 0 ? limits.wall_timeout_s : 2 * (2 * limits.timeout_s + 1);
    struct mayfly_limits test_limits = limits;
    test_limits.seed = guest_mix_seed(limits.seed, 1);

    /* The solution's VM gets the helpers as source: what was prepared holds the tests too. */
    struct mayfly_bytes helpers = whole_entry.size ? problem->helpers : bytes_of_string("");
    struct side solution = {0}, tests = {0}, *ended = NULL;
    struct mayfly_message names;
    if (start(&solution, grading, &limits,
              GUEST_MESSAGE("grade.serve", style, helpers, grading->source, whole_entry), error)) {
        if (!wait_for(&solution, "answer", &names))
            ended = &solution;
        else if (start(&tests, grading, &test_limits,
                       GUEST_MESSAGE("grade.judge", token, style, problem->test, prepared,
                                     problem->entry_point, names.fields[1]),
                       error))
            ended = relay(&solution, &tests);
    }
    bool judged = ended && ended->end.status != MAYFLY_INTERNAL_ERROR;
    if (judged)
        record(grading, &limits, &solution, &tests, token);
    else if (ended)
        mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "%s", ended->end.detail);
    release(&solution);
    release(&tests);
    return judged;
}

void judge_strictly(struct grading *grading, struct mayfly_bytes token, struct mayfly_bytes whole_entry)
{
    struct mayfly_error error;
    for (unsigned number = 0; number < GUEST_ATTEMPTS; number++) {
        guest_wait_to_retry(number);
        if (attempt(grading, token, whole_entry, &error))
            return;
    }
    outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "%s", error.message);
}
