/* Counts samples by task, in memory that stays small however many tasks there are. */
#ifndef GRADER_REPORT_TASKS_H
#define GRADER_REPORT_TASKS_H

#include <mayfly.h>

struct task {
    uint64_t hash; /* of its whole name */
    uint32_t samples, passed, base_passed;
    char name[44]; /* perhaps cut short */
};

struct tasks;

struct tasks *tasks_new(void);
void tasks_add(struct tasks *tasks, struct mayfly_bytes name, bool passed, bool base_passed);

/* Visits each task once, and frees them all. False if some were lost with their temporary file. */
bool tasks_finish(struct tasks *tasks, void (*visit)(void *context, const struct task *task), void *context);

#endif
