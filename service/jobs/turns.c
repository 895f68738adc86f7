/*
 * Each job decides for itself, at its own tick. It is held only while enough jobs with lower scores are
 * really running, so turns overlap a little and no core is left idle between two.
 */
#include "service/jobs/turns.h"

#include "common/clock.h"
#include "common/thread.h"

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

/* The mean score of the jobs that compete, or the last such mean if none does. */
static double mean_score(double now_s)
{
    static double mean;
    double sum = 0;
    unsigned count = 0;
    const struct turn *other;
    TAILQ_FOREACH (other, &turns, link) {
        if (competes(other, now_s)) {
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
        count += competes(other, now_s) && !other->held && other->score < turn->score;
    return count;
}

void turn_update(struct turn *turn, struct mayfly_vm *vm, double cpu_ms)
{
    if (cpu_ms < LONG_CPU_MS)
        return;
    bool wants_core = turn->held || mayfly_vm_is_busy(vm);
    unsigned cores = thread_count_cores();
    double now_s = clock_now_s();

    pthread_mutex_lock(&lock);
    if (!turn->is_long)
        TAILQ_INSERT_HEAD(&turns, turn, link);
    else
        turn->score += (cpu_ms - turn->cpu_ms) * weight(cpu_ms);
    double mean = mean_score(now_s);
    if (!competes(turn, now_s)) /* it is new or has been asleep, and may not save up turns */
        turn->score = fmax(turn->score, mean);
    turn->is_long = true;
    turn->wants_core = wants_core;
    turn->cpu_ms = cpu_ms;
    turn->updated_s = now_s;
    turn->held = wants_core && count_running_ahead(turn, now_s) >= cores;
    pthread_mutex_unlock(&lock);
    mayfly_vm_hold(vm, turn->held);
}

void turn_leave(struct turn *turn)
{
    if (!turn->is_long)
        return;
    pthread_mutex_lock(&lock);
    TAILQ_REMOVE(&turns, turn, link);
    pthread_mutex_unlock(&lock);
}
