/*
 * The two VMs take turns: the host passes on one "answer" from the solution, then one "call" from the tests,
 * and so on, so a solution can do nothing but answer. Each answer also carries what the solution has printed
 * since the last. The guest's package grade/strict says what the messages hold.
 *
 * One "call" may hold several calls, and then every answer but the last is named "early". The host passes on
 * together all those that have arrived, and the tests ask for the rest with an empty "call".
 *
 * Only the VM whose turn it is has its events read. The other is thus waiting for the host, which is not
 * charged, so each VM's limits count only what that VM does.
 */
#include "grader/judges/strict.h"

#include "common/report.h"

#include <stdlib.h>
#include <string.h>

#define GATHERED_BYTES_MAX 65536

struct strict_side {
    struct mayfly_vm *vm;
    struct mayfly_result end; /* its status is complete once the VM has stopped */
    bool stopped, is_solution;
    struct buffer output, error_output;
    struct buffer messages; /* an array of copies, of those that were not for the other side */
};

/* The copy is one allocation, which starts with its fields. */
static void keep_message(struct strict_side *side, struct mayfly_message message)
{
    if (side->is_solution && (side->messages.size || !mayfly_message_is(&message, "failed")))
        return;
    size_t size = 1 + message.count * sizeof *message.fields;
    for (size_t i = 0; i < message.count; i++)
        size += message.fields[i].size + 1;
    struct mayfly_bytes *fields = allocated(calloc(1, size));
    char *room = (char *)(fields + message.count);
    for (size_t i = 0; i < message.count; room += fields[i++].size + 1) {
        memcpy(room, message.fields[i].data, message.fields[i].size);
        fields[i] = (struct mayfly_bytes){room, message.fields[i].size};
    }
    buffer_append(&side->messages, &(struct mayfly_message){fields, message.count}, sizeof message);
    side->end.messages = (struct mayfly_message *)side->messages.data;
    side->end.message_count++;
}

static bool is_for_other_side(const struct strict_side *side, const struct mayfly_message *message)
{
    return message->count == 2 &&
           (side->is_solution ? mayfly_message_is(message, "answer") || mayfly_message_is(message, "early")
                              : mayfly_message_is(message, "call"));
}

/*
 * Gives the next message for the other side, which lasts until the next wait. Returns false if the VM stops
 * first, or if none has come and `waits` is false.
 */
static bool next_message(struct strict_side *side, bool waits, struct mayfly_message *message)
{
    struct mayfly_event event;
    while (!side->stopped) {
        if (!mayfly_vm_next_event(side->vm, &event, waits ? -1 : 0)) {
            if (!waits)
                return false;
        } else if (event.type == MAYFLY_EVENT_MESSAGE && event.process == MAYFLY_MAIN) {
            if (is_for_other_side(side, &event.message)) {
                *message = event.message;
                return true;
            }
            keep_message(side, event.message);
        } else if (event.type == MAYFLY_EVENT_OUTPUT && event.stream != MAYFLY_LOG) {
            buffer_append(event.stream == MAYFLY_STDOUT ? &side->output : &side->error_output,
                          event.bytes.data, event.bytes.size);
        } else if (event.type == MAYFLY_EVENT_EXITED || event.type == MAYFLY_EVENT_STOPPED) {
            mayfly_result_take_end(&side->end, &event);
            side->stopped = event.type == MAYFLY_EVENT_STOPPED;
        }
    }
    return false;
}

static bool start(struct strict_side *side, struct mayfly_pool *pool, const struct problem *problem,
                  const struct mayfly_limits *limits, struct mayfly_error *error)
{
    side->vm = mayfly_vm_acquire(pool, limits, MAYFLY_UNTIL_EXIT, error);
    for (size_t i = 0; side->vm && i < problem->file_count; i++)
        mayfly_vm_file(side->vm, &(struct mayfly_file_request){.operation = MAYFLY_FILE_WRITE,
                                                               .file = problem->files[i],
                                                               .anywhere = true});
    return side->vm != NULL;
}

static void send_request(struct strict_side *side, struct mayfly_message request, struct mayfly_bytes input)
{
    mayfly_vm_send(side->vm, MAYFLY_MAIN, request);
    if (input.size)
        mayfly_vm_write_input(side->vm, MAYFLY_MAIN, input);
    mayfly_vm_close_input(side->vm, MAYFLY_MAIN);
}

static void free_side(struct strict_side *side)
{
    mayfly_vm_release(side->vm);
    for (size_t i = 0; i < side->end.message_count; i++)
        free((void *)side->end.messages[i].fields);
    buffer_free(&side->messages);
    buffer_free(&side->output);
    buffer_free(&side->error_output);
    free(side);
}

static void add_field(struct buffer *fields, struct buffer *contents, struct mayfly_bytes field)
{
    buffer_append(fields, &(struct mayfly_bytes){.size = field.size}, sizeof field);
    buffer_append(contents, field.data, field.size);
}

