/*
 * Joins a sandbox's VM to the event loop. It takes the VM's events, shows each to the open calls, and updates
 * the sandbox's lists of contexts and commands.
 */
#include "service/sandboxes/call.h"

#include "common/report.h"
#include "service/accounting/shares.h"
#include "service/runtime/work.h"
#include "service/sandboxes/governor.h"
#include "service/sandboxes/history.h"

#include <event2/event.h>
#include <signal.h>

static void cut_calls(struct sandbox *sandbox, int status, const char *why, const char *detail)
{
    for (struct call *call; (call = TAILQ_FIRST(&sandbox->calls));) {
        TAILQ_REMOVE(&sandbox->calls, call, link);
        call->cut = true;
        call->cut_status = status;
        mayfly_fail(&call->cut_error, SERVE_ERROR_NOT_RUNNING, "the sandbox %s%s%s", why,
                    detail[0] ? ": " : "", detail);
        fiber_wake(call->fiber);
    }
    fiber_broadcast(&sandbox->changed);
}

static void forget_processes(struct sandbox *sandbox, int status)
{
    while (!TAILQ_EMPTY(&sandbox->commands))
        command_delete(sandbox, TAILQ_FIRST(&sandbox->commands), status);
    while (!TAILQ_EMPTY(&sandbox->contexts))
        context_delete(sandbox, TAILQ_FIRST(&sandbox->contexts));
}

static void track_process(struct sandbox *sandbox, const struct mayfly_event *event)
{
    bool ended =
        event->type == MAYFLY_EVENT_EXITED || (event->type == MAYFLY_EVENT_SPAWNED && event->error_number);
    struct command *command = command_find(sandbox, event->process);
    if (command && ended)
        command_delete(sandbox, command, command_status(command, event));
    else if (command && event->type == MAYFLY_EVENT_SPAWNED)
        command->pid = event->pid;

    struct context *context;
    TAILQ_FOREACH (context, &sandbox->contexts, link) {
        if (context->process != event->process)
            continue;
        if (ended)
            context->process = 0;
        if (ended || (event->type == MAYFLY_EVENT_MESSAGE && mayfly_message_is(&event->message, "done"))) {
            context->busy = false;
            fiber_broadcast(&sandbox->changed);
        }
    }
}

static const char *cause_of_stop(const struct mayfly_event *event)
{
    return event->detail && event->detail[0] ? event->detail : mayfly_status_name(event->status);
}

static void on_stopped(struct sandbox *sandbox, const struct mayfly_event *event)
{
    int status = event->status == MAYFLY_OK ? MAYFLY_CRASHED : event->status;
    sandbox->lost = sandbox->frozen = true;
    sandbox->usage = event->usage;
    cut_calls(sandbox, status, "stopped", cause_of_stop(event));
    forget_processes(sandbox, status);
    sandbox_schedule(sandbox);
}

static void dispatch(struct sandbox *sandbox, const struct mayfly_event *event)
{
    struct call *call;
    TAILQ_FOREACH (call, &sandbox->calls, link)
        if (call->on_event)
            call->on_event(call, event);

    switch (event->type) {
    case MAYFLY_EVENT_SPAWNED:
    case MAYFLY_EVENT_EXITED:
    case MAYFLY_EVENT_MESSAGE:
        track_process(sandbox, event);
        break;
    case MAYFLY_EVENT_USAGE:
        sandbox->usage = event->usage;
        sandbox->usage_answered++;
        fiber_broadcast(&sandbox->changed);
        break;
    case MAYFLY_EVENT_STOPPED:
        on_stopped(sandbox, event);
        break;
    default:
        break;
    }
}

void calls_give_up_on(struct sandbox *sandbox, uint32_t process)
{
    dispatch(sandbox,
             &(struct mayfly_event){.type = MAYFLY_EVENT_EXITED, .process = process, .signal = SIGKILL});
}

static bool is_large(const struct mayfly_event *event)
{
    size_t size = 0;
    if (event->type == MAYFLY_EVENT_FILE)
        size = event->bytes.size + event->entry_count * sizeof *event->entries;
    for (size_t i = 0; event->type == MAYFLY_EVENT_MESSAGE && i < event->message.count; i++)
        size += event->message.fields[i].size;
    return size > WORK_SMALL_BYTES;
}

