/*
 * A hash table. When it fills, its tasks are dealt by hash into temporary files, and at the end each file is
 * added up alone. Where no file can be written the table grows instead.
 */
#include "grader/report/tasks.h"

#include "common/encoding.h"
#include "common/files.h"
#include "common/report.h"
#include "grader/formats/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define TABLE_TASKS_MAX 8192
#define PART_BITS 6
#define PARTS (1 << PART_BITS)
#define BLOCK_TASKS 256

struct part {
    int fd;
    size_t count;
};

struct tasks {
    struct task *slots;
    size_t count, capacity;
    bool keeps_all; /* nothing more is to be moved to the files */
    struct part parts[PARTS];
};

struct tasks *tasks_new(void)
{
    struct tasks *tasks = allocated(calloc(1, sizeof *tasks));
    for (size_t i = 0; i < PARTS; i++)
        tasks->parts[i].fd = -1;
    return tasks;
}

static size_t part_of(const struct task *task)
{
    return task->hash >> (64 - PART_BITS);
}

static void merge(struct tasks *tasks, const struct task *task);

static void rebuild(struct tasks *tasks, size_t capacity)
{
    struct task *old = tasks->slots;
    size_t old_capacity = tasks->capacity;
    tasks->slots = allocated(calloc(capacity, sizeof *old));
    tasks->capacity = capacity;
    tasks->count = 0;
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].samples)
            merge(tasks, &old[i]);
    }
    free(old);
}

static void merge(struct tasks *tasks, const struct task *task)
{
    if (2 * tasks->count >= tasks->capacity)
        rebuild(tasks, tasks->capacity ? 2 * tasks->capacity : 16);
    size_t index = task->hash & (tasks->capacity - 1);
    while (tasks->slots[index].samples && tasks->slots[index].hash != task->hash)
        index = (index + 1) & (tasks->capacity - 1);
    struct task *slot = &tasks->slots[index];
    if (!slot->samples) {
        *slot = *task;
        tasks->count++;
        return;
    }
    slot->samples += task->samples;
    slot->passed += task->passed;
    slot->base_passed += task->base_passed;
}

static bool write_part(struct tasks *tasks, size_t number)
{
    struct part *part = &tasks->parts[number];
    if (part->fd < 0)
        part->fd = scratch_open();
    struct buffer block = {0};
    for (const struct task *task = tasks->slots; task < tasks->slots + tasks->capacity; task++) {
        if (task->samples && part_of(task) == number)
            buffer_append(&block, task, sizeof *task);
    }
    bool written = part->fd >= 0 && files_write_all(part->fd, buffer_bytes(&block));
    if (written)
        part->count += block.size / sizeof(struct task);
    buffer_free(&block);
    return written;
}

static void move_to_files(struct tasks *tasks)
{
    size_t written = 0;
    while (written < PARTS && write_part(tasks, written))
        written++;
    tasks->keeps_all = written < PARTS;
    for (struct task *task = tasks->slots; task < tasks->slots + tasks->capacity; task++) {
        if (part_of(task) < written)
            task->samples = 0;
    }
    rebuild(tasks, tasks->capacity);
}

void tasks_add(struct tasks *tasks, struct mayfly_bytes name, bool passed, bool base_passed)
{
    struct task task = {XXH3_64bits(name.data, name.size), 1, passed, base_passed, ""};
    if (name.size >= sizeof task.name)
        name.size = utf8_whole_size((struct mayfly_bytes){name.data, sizeof task.name - 1});
    if (name.size)
        memcpy(task.name, name.data, name.size);
    merge(tasks, &task);
    if (tasks->count >= TABLE_TASKS_MAX && !tasks->keeps_all)
        move_to_files(tasks);
}

static bool read_part(struct tasks *sum, const struct part *part)
{
    struct task block[BLOCK_TASKS];
    for (size_t done = 0; done < part->count; done += BLOCK_TASKS) {
        size_t count = part->count - done < BLOCK_TASKS ? part->count - done : BLOCK_TASKS;
        if (pread(part->fd, block, count * sizeof *block, done * sizeof *block) !=
            (ssize_t)(count * sizeof *block))
            return false;
        for (size_t i = 0; i < count; i++)
            merge(sum, &block[i]);
    }
    return true;
}

bool tasks_finish(struct tasks *tasks, void (*visit)(void *context, const struct task *task), void *context)
{
    bool whole = true;
    for (size_t number = 0; number < PARTS; number++) {
        struct tasks sum = {0};
        for (size_t i = 0; i < tasks->capacity; i++) {
            if (tasks->slots[i].samples && part_of(&tasks->slots[i]) == number)
                merge(&sum, &tasks->slots[i]);
        }
        whole &= read_part(&sum, &tasks->parts[number]);
        for (size_t i = 0; i < sum.capacity; i++) {
            if (sum.slots[i].samples)
                visit(context, &sum.slots[i]);
        }
        free(sum.slots);
        if (tasks->parts[number].fd >= 0)
            close(tasks->parts[number].fd);
    }
    free(tasks->slots);
    free(tasks);
    return whole;
}
