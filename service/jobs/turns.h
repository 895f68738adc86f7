/*
 * Jobs that have used much CPU time take turns: only about one of them for each core runs at a time, and the
 * others are held. A short job therefore shares a core with one endless loop, however many there are. A job
 * whose turn it is has the usual priority, so it gets its share beside sandboxes, batches and other programs.
 */
#ifndef SERVICE_JOBS_TURNS_H
#define SERVICE_JOBS_TURNS_H

#include "mayfly.h"

#include <sys/queue.h>

/* One job's place among the long ones. It starts as zero. */
struct turn {
    TAILQ_ENTRY(turn) link;
    bool is_long; /* it is in the list */
    bool wants_core, held;
    double cpu_ms, updated_s;
    double score; /* its weighted CPU time. The jobs with the lowest run */
};

/* Holds the job's VM or lets it go. Call it from on_tick, on the job's thread. */
void turn_update(struct turn *turn, struct mayfly_vm *vm, double cpu_ms);
void turn_leave(struct turn *turn);

#endif