static bool takes_events(const struct sandbox *sandbox)
{
    return !sandbox->frozen && !sandbox->lent;
}

static void resume_pumping(struct sandbox *sandbox)
{
    fiber_broadcast(&sandbox->changed);
    event_add(sandbox->readable, NULL);
    calls_flush(sandbox);
}

static void give_back(struct sandbox *sandbox)
{
    sandbox->lent = false;
    resume_pumping(sandbox);
}

void calls_await_return(struct sandbox *sandbox)
{
    while (sandbox->lent)
        fiber_wait(&sandbox->changed, FIBER_NEVER);
}

/* The event's memory is the VM's, and lasts only until the next event is taken. */
static void dispatch_large(void *argument)
{
    struct sandbox *sandbox = argument;
    dispatch(sandbox, &sandbox->large_event);
    give_back(sandbox);
}

static void deliver(struct sandbox *sandbox, const struct mayfly_event *event)
{
    if (!is_large(event)) {
        dispatch(sandbox, event);
        return;
    }
    sandbox->lent = true;
    sandbox->large_event = *event;
    if (fiber_self() || !fiber_start(dispatch_large, sandbox))
        dispatch_large(sandbox);
}

static void pump(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct sandbox *sandbox = argument;
    struct mayfly_event event;
    bool in_time = true; /* one noisy guest may not hold the loop */
    double end_s = clock_now_s() + FIBER_TURN_S;
    while (in_time && takes_events(sandbox) && mayfly_vm_next_event(sandbox->vm, &event, 0)) {
        deliver(sandbox, &event);
        in_time = clock_now_s() < end_s;
    }

    if (!takes_events(sandbox)) {
        event_del(sandbox->readable);
        event_del(sandbox->writable);
        return;
    }
    if (!in_time)
        fiber_set_timer(sandbox->writable, 0);
    else if (mayfly_vm_wants_write(sandbox->vm))
        event_add(sandbox->writable, NULL);

    /* libmayfly notices a hung VM process only when it is called. An idle sandbox costs nothing. */
    if (TAILQ_EMPTY(&sandbox->calls))
        event_remove_timer(sandbox->readable);
    else
        fiber_set_timer(sandbox->readable, 1);
}

void calls_flush(struct sandbox *sandbox)
{
    governor_excuse(sandbox);
    event_active(sandbox->writable, EV_WRITE, 0);
}

static void watch_vm(struct sandbox *sandbox)
{
    int fd = mayfly_vm_fd(sandbox->vm);
    sandbox->readable = allocated(event_new(fiber_loop(), fd, EV_READ | EV_PERSIST, pump, sandbox));
    sandbox->writable = allocated(event_new(fiber_loop(), fd, EV_WRITE, pump, sandbox));
}

void calls_follow_descriptor(struct sandbox *sandbox)
{
    if (event_get_fd(sandbox->readable) == mayfly_vm_fd(sandbox->vm))
        return;
    event_free(sandbox->readable);
    event_free(sandbox->writable);
    watch_vm(sandbox);
    resume_pumping(sandbox);
}

void calls_attach(struct sandbox *sandbox)
{
    watch_vm(sandbox);
    sandbox->usage = (struct mayfly_usage){0};
    sandbox->usage_asked = sandbox->usage_answered = 0;
    sandbox->lost = false;
    history_start(sandbox);
    calls_thaw(sandbox);
}

void calls_detach(struct sandbox *sandbox, const char *why)
{
    calls_await_return(sandbox);
    cut_calls(sandbox, EXECUTION_CANCELLED, why, "");
    forget_processes(sandbox, EXECUTION_CANCELLED);
    history_stop(sandbox);
    governor_excuse(sandbox);
    event_free(sandbox->readable);
    event_free(sandbox->writable);
    mayfly_vm_release(sandbox->vm);
    sandbox->vm = NULL;
    sandbox->frozen = sandbox->lost = false;
}

struct saving {
    struct mayfly_vm *vm;
    struct mayfly_event event;
};

static void await_event_on_thread(void *argument)
{
    struct saving *saving = argument;
    while (!mayfly_vm_next_event(saving->vm, &saving->event, 1000))
        continue;
}

