/* Does what falls due without a request: timeouts, idle pauses, expiry, and the server's shutdown. */
#include "common/report.h"
#include "service/runtime/settings.h"
#include "service/sandboxes/call.h"
#include "service/sandboxes/quota.h"
#include "service/sandboxes/store.h"

#include <event2/event.h>
#include <signal.h>

enum {
    KILL_WAIT_S = 10,   /* for the guest to report the end of a command that was killed */
    RETRY_S = 30,       /* after a pause has failed */
    SHUTDOWN_LANES = 8, /* saves at once */
};

static double idle_at_s(const struct sandbox *sandbox)
{
    bool may_idle = settings.idle_pause_s && !sandbox->temporary && TAILQ_EMPTY(&sandbox->calls);
    return may_idle ? sandbox->last_used_s + settings.idle_pause_s : INFINITY;
}

double sandbox_expiry_s(const struct sandbox *sandbox)
{
    return (sandbox->lost_s > sandbox->saved_s ? sandbox->lost_s : sandbox->saved_s) + sandbox->retention_s;
}

/* When a running sandbox is next paused or killed, or a paused one deleted. */
static double due_at_s(const struct sandbox *sandbox)
{
    if (sandbox->state == SANDBOX_RUNNING) {
        double pause_s = fmin(idle_at_s(sandbox), sandbox->auto_pause ? sandbox->end_s : INFINITY);
        if (pause_s < sandbox->retry_s)
            pause_s = sandbox->retry_s;
        return fmin(pause_s, sandbox->auto_pause ? INFINITY : sandbox->end_s);
    }
    if (sandbox->state != SANDBOX_PAUSED || sandbox->is_snapshot || sandbox->damage)
        return INFINITY;
    /* A sandbox that was lost may have had its timeout lengthened after its record was written. */
    bool times_out = sandbox->pause_reason == PAUSE_IDLE && !sandbox->auto_pause && !sandbox->rolled_back;
    return fmin(sandbox->retention_s ? sandbox_expiry_s(sandbox) : INFINITY,
                times_out ? sandbox->end_s : INFINITY);
}

static void kill_overdue_commands(struct sandbox *sandbox, double now_s)
{
    for (struct command *command = TAILQ_FIRST(&sandbox->commands), *next; command; command = next) {
        next = TAILQ_NEXT(command, link);
        if (!command->kill_at_s || command->kill_at_s > now_s)
            continue;
        if (command->timed_out) {
            calls_give_up_on(sandbox, command->process);
            continue;
        }
        command->kill_at_s = now_s + KILL_WAIT_S;
        command->timed_out = true;
        mayfly_vm_signal(sandbox->vm, command->process, SIGKILL, true);
        calls_flush(sandbox);
    }
}

static void do_what_is_due(struct sandbox *sandbox)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    double now_s = clock_epoch_s();
    kill_overdue_commands(locked, now_s);
    if (due_at_s(sandbox) > now_s)
        return;
    bool timed_out = sandbox->end_s <= now_s;
    struct mayfly_error error;
    if (sandbox->state == SANDBOX_PAUSED || (timed_out && !sandbox->auto_pause)) {
        sandbox_kill_locked(sandbox);
    } else if (!quota_check(sandbox, sandbox->refused_bytes, &error) || /* before it is written once more */
               !sandbox_pause_locked(sandbox, timed_out ? PAUSE_ASKED : PAUSE_IDLE, &error)) {
        report("cannot pause sandbox %s%s: %s", sandbox->id, sandbox->lost ? "" : ", which goes on running",
               error.message);
        sandbox->retry_s = clock_epoch_s() + RETRY_S;
    }
}

static void attend(void *argument)
{
    struct sandbox *sandbox = argument;
    do_what_is_due(sandbox);
    sandbox_drop(&sandbox);
}

static void on_timer(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct sandbox *sandbox = argument;
    if (fiber_start(attend, sandbox))
        sandbox_hold(sandbox);
    else
        fiber_set_timer(sandbox->timer, 1);
}

void sandbox_schedule(struct sandbox *sandbox)
{
    double next_s = sandbox->lost ? 0 : due_at_s(sandbox);
    struct command *command;
    TAILQ_FOREACH (command, &sandbox->commands, link)
        if (command->kill_at_s)
            next_s = fmin(next_s, command->kill_at_s);

    if (!sandbox->timer)
        sandbox->timer = allocated(evtimer_new(fiber_loop(), on_timer, sandbox));
    if (next_s == INFINITY)
        event_del(sandbox->timer);
    else
        fiber_set_timer(sandbox->timer, next_s - clock_epoch_s());
}

struct shutdown {
    unsigned lanes;
    bool all_saved;
    struct fiber_condition lane_ended;
};

static struct sandbox *next_to_shut_down(void)
{
    struct sandbox *sandbox;
    TAILQ_FOREACH (sandbox, &sandboxes, link)
        if (sandbox->state == SANDBOX_RUNNING && !sandbox->locked)
            return sandbox_hold(sandbox);
    return NULL;
}

static bool shut_down(struct sandbox *sandbox)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    struct mayfly_error error;
    if (locked->state != SANDBOX_RUNNING)
        return true;
    if (sandbox->temporary || !store_is_open()) {
        sandbox_kill_locked(sandbox);
        return true;
    }
    if (sandbox_pause_locked(sandbox, PAUSE_SHUTDOWN, &error))
        return true;
    report("cannot save sandbox %s: %s", sandbox->id, error.message);
    sandbox->lost = true; /* the next lock falls back to an earlier save, if there is one */
    return false;
}

static void run_lane(void *argument)
{
    struct shutdown *shutdown = argument;
    for (struct sandbox *sandbox; (sandbox = next_to_shut_down()); sandbox_drop(&sandbox))
        if (!shut_down(sandbox))
            shutdown->all_saved = false;
    shutdown->lanes--;
    fiber_broadcast(&shutdown->lane_ended);
}

static bool any_unsettled(void)
{
    struct sandbox *sandbox;
    TAILQ_FOREACH (sandbox, &sandboxes, link)
        if (sandbox->state == SANDBOX_RUNNING || sandbox->locked)
            return true;
    return false;
}

bool sandboxes_shut_down(void)
{
    struct shutdown shutdown = {.all_saved = true};
    for (; any_unsettled(); fiber_sleep(clock_now_s() + 0.01)) {
        for (shutdown.lanes = 1; shutdown.lanes < SHUTDOWN_LANES && fiber_start(run_lane, &shutdown);)
            shutdown.lanes++;
        run_lane(&shutdown);
        while (shutdown.lanes)
            fiber_wait(&shutdown.lane_ended, FIBER_NEVER);
    }
    return shutdown.all_saved;
}
