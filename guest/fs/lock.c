/* Few locks exist at a time, so all are on one list, and every waiter looks again whenever one is dropped. */
#include "fs/lock.h"

#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "task/task.h"

#include <sys/file.h>

#define DEADLOCK_STEPS_MAX 10
#define NO_PROCESS (-1)

struct lock {
    struct list link;
    const void *subject, *owner;
    uint64_t first, last; /* bytes */
    int process_id;       /* NO_PROCESS if an open file owns it */
    short type;           /* F_RDLCK or F_WRLCK; a request may be F_UNLCK */
    bool by_flock;        /* such locks and record locks ignore each other */
};

static struct list held_locks, waiting_requests;
static struct wait_queue dropped;

static const void *subject_of(const struct file *file)
{
    return file->inode ? (const void *)file->inode : file->object;
}

static bool overlap(const struct lock *one, const struct lock *other, uint64_t margin)
{
    return one->subject == other->subject && one->by_flock == other->by_flock &&
           one->first <= other->last + margin && other->first <= one->last + margin;
}

static struct lock *find_obstacle(const struct lock *request)
{
    if (request->type == F_UNLCK)
        return NULL;
    list_for_each (lock, &held_locks, struct lock, link) {
        if (lock->owner != request->owner && overlap(lock, request, 0) &&
            (lock->type == F_WRLCK || request->type == F_WRLCK))
            return lock;
    }
    return NULL;
}

static struct lock *obstacle_of(const void *owner)
{
    list_for_each (request, &waiting_requests, struct lock, link) {
        if (request->owner == owner)
            return find_obstacle(request);
    }
    return NULL;
}

static bool would_deadlock(const struct lock *request, const struct lock *obstacle)
{
    for (int step = 0; obstacle && step < DEADLOCK_STEPS_MAX; step++) {
        if (obstacle->owner == request->owner)
            return true;
        obstacle = obstacle_of(obstacle->owner);
    }
    return false;
}

static void free_lock(struct lock *lock)
{
    list_remove(&lock->link);
    heap_free(lock);
}

/* Takes a range out of a lock that overlaps it. Returns true if that split it and so used `spare`. */
static bool cut(struct lock *lock, const struct lock *range, struct lock *spare)
{
    bool keeps_start = lock->first<range->first, keeps_end = lock->last> range->last;

    if (keeps_start && keeps_end) {
        *spare = *lock;
        spare->first = range->last + 1;
        list_append(lock->link.next, &spare->link);
    }
    if (keeps_start)
        lock->last = range->first - 1;
    else if (keeps_end)
        lock->first = range->last + 1;
    else
        free_lock(lock);
    return keeps_start && keeps_end;
}

/* Replaces the owner's locks within the range, and joins adjacent locks of the same type. */
static int apply(const struct lock *request)
{
    struct lock *added = heap_allocate(sizeof(*added)), *spare = heap_allocate(sizeof(*spare));

    if (!added || !spare) {
        heap_free(added);
        heap_free(spare);
        return -ENOLCK;
    }
    *added = *request;
    list_for_each_safe (lock, &held_locks, struct lock, link) {
        if (lock->owner != request->owner || !overlap(lock, request, lock->type == request->type))
            continue;
        if (lock->type == request->type) {
            added->first = MIN(added->first, lock->first);
            added->last = MAX(added->last, lock->last);
            free_lock(lock);
        } else if (cut(lock, request, spare)) {
            spare = NULL;
            break;
        }
    }
    if (request->type == F_UNLCK)
        heap_free(added);
    else
        list_append(&held_locks, &added->link);
    heap_free(spare);
    wait_wake(&dropped);
    return 0;
}