bool calls_freeze_and_save(struct sandbox *sandbox, const char *path, struct mayfly_error *error)
{
    /* During a save mayfly_vm_next_event waits for the disk, so a thread calls it in place of the loop. */
    double began_s = clock_now_s();
    struct saving saving = {.vm = sandbox->vm};
    sandbox->frozen = true;
    calls_await_return(sandbox);
    governor_excuse(sandbox);
    mayfly_vm_save(sandbox->vm, path);
    while (!sandbox->lost && saving.event.type != MAYFLY_EVENT_SAVED) {
        work_run(await_event_on_thread, &saving);
        deliver(sandbox, &saving.event);
    }
    histogram_add(&metrics.sandbox_steps[SANDBOX_STEP_SAVE], clock_now_s() - began_s);
    if (sandbox->lost)
        return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING, "the sandbox stopped while it was being saved: %s",
                           cause_of_stop(&saving.event));
    if (saving.event.error)
        *error = *saving.event.error;
    return !saving.event.error;
}

void calls_thaw(struct sandbox *sandbox)
{
    if (sandbox->lost)
        return;
    sandbox->frozen = false;
    resume_pumping(sandbox);
}

bool call_begin(struct call *call, struct sandbox *sandbox, struct mayfly_error *error)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    return call_begin_locked(call, locked, error);
}

bool call_begin_locked(struct call *call, struct sandbox *sandbox, struct mayfly_error *error)
{
    if (call->is_passive && sandbox->state != SANDBOX_RUNNING)
        return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING, "the sandbox is not running");
    if (!sandbox_wake(sandbox, error))
        return false;
    if (!call->is_passive)
        shares_note_call(sandbox->owner);
    call->sandbox = sandbox;
    call->fiber = fiber_self();
    TAILQ_INSERT_TAIL(&sandbox->calls, call, link);
    return true;
}

void call_end(struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    if (sandbox)
        calls_await_return(sandbox); /* the thread may be working for this call */
    call->sandbox = NULL;
    if (!sandbox || call->cut)
        return;
    TAILQ_REMOVE(&sandbox->calls, call, link);
    if (TAILQ_EMPTY(&sandbox->calls))
        event_remove_timer(sandbox->readable);
    if (!call->is_passive)
        sandbox->last_used_s = clock_epoch_s();
    sandbox_schedule(sandbox);
    fiber_broadcast(&sandbox->changed);
}

static bool still_open(const struct call *call, struct mayfly_error *error)
{
    if (call->cut)
        *error = call->cut_error;
    return !call->cut;
}

struct mayfly_vm *call_vm(struct call *call, struct mayfly_error *error)
{
    while (!call->cut && !takes_events(call->sandbox))
        fiber_wait(&call->sandbox->changed, FIBER_NEVER);
    if (!still_open(call, error))
        return NULL;
    (call->is_passive ? governor_release : governor_excuse)(call->sandbox);
    event_active(call->sandbox->writable, EV_WRITE, 0);
    return call->sandbox->vm;
}

void call_submit(struct call *call, size_t size, void (*submit)(void *), void *argument)
{
    if (size <= WORK_SMALL_BYTES) {
        submit(argument);
        return;
    }
    call->sandbox->lent = true;
    work_run(submit, argument);
    give_back(call->sandbox);
}

bool call_sleep(struct call *call, double deadline_s, struct mayfly_error *error)
{
    if (fiber_cancelled() && !call->cut)
        return error_cancelled(error);
    if (!call->cut)
        fiber_wait(&call->sandbox->changed, deadline_s);
    return still_open(call, error);
}

uint64_t call_ask_usage(struct call *call)
{
    mayfly_vm_set_alarm(call->sandbox->vm, 0, 0);
    return ++call->sandbox->usage_asked;
}

bool call_measure(struct call *call, struct mayfly_error *error)
{
    struct sandbox *sandbox = call->sandbox;
    if (!call_vm(call, error))
        return false;
    uint64_t ticket = call_ask_usage(call);
    while (!call->cut && sandbox->usage_answered < ticket)
        fiber_wait(&sandbox->changed, FIBER_NEVER);
    return still_open(call, error);
}
