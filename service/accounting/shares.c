/* Nothing is stored but each owner's counts, so a share follows them from one moment to the next. */
#include "service/accounting/shares.h"

#include "common/clock.h"
#include "common/thread.h"

#include <sys/queue.h>

#define LATELY_S 2
#define PATIENCE_S 0.1 /* between two looks at a share that may have grown */

enum {
    SHORT_CALLS_PER_CORE = 2, /* so that no core is idle between two */
    LANES_PER_CORE = 4,       /* while nobody else wants one. An answer that has begun cannot be held back */
};

struct waiter {
    const struct owner *owner;
    pthread_cond_t woken;
    TAILQ_ENTRY(waiter) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, waiter) waiters = TAILQ_HEAD_INITIALIZER(waiters); /* for lanes, oldest first */

static uint64_t demand_of(const struct owner *owner)
{
    return owner->uses[USE_SHORT_CALLS] + owner->uses[USE_LONG_CALLS] + owner->uses[USE_LANES] +
           owner->uses[USE_LANES_AWAITED];
}

/* The share is the lowest level at which no core is left over, if every other key gets up to that many. */
unsigned shares_cores(const struct owner *owner)
{
    unsigned cores = thread_count_cores();
    for (unsigned level = 0;;) {
        unsigned taken = level, hungry = 1;
        for (const struct owner *other = &owner_default; other; other = other->next) {
            uint64_t demand = other == owner ? 0 : demand_of(other);
            taken += demand < level ? demand : level;
            hungry += demand > level;
        }
        if (taken >= cores)
            return level;
        level += (cores - taken + hungry - 1) / hungry;
    }
}

bool shares_are_contested(const struct owner *owner)
{
    if (!owners_are_many())
        return false;
    double lately_s = clock_now_s() - LATELY_S;
    for (const struct owner *other = &owner_default; other; other = other->next)
        if (other != owner && (demand_of(other) || other->called_s > lately_s))
            return true;
    return false;
}

void shares_note_call(struct owner *owner)
{
    if (owners_are_many())
        owner->called_s = clock_now_s();
}

unsigned shares_short_calls(const struct owner *owner)
{
    return SHORT_CALLS_PER_CORE * shares_cores(owner);
}

static bool has_free_lane(const struct owner *owner)
{
    return owner->uses[USE_LANES] <
           shares_cores(owner) * (shares_are_contested(owner) ? 1UL : LANES_PER_CORE);
}

static struct waiter *first_waiter(const struct owner *owner)
{
    struct waiter *waiter = owner->uses[USE_LANES_AWAITED] ? TAILQ_FIRST(&waiters) : NULL;
    while (waiter && waiter->owner != owner)
        waiter = TAILQ_NEXT(waiter, link);
    return waiter;
}

static void wake_first(const struct owner *owner)
{
    struct waiter *first = first_waiter(owner);
    if (first)
        pthread_cond_signal(&first->woken);
}

static void await_lane(struct owner *owner, const _Atomic bool *abandoned)
{
    struct waiter self = {.owner = owner, .woken = PTHREAD_COND_INITIALIZER};
    TAILQ_INSERT_TAIL(&waiters, &self, link);
    owner->uses[USE_LANES_AWAITED]++;
    while (!*abandoned && (first_waiter(owner) != &self || !has_free_lane(owner)))
        thread_wait(&self.woken, &lock, PATIENCE_S);
    owner->uses[USE_LANES_AWAITED]--;
    TAILQ_REMOVE(&waiters, &self, link);
    pthread_cond_destroy(&self.woken);
    wake_first(owner);
}

void shares_enter_lane(struct owner *owner, const _Atomic bool *abandoned)
{
    pthread_mutex_lock(&lock);
    if (owners_sharing > 1 && (owner->uses[USE_LANES_AWAITED] || !has_free_lane(owner)))
        await_lane(owner, abandoned);
    owner->uses[USE_LANES]++;
    pthread_mutex_unlock(&lock);
}

void shares_leave_lane(struct owner *owner)
{
    pthread_mutex_lock(&lock);
    owner->uses[USE_LANES]--;
    wake_first(owner);
    pthread_mutex_unlock(&lock);
}
