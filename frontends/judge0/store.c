/* Each submission runs in a fiber of its own. Once finished, it is kept until its time or its room runs out.
 */
#include "frontends/judge0/store.h"

#include "frontends/judge0/judge0.h"
#include "service/accounting/admission.h"
#include "service/runtime/errors.h"
#include "service/runtime/node.h"

#include <search.h>

#define BYTES_MAX ((size_t)SUBMISSIONS_MIB_MAX << 20)

struct shelf {
    TAILQ_HEAD(, submission) list; /* oldest first */
    size_t count, bytes;
    enum owner_use use; /* what counts each owner's bytes */
};

static struct shelf unfinished = {.list = TAILQ_HEAD_INITIALIZER(unfinished.list),
                                  .use = USE_SUBMISSION_BYTES};
static struct shelf finished = {.list = TAILQ_HEAD_INITIALIZER(finished.list), .use = USE_RESULT_BYTES};
static void *by_token;
static unsigned fiber_count;
static struct fiber *sweeper;
static struct fiber_condition fiber_ended;
static bool is_closing;

static int compare_tokens(const void *first, const void *second)
{
    return strcmp(first, second);
}

static void shelve(struct shelf *shelf, struct submission *submission)
{
    TAILQ_INSERT_TAIL(&shelf->list, submission, link);
    shelf->count++;
    shelf->bytes += submission->counted_bytes = submission_size(submission);
    submission->caller.owner->uses[shelf->use] += submission->counted_bytes;
}

static void unshelve(struct shelf *shelf, struct submission *submission)
{
    TAILQ_REMOVE(&shelf->list, submission, link);
    shelf->count--;
    shelf->bytes -= submission->counted_bytes;
    submission->caller.owner->uses[shelf->use] -= submission->counted_bytes;
}

void submissions_remove(struct submission *submission)
{
    if (!submission->is_listed)
        return;
    submission->is_listed = false;
    tdelete(submission, &by_token, compare_tokens);
    unshelve(&finished, submission);
    submission_drop(submission);
}

static void end_fiber(void)
{
    fiber_count--;
    fiber_broadcast(&fiber_ended);
}

/* One key's results do not push out those of a key that has few. */
static struct submission *first_to_push_out(void)
{
    struct submission *submission;
    TAILQ_FOREACH (submission, &finished.list, link)
        if (!owner_is_within_part(submission->caller.owner, USE_RESULT_BYTES, 0, BYTES_MAX))
            return submission;
    return TAILQ_FIRST(&finished.list);
}

/* It lives for as long as any finished submission does. */
static void sweep(void *unused)
{
    (void)unused;
    for (struct submission *oldest; (oldest = TAILQ_FIRST(&finished.list));) {
        if (is_closing || clock_now_s() >= oldest->expiry_s)
            submissions_remove(oldest);
        else if (finished.bytes > BYTES_MAX)
            submissions_remove(first_to_push_out());
        else
            fiber_sleep(oldest->expiry_s);
    }
    sweeper = NULL;
    end_fiber();
}

static void finish(struct submission *submission, enum verdict verdict)
{
    submission->fiber = NULL;
    submission->finished_s = clock_epoch_s();
    submission->expiry_s = clock_now_s() + SUBMISSIONS_KEPT_S;
    submission->verdict = verdict;
    unshelve(&unfinished, submission);
    submission->caller.owner->uses[USE_SUBMISSIONS]--;
    shelve(&finished, submission);
    fiber_broadcast(&submission->finished);
    if (!sweeper)
        fiber_count += (sweeper = fiber_start(sweep, NULL)) != NULL;
    else if (finished.bytes > BYTES_MAX)
        fiber_wake(sweeper);
}

static void run(void *submission)
{
    finish(submission, submission_run(submission));
    end_fiber();
}

static void start(struct submission *submission)
{
    char id[TOKEN_SIZE];
    node_make_id(id);
    token_write_uuid(id, submission->token); /* which clients insist on */
    allocated(tsearch(submission, &by_token, compare_tokens));
    submission->is_listed = true;
    submission->references++;
    shelve(&unfinished, submission);
    submission->caller.owner->uses[USE_SUBMISSIONS]++;
    submission->fiber = fiber_start(run, submission);
    if (submission->fiber) {
        fiber_count++;
        return;
    }
    buffer_append_string(&submission->texts[TEXT_MESSAGE],
                         "the server has no memory to start the submission");
    finish(submission, VERDICT_INTERNAL_ERROR);
}

size_t submissions_capacity(void)
{
    return settings.max_running + settings.max_queue;
}

static bool has_room(const struct owner *owner, size_t calls, size_t bytes)
{
    size_t capacity = submissions_capacity();
    bool has_places = fmax(unfinished.count, admission_running() + admission_queued()) + calls <= capacity ||
                      (owner_is_within_part(owner, USE_SUBMISSIONS, calls, capacity) &&
                       owner_is_within_part(owner, USE_QUEUE, calls, capacity));
    return has_places && (!unfinished.count || unfinished.bytes + bytes <= BYTES_MAX ||
                          owner_is_within_part(owner, USE_SUBMISSION_BYTES, bytes, BYTES_MAX));
}

bool submissions_start(struct submission *const *batch, size_t count, struct mayfly_error *error)
{
    const struct owner *owner = NULL;
    size_t calls = 0, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (batch[i]) {
            owner = batch[i]->caller.owner;
            calls++;
            bytes += submission_size(batch[i]);
        }
    }
    if (owner && !admission_check_allowed(owner, error))
        return false;
    if (!has_room(owner, calls, bytes))
        return mayfly_fail(error, SERVE_ERROR_OVERLOADED, "queue is full");
    for (size_t i = 0; i < count; i++)
        if (batch[i])
            start(batch[i]);
    return true;
}

struct submission *submissions_find(const struct owner *caller, const char *token, struct mayfly_error *error)
{
    struct submission **found = tfind(token, &by_token, compare_tokens);
    if (found && owner_sees(caller, (*found)->caller.owner)) {
        (*found)->references++;
        return *found;
    }
    mayfly_fail(
        error, MAYFLY_ERROR_NOT_FOUND,
        "the submission is gone, or never was: a result is kept for %d minutes, unless %d MiB of newer "
        "ones push it out or the server restarts",
        SUBMISSIONS_KEPT_S / 60, SUBMISSIONS_MIB_MAX);
    return NULL;
}

bool submissions_await(struct submission *submission)
{
    while (submission->fiber && !fiber_cancelled())
        fiber_wait(&submission->finished, FIBER_NEVER);
    if (submission->fiber)
        fiber_cancel(submission->fiber);
    return !submission->fiber;
}

void judge0_shut_down(void)
{
    is_closing = true;
    struct submission *submission;
    TAILQ_FOREACH (submission, &unfinished.list, link)
        fiber_cancel(submission->fiber);
    if (sweeper)
        fiber_wake(sweeper);
    while (fiber_count)
        fiber_wait(&fiber_ended, FIBER_NEVER);
}
