/*
 * Each job decides for itself, at its own tick. It is held only while enough jobs with lower scores are
 * really running, so turns overlap a little and no core is left idle between two.
 */
#include "service/jobs/turns.h"

#include "common/clock.h"
#include "common/thread.h"
#include "service/accounting/shares.h"

#include <limits.h>
#include <math.h>

#define LONG_CPU_MS 150
#define STALE_S 0.5 /* a job that has missed its ticks for this long is waiting for its reader */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, turn) turns = TAILQ_HEAD_INITIALIZER(turns);

/* The longer a job has run, the faster its score rises, and so the smaller its share. */
static double weight(double cpu_ms)
{
    return cpu_ms < 600 ? 1 : cpu_ms < 2500 ? 3 : 9;
}

static bool competes(const struct turn *turn, double now_s)
{
    return turn->wants_core && now_s - turn->updated_s < STALE_S;
}

static bool is_rival(const struct turn *other, const struct turn *turn, double now_s)
{
    return other->owner == turn->owner && other->is_long == turn->is_long && competes(other, now_s);
}

/* The mean score of a long job's rivals, or the last such mean if it has none. */
static double mean_score(const struct turn *turn, double now_s)
{
    static double mean;
    double sum = 0;
    unsigned count = 0;
    const struct turn *other;
    TAILQ_FOREACH (other, &turns, link) {
        if (is_rival(other, turn, now_s)) {
            sum += other->score;
            count++;
        }
    }
    if (count)
        mean = sum / count;
    return mean;
}

static unsigned count_running_ahead(const struct turn *turn, double now_s)
{
    unsigned count = 0;
    const struct turn *other;
    TAILQ_FOREACH (other, &turns, link)
        count += is_rival(other, turn, now_s) && !other->held &&
                 (other->score < turn->score || (other->score == turn->score && other < turn));
    return count;
}

/* How many of its kind may run. While the cores are contested, its key's batches use up the same share. */
static unsigned count_places(const struct owner *owner, bool is_long)
{
    if (!shares_are_contested(owner))
        return is_long ? thread_count_cores() : UINT_MAX;
    return is_long ? fmax(1, shares_cores(owner) - (double)owner->uses[USE_LANES])
                   : shares_short_calls(owner);
}

static void count_want(struct turn *turn, int change)
{
    if (turn->wants_core)
        turn->owner->uses[turn->is_long ? USE_LONG_CALLS : USE_SHORT_CALLS] += change;
}

void turn_begin(struct turn *turn, struct owner *owner)
{
    *turn = (struct turn){.owner = owner, .wants_core = owners_are_many()};
    count_want(turn, 1);
}

static void update_score(struct turn *turn, double cpu_ms, double now_s)
{
    if (turn->is_long) {
        turn->score += (cpu_ms - turn->cpu_ms) * weight(cpu_ms);
    } else {
        turn->wants_core = false;
        turn->is_long = true;
        turn->score = 0;
    }
    double mean = mean_score(turn, now_s);
    if (!competes(turn, now_s)) /* it is new or has been asleep, and may not save up turns */
        turn->score = fmax(turn->score, mean);
}

void turn_update(struct turn *turn, struct mayfly_vm *vm, double cpu_ms)
{
    bool is_long = turn->is_long || cpu_ms >= LONG_CPU_MS;
    if (!is_long && !owners_are_many())
        return;
    bool wants_core = turn->held || mayfly_vm_is_busy(vm);
    unsigned places = count_places(turn->owner, is_long);
    double now_s = clock_now_s();

    pthread_mutex_lock(&lock);
    if (!turn->is_listed) {
        TAILQ_INSERT_HEAD(&turns, turn, link);
        turn->is_listed = true;
        turn->score = now_s;
    }
    count_want(turn, -1);
    if (is_long)
        update_score(turn, cpu_ms, now_s);
    turn->wants_core = wants_core;
    count_want(turn, 1);
    turn->cpu_ms = cpu_ms;
    turn->updated_s = now_s;
    turn->held = wants_core && count_running_ahead(turn, now_s) >= places;
    pthread_mutex_unlock(&lock);
    mayfly_vm_hold(vm, turn->held);
}

void turn_yield(struct turn *turn, struct mayfly_vm *vm)
{
    unsigned places = count_places(turn->owner, turn->is_long);
    pthread_mutex_lock(&lock);
    turn->held |= turn->wants_core && count_running_ahead(turn, clock_now_s()) >= places;
    pthread_mutex_unlock(&lock);
    mayfly_vm_hold(vm, turn->held);
}

void turn_release(struct turn *turn, struct mayfly_vm *vm)
{
    pthread_mutex_lock(&lock);
    turn->held = false;
    pthread_mutex_unlock(&lock);
    mayfly_vm_hold(vm, false);
}

void turn_leave(struct turn *turn)
{
    if (turn->is_listed) {
        pthread_mutex_lock(&lock);
        TAILQ_REMOVE(&turns, turn, link);
        pthread_mutex_unlock(&lock);
    }
    count_want(turn, -1);
    *turn = (struct turn){.owner = turn->owner};
}