static int acquire(struct lock *request, bool wait)
{
    for (struct lock *obstacle; (obstacle = find_obstacle(request));) {
        if (!wait)
            return -EAGAIN;
        if (request->process_id != NO_PROCESS && would_deadlock(request, obstacle))
            return -EDEADLK;
        list_append(&waiting_requests, &request->link);
        int error = wait_on(&dropped, NO_DEADLINE);
        list_remove(&request->link);
        if (error)
            return error;
    }
    return apply(request);
}

void lock_drop_all(const struct file *file, const void *owner)
{
    list_for_each_safe (lock, &held_locks, struct lock, link) {
        if (lock->owner == owner && lock->subject == subject_of(file)) {
            free_lock(lock);
            wait_wake(&dropped);
        }
    }
}

static int read_range(const struct file *file, const struct flock *given, struct lock *request)
{
    int64_t start, last = FILE_SIZE_MAX;

    if (given->l_whence == SEEK_SET)
        start = 0;
    else if (given->l_whence == SEEK_CUR)
        start = file->offset;
    else if (given->l_whence == SEEK_END)
        start = file->inode ? file->inode->size : 0;
    else
        return -EINVAL;
    if (__builtin_add_overflow(start, given->l_start, &start))
        return -EOVERFLOW;
    if (start < 0 || (given->l_len < 0 && start + given->l_len < 0))
        return -EINVAL;
    if (given->l_len > 0 && __builtin_add_overflow(start, given->l_len - 1, &last))
        return -EOVERFLOW;
    request->first = given->l_len < 0 ? start + given->l_len : start;
    request->last = given->l_len < 0 ? start - 1 : last;
    return 0;
}

static void describe(const struct lock *obstacle, struct flock *answer)
{
    answer->l_type = obstacle ? obstacle->type : F_UNLCK;
    if (!obstacle)
        return;
    answer->l_whence = SEEK_SET;
    answer->l_start = obstacle->first;
    answer->l_len = obstacle->last == FILE_SIZE_MAX ? 0 : obstacle->last - obstacle->first + 1;
    answer->l_pid = obstacle->process_id;
}

long lock_control(struct file *file, int command, struct flock *user_request)
{
    bool by_file = command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW;
    struct flock given;

    if (user_copy(&given, user_request, sizeof(given)))
        return -EFAULT;
    if ((given.l_type != F_RDLCK && given.l_type != F_WRLCK && given.l_type != F_UNLCK) ||
        (by_file && given.l_pid))
        return -EINVAL;

    struct lock request = {
        .subject = subject_of(file),
        .owner = by_file ? (void *)file : current->process->files,
        .process_id = by_file ? NO_PROCESS : current->process->id,
        .type = given.l_type,
    };
    int error = read_range(file, &given, &request);
    if (error)
        return error;
    if (command == F_GETLK || command == F_OFD_GETLK) {
        if (given.l_type == F_UNLCK)
            return -EINVAL;
        describe(find_obstacle(&request), &given);
        return user_copy(user_request, &given, sizeof(given));
    }
    if ((given.l_type == F_RDLCK && !file_is_readable(file)) ||
        (given.l_type == F_WRLCK && !file_is_writable(file)))
        return -EBADF;
    return acquire(&request, command == F_SETLKW || command == F_OFD_SETLKW);
}

SYSCALL(flock, int descriptor, int operation)
{
    int kind = operation & ~LOCK_NB;
    if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN)
        return -EINVAL;

    struct file *file = descriptor_get(descriptor);
    if (!file)
        return -EBADF;

    struct lock request = {
        .subject = subject_of(file),
        .owner = file,
        .last = FILE_SIZE_MAX,
        .process_id = NO_PROCESS,
        .type = F_UNLCK,
        .by_flock = true,
    };

    /* A conversion gives up the old lock first, so two holders that both upgrade do not wait for ever. */
    int error = apply(&request);
    request.type = kind == LOCK_SH ? F_RDLCK : F_WRLCK;
    if (!error && kind != LOCK_UN)
        error = acquire(&request, !(operation & LOCK_NB));
    file_release(file);
    return error;
}
