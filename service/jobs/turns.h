/*
 * Jobs that have used much CPU time take turns: only about one of them for each core runs at a time, and the
 * others are held. A short job therefore shares a core with one endless loop, however many there are. A job
 * whose turn it is has the usual priority, so it gets its share beside sandboxes, batches and other programs.
 *
 * Each key's jobs take turns among themselves, for its share of the cores (shares.h). While another key wants
 * cores too, so do its short jobs, oldest first.
 */
#ifndef SERVICE_JOBS_TURNS_H
#define SERVICE_JOBS_TURNS_H

#include "mayfly.h"
#include "service/runtime/owner.h"

#include <sys/queue.h>

/* One job's place among the others. It starts as zero, but for its owner. */
struct turn {
    TAILQ_ENTRY(turn) link;
    struct owner *owner;
    bool is_listed, is_long;
    bool wants_core, held;
    double cpu_ms, updated_s;
    double score; /* its weighted CPU time, or a short job's first tick. The jobs with the lowest run */
};

/* Counts a job that has just been admitted as wanting a core, until its first tick shows whether it does. */
void turn_begin(struct turn *turn, struct owner *owner);

/* Holds the job's VM or lets it go. Call it from on_tick, on the job's thread. */
void turn_update(struct turn *turn, struct mayfly_vm *vm, double cpu_ms);
void turn_yield(struct turn *turn, struct mayfly_vm *vm);   /* holds it if it has been overtaken since then */
void turn_release(struct turn *turn, struct mayfly_vm *vm); /* until its next update */
void turn_leave(struct turn *turn);                         /* it can then start again */

#endif