/* Sends the tests this answer and those that have come after it, each with what was printed before it. */
static void pass_answers(struct strict_side *solution, struct strict_side *tests,
                         struct mayfly_message answer)
{
    struct buffer fields = {0}, contents = {0};
    add_field(&fields, &contents, bytes_of_string("answer"));
    do {
        add_field(&fields, &contents, answer.fields[1]);
        add_field(&fields, &contents, buffer_bytes(&solution->output));
        add_field(&fields, &contents, buffer_bytes(&solution->error_output));
        buffer_truncate(&solution->output, 0);
        buffer_truncate(&solution->error_output, 0);
    } while (mayfly_message_is(&answer, "early") && fields.size + contents.size < GATHERED_BYTES_MAX &&
             next_message(solution, false, &answer));

    struct mayfly_bytes *list = (struct mayfly_bytes *)fields.data;
    size_t count = fields.size / sizeof *list;
    for (size_t i = 0, at = 0; i < count; at += list[i++].size)
        list[i].data = contents.data + at;
    mayfly_vm_send(tests->vm, MAYFLY_MAIN, (struct mayfly_message){list, count});
    buffer_free(&fields);
    buffer_free(&contents);
}

/* Starts from the solution's first answer, and returns the side that ended. */
static struct strict_side *relay(struct strict_side *solution, struct strict_side *tests,
                                 struct mayfly_message message)
{
    for (;;) {
        pass_answers(solution, tests, message);
        if (!next_message(tests, true, &message))
            return tests;
        if (message.fields[1].size)
            mayfly_vm_send(solution->vm, MAYFLY_MAIN, message);
        if (!next_message(solution, true, &message))
            return solution;
    }
}

static void stop(struct strict_side *side)
{
    if (side->vm && !side->stopped) {
        mayfly_vm_stop(side->vm);
        for (struct mayfly_message late; next_message(side, true, &late);)
            continue;
    }
}

struct attempt {
    struct mayfly_limits limits;
    struct strict_side *solution, *tests;
};

/* Returns the side that ended first, with both stopped, or NULL after a fault of Mayfly's. */
static struct strict_side *run(const struct grading *grading, const struct strict_job *job,
                               struct attempt *attempt, struct mayfly_error *error)
{
    struct strict_side *solution = attempt->solution, *tests = attempt->tests, *ended = solution;
    if (!start(solution, grading->pool, grading->problem, &attempt->limits, error))
        return NULL;
    send_request(solution, job->solution, job->input);
    struct mayfly_message first_answer;
    if (next_message(solution, true, &first_answer)) {
        struct mayfly_limits limits = attempt->limits;
        limits.seed = guest_mix_seed(limits.seed, 1);
        if (!start(tests, job->tests_pool ?: grading->pool, grading->problem, &limits, error))
            return NULL;
        send_request(tests, job->tests, job->input);
        ended = relay(solution, tests, first_answer);
    }
    stop(solution);
    stop(tests);
    if (ended->end.status != MAYFLY_INTERNAL_ERROR)
        return ended;
    mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "%s", ended->end.detail);
    return NULL;
}

static void hand_over(struct grading *grading, const struct attempt *attempt, struct strict_side *ended,
                      struct strict_end *end)
{
    guest_charge(grading, &attempt->limits, &attempt->solution->end);
    guest_charge(grading, &attempt->limits, &attempt->tests->end);
    *end = (struct strict_end){.result = ended->end, .by_tests = ended == attempt->tests, .side = ended};
    end->result.output = buffer_bytes(&ended->output);
    end->result.error_output = buffer_bytes(&ended->error_output);

    /* The pool is a stack. In this order each VM keeps its part, and with it the pages that it has ready. */
    mayfly_vm_release(attempt->tests->vm);
    mayfly_vm_release(attempt->solution->vm);
    attempt->tests->vm = attempt->solution->vm = NULL;
    free_side(end->by_tests ? attempt->solution : attempt->tests);
}

bool strict_run(struct grading *grading, const struct strict_job *job, struct strict_end *end)
{
    struct mayfly_error error;
    for (unsigned faults = 0; faults < GUEST_ATTEMPTS; faults++) {
        guest_wait_to_retry(faults);
        struct attempt attempt = {.limits = job->limits,
                                  .solution = allocated(calloc(1, sizeof *attempt.solution)),
                                  .tests = allocated(calloc(1, sizeof *attempt.tests))};
        attempt.solution->is_solution = true;
        struct strict_side *ended = run(grading, job, &attempt, &error);
        if (ended) {
            hand_over(grading, &attempt, ended, end);
            return true;
        }
        free_side(attempt.solution);
        free_side(attempt.tests);
    }
    outcome_fail(&grading->outcome, VERDICT_GRADER_ERROR, 0, "%s", error.message);
    return false;
}

void strict_end_free(struct strict_end *end)
{
    free_side(end->side);
}
