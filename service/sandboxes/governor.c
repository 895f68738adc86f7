/* A fiber looks at the sandboxes' monitors at each tick, but not while only one key is using the server. */
#include "service/sandboxes/governor.h"

#include "service/accounting/shares.h"

#include <event2/event.h>

#define TICK_S 0.1

enum {
    FREE_TICKS = 3, /* for which a sandbox may be busy before it takes turns */
    IDLE_TICKS = 5, /* between two looks at one that was idle */
};

static struct fiber *volatile governor; /* is still asleep at exit, which is no leak */

void governor_release(struct sandbox *sandbox)
{
    if (!sandbox->turn.held || sandbox->lent)
        return;
    turn_release(&sandbox->turn, sandbox->vm);
    event_active(sandbox->writable, EV_WRITE, 0);
}

void governor_excuse(struct sandbox *sandbox)
{
    if (!sandbox->busy_ticks || sandbox->lent)
        return;
    governor_release(sandbox);
    turn_leave(&sandbox->turn);
    sandbox->busy_ticks = 1; /* so that it is looked at again at the next tick */
}

static void forget(struct sandbox *sandbox)
{
    governor_excuse(sandbox);
    sandbox->busy_ticks = 0;
}

static void look_at(struct sandbox *sandbox)
{
    struct turn *turn = &sandbox->turn;
    bool was_held = turn->held, is_busy = was_held || mayfly_vm_is_busy(sandbox->vm);
    if (is_busy)
        shares_note_call(sandbox->owner);
    if (!is_busy || !shares_are_contested(sandbox->owner)) {
        forget(sandbox);
        return;
    }
    sandbox->busy_ticks += !was_held;
    if (sandbox->busy_ticks <= FREE_TICKS)
        return;
    turn->owner = sandbox->owner;
    turn_update(turn, sandbox->vm, sandbox->busy_ticks * TICK_S * 1000);
    if (turn->held != was_held)
        event_active(sandbox->writable, EV_WRITE, 0);
}

/* One whose turn it was not may have been let go before another, with a better right, was looked at. */
static void hold_overtaken(void)
{
    struct sandbox *sandbox;
    TAILQ_FOREACH (sandbox, &sandboxes, link) {
        if (sandbox->turn.is_listed && !sandbox->turn.held && !sandbox->frozen && !sandbox->lent) {
            turn_yield(&sandbox->turn, sandbox->vm);
            event_active(sandbox->writable, EV_WRITE, 0);
        }
    }
}

static bool has_rivals(void)
{
    unsigned count = 0;
    for (const struct owner *owner = &owner_default; owner; owner = owner->next) {
        if (owner->uses[USE_SANDBOXES] && (count++ || shares_are_contested(owner)))
            return true;
    }
    return false;
}

static void govern(void *unused)
{
    (void)unused;
    for (unsigned tick = 0, had_rivals = false;; tick++) {
        for (double next_s = clock_now_s() + TICK_S; fiber_sleep(next_s);)
            continue;
        bool rivals = has_rivals();
        unsigned place = tick;
        for (struct sandbox *sandbox = rivals || had_rivals ? TAILQ_FIRST(&sandboxes) : NULL; sandbox;
             sandbox = TAILQ_NEXT(sandbox, link), place++) {
            if (!sandbox->vm || sandbox->frozen || sandbox->lent)
                continue;
            if (!rivals)
                forget(sandbox);
            else if (sandbox->busy_ticks || place % IDLE_TICKS == 0)
                look_at(sandbox);
        }
        if (rivals)
            hold_overtaken();
        had_rivals = rivals;
    }
}

void governor_start(void)
{
    governor = allocated(fiber_start(govern, NULL));
}
