/* The problems of a --problems file, by task. The file may be far larger than memory. */
#ifndef GRADER_FORMATS_PROBLEM_SET_H
#define GRADER_FORMATS_PROBLEM_SET_H

#include "grader/formats/format.h"

struct problem_set;

struct problem_set_facts {
    uint64_t hash;            /* of its rows */
    const char *image;        /* that one of its formats needs, or NULL */
    const char *never_strict; /* the name of one of its formats that cannot be run strictly, or NULL */
    size_t unmarked;          /* how many tasks problem_set_mark has not been given */
};

/* Detects each row's format unless one is given. Fails on a row that is no problem, or repeats a task. */
struct problem_set *problem_set_load(int fd, const struct format *format, struct mayfly_error *error);
void problem_set_free(struct problem_set *set);

struct problem_set_facts problem_set_facts(const struct problem_set *set);

/* Threads may call these at once. Acquiring fails if there is no such task, or its tests cannot be read. */
struct problem *problem_set_acquire(struct problem_set *set, struct mayfly_bytes task,
                                    struct mayfly_error *error);
void problem_set_release(struct problem_set *set, struct mayfly_bytes task);

/* Gives the task of the row that is `place` rows from the start of the file, if there is one. */
bool problem_set_task_at(const struct problem_set *set, uint64_t place, struct mayfly_bytes *task);

/* Notes that a task has a sample. Only one thread at a time may call this. */
void problem_set_mark(struct problem_set *set, struct mayfly_bytes task);

/*
 * Gives the task that a row names, which is the same for 2, 2.0 and "2". Returns false if it names none. The
 * vaguer keys, such as "id" and "name", count only if `any_key` is set.
 */
bool task_of_row(yyjson_val *row, bool any_key, struct mayfly_bytes *task);

/* Appends the name of the problem that is `place` rows from the start of its file. */
void task_of_problem(struct buffer *task, yyjson_val *row, const struct format *format, uint64_t place);

#endif
