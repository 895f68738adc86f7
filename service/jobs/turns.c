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
        count += is_rival(other, turn, now_s) && !other->held && other->score < turn->score;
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

static void set_wanting(struct turn *turn, bool is_new, bool wants_core)
{
    turn->owner->uses[USE_TURNS] += wants_core - turn->wants_core;
    turn->owner->uses[USE_NEW_CALLS] += is_new - turn->is_new;
    turn->wants_core = wants_core;
    turn->is_new = is_new;
}

void turn_begin(struct turn *turn, struct owner *owner)
{
    *turn = (struct turn){.owner = owner};
    set_wanting(turn, owners_are_many(), false);
}

static void update_score(struct turn *turn, double cpu_ms, double now_s)
{
    if (turn->is_long) {
        turn->score += (cpu_ms - turn->cpu_ms) * weight(cpu_ms);
    } else {
        set_wanting(turn, false, false);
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
    if (is_long)
        update_score(turn, cpu_ms, now_s);
    set_wanting(turn, false, wants_core);
    turn->cpu_ms = cpu_ms;
    turn->updated_s = now_s;
    turn->held = wants_core && count_running_ahead(turn, now_s) >= places;
    pthread_mutex_unlock(&lock);
    mayfly_vm_hold(vm, turn->held);
}

void turn_leave(struct turn *turn)
{
    if (turn->is_listed) {
        pthread_mutex_lock(&lock);
        TAILQ_REMOVE(&turns, turn, link);
        pthread_mutex_unlock(&lock);
    }
    if (turn->is_new || turn->wants_core)
        set_wanting(turn, false, false);
    *turn = (struct turn){.owner = turn->owner};
}
