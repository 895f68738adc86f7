/* The tasks are kept in the C library's balanced tree, ordered by the hashes of their names. */
#include "grader/report/tasks.h"

#include "common/encoding.h"
#include "common/hash.h"
#include "common/report.h"

#include <search.h>
#include <stdlib.h>

static int compare_hashes(const void *first, const void *second)
{
    uint64_t left = ((const struct task *)first)->hash, right = ((const struct task *)second)->hash;
    return (left > right) - (left < right);
}

struct task *tasks_find(struct tasks *tasks, struct mayfly_bytes name)
{
    struct task key = {.hash = hash64(name.data, name.size, 0)};
    struct task **place = allocated(tsearch(&key, &tasks->root, compare_hashes));
    if (*place != &key)
        return *place;
    if (name.size >= sizeof key.name)
        name.size = utf8_whole_size((struct mayfly_bytes){name.data, sizeof key.name - 1});
    if (name.size)
        memcpy(key.name, name.data, name.size);
    *place = allocated(malloc(sizeof key));
    **place = key;
    return *place;
}

void tasks_finish(struct tasks *tasks, void (*visit)(void *context, const struct task *task), void *context)
{
    while (tasks->root) {
        struct task *task = *(struct task **)tasks->root;
        visit(context, task);
        tdelete(task, &tasks->root, compare_hashes);
        free(task);
    }
}
