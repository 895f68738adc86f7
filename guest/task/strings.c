/* Gathering a new program's arguments and environment, within Linux's limits. */
#include "task/strings.h"

#include "abi/machine.h"
#include "memory/window.h"
#include "task/task.h"

#define FIRST_SIZE (16UL << 10)
#define STRING_MAX (128UL << 10)
#define TOTAL_MAX (6UL << 20)

/* The strings and their pointers may take a quarter of the stack. */
static bool is_too_long(const struct strings *strings)
{
    size_t limit = MAX(MIN(current->process->limits[RLIMIT_STACK].rlim_cur / 4, TOTAL_MAX), STRING_MAX);
    return strings->size + strings->count * sizeof(char *) > limit;
}

static int strings_reserve(struct strings *strings, size_t more)
{
    if (strings->size + more <= strings->capacity)
        return 0;
    size_t capacity = ROUND_UP(MAX(2 * (strings->size + more), FIRST_SIZE), PAGE_SIZE);
    char *bytes =
        capacity > MACHINE_CHUNK_SIZE ? window_allocate(capacity / PAGE_SIZE) : heap_allocate(capacity);
    if (!bytes)
        return -ENOMEM;
    if (strings->bytes)
        memcpy(bytes, strings->bytes, strings->size);
    heap_free(strings->bytes);
    strings->bytes = bytes;
    strings->capacity = capacity;
    return 0;
}

static int strings_add(struct strings *strings, const char *user_string)
{
    for (size_t room = 256; room <= STRING_MAX; room *= 2) {
        int error = strings_reserve(strings, room);
        long length = error ? error : user_copy_string(strings->bytes + strings->size, user_string, room);
        if (length == -ENAMETOOLONG)
            continue;
        if (length < 0)
            return length;
        strings->size += length + 1;
        strings->count++;
        return is_too_long(strings) ? -E2BIG : 0;
    }
    return -E2BIG;
}

static int strings_add_all(struct strings *strings, char *const *user_list)
{
    for (const char *string; user_list; user_list++) {
        if (user_copy(&string, user_list, sizeof string))
            return -EFAULT;
        if (!string)
            break;
        int error = strings_add(strings, string);
        if (error)
            return error;
    }
    return 0;
}

int strings_gather(struct strings *strings, char *const *arguments, char *const *environment)
{
    int error = strings_add_all(strings, arguments);
    if (!error && !strings->count)
        error = strings_add(strings, "");
    strings->argument_count = strings->count;
    strings->argument_size = strings->size;
    return error ? error : strings_add_all(strings, environment);
}

int strings_prepend(struct strings *strings, const char *argument, bool replace)
{
    size_t added = strlen(argument) + 1, removed = replace ? strlen(strings->bytes) + 1 : 0;
    int error = strings_reserve(strings, added);
    if (error)
        return error;
    memmove(strings->bytes + added, strings->bytes + removed, strings->size - removed);
    memcpy(strings->bytes, argument, added);
    strings->size += added - removed;
    strings->argument_size += added - removed;
    strings->count += !replace;
    strings->argument_count += !replace;
    return is_too_long(strings) ? -E2BIG : 0;
}
