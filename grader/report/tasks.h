/* Counts each task's samples, from which pass@k is worked out. */
#ifndef GRADER_REPORT_TASKS_H
#define GRADER_REPORT_TASKS_H

#include <mayfly.h>

struct task {
    uint64_t hash; /* of its whole name */
    uint32_t samples, passed, base_passed;
    char name[44]; /* for the report; a longer one is cut short */
};

/* A zeroed one is empty. */
struct tasks {
    void *root;
};

/* Returns the task of this name, which is added with counts of zero if it is new. */
struct task *tasks_find(struct tasks *tasks, struct mayfly_bytes name);

/* Visits each task once, and frees it. */
void tasks_finish(struct tasks *tasks, void (*visit)(void *context, const struct task *task), void *context);

#endif
