/* Keeping the clocks, and the timers that run on them. */
#ifndef GUEST_TASK_CLOCK_H
#define GUEST_TASK_CLOCK_H

#include "task/wait.h"

#include <sys/time.h>

#define NS_PER_CLOCK_TICK 10000000UL /* as `times` counts */

struct process;

/*
 * Takes the time from the host after a restore, when the cycle counter may have jumped. Monotonic time goes
 * on from where clock_park left it.
 */
void clock_rebase(void);
void clock_park(void);

/* In place of clock_rebase: real time too goes on from there, and is never corrected again. */
void clock_resume(void);

/* Corrects the drift of the real-time clock. For use right after a call to the host. */
void clock_correct(void);

int clock_read(clockid_t clock, uint64_t *now_ns);

/* Turns a CPU clock of the caller's into the negative id that names it for anyone. Others are left alone. */
clockid_t clock_pin(clockid_t clock);
clockid_t clock_of_process(int id);
const uint64_t *clock_cpu_counter(clockid_t pinned); /* NULL if its task or process is gone */

/* Conversions, which saturate. Negative or malformed values give -EINVAL. */
int timespec_to_ns(struct timespec value, uint64_t *ns);
struct timespec timespec_from_ns(uint64_t ns);
struct timeval timeval_from_ns(uint64_t ns);
uint64_t ns_add(uint64_t a, uint64_t b);

void timer_run_expired(uint64_t now_ns);
uint64_t timer_next_deadline(void);

/* Interval timers and POSIX timers. An exec keeps only the former. */
void alarm_forget(struct process *process, bool keep_interval_timers);
void alarm_apply_cpu_limit(struct process *process);

#endif
