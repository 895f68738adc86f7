/* Futexes, bare and under the C library's mutexes. */
#include "scenario.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>

static pthread_mutex_t *create_mutex(int protocol, int robustness)
{
    pthread_mutex_t *mutex = shared_page();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setrobust(&attributes, robustness);
    SEE(pthread_mutex_init(mutex, &attributes));
    return mutex;
}

static void outlive_owner(int protocol)
{
    pthread_mutex_t *mutex = create_mutex(protocol, PTHREAD_MUTEX_ROBUST);
    IN_CHILD pthread_mutex_lock(mutex);
    SEE(pthread_mutex_lock(mutex)), SEE(pthread_mutex_consistent(mutex)), SEE(pthread_mutex_unlock(mutex));

    pid_t owner = fork();
    if (!owner)
        _exit(pthread_mutex_lock(mutex) || pause());
    await_sleep(owner);
    pid_t heir = fork();
    if (!heir)
        _exit(pthread_mutex_lock(mutex));
    await_sleep(heir), SEE(pthread_mutex_trylock(mutex));
    kill(owner, SIGKILL), report_end(heir), report_end(owner);
}

SCENARIO(robust_mutexes)
{
    outlive_owner(PTHREAD_PRIO_NONE), outlive_owner(PTHREAD_PRIO_INHERIT);
}

static int total;

static void *add_under_lock(void *mutex)
{
    for (int step = 0; step < 100; step++) {
        pthread_mutex_lock(mutex);
        int seen = total;
        if (step % 25 == 0)
            usleep(100);
        total = seen + 1;
        pthread_mutex_unlock(mutex);
    }
    return NULL;
}

SCENARIO(inheriting_mutexes_exclude)
{
    pthread_mutex_t *mutex = create_mutex(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], NULL, add_under_lock, mutex);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    SEE(total);
}

static long futex(int *word, int operation, int value, uintptr_t count_or_time, int *other, int third)
{
    return syscall(SYS_futex, word, operation, value, count_or_time, other, third);
}

/* The child exits with 0, or with the error of its wait. */
static pid_t start_waiter(int *word, int operation, int *other, int third)
{
    pid_t child = fork();
    if (!child) {
        int error = futex(word, operation, *word, 0, other, third) ? errno : 0;
        _exit(error || !other ? error : futex(other, FUTEX_UNLOCK_PI, 0, 0, NULL, 0));
    }
    await_sleep(child);
    return child;
}

SCENARIO(inheriting_futexes)
{
    int *lock = shared_page(), *condition = lock + 1;
    SEE(futex(lock, FUTEX_UNLOCK_PI, 0, 0, NULL, 0)), SEE(futex(lock, FUTEX_LOCK_PI, 0, 0, NULL, 0));
    SEE(*lock == getpid()), SEE(futex(lock, FUTEX_LOCK_PI, 0, 0, NULL, 0));
    IN_CHILD
    {
        SEE(futex(lock, FUTEX_TRYLOCK_PI, 0, 0, NULL, 0));
        SEE(futex(lock, FUTEX_LOCK_PI2, 0, (uintptr_t) & (struct timespec){0, 1}, NULL, 0));
    }
    pid_t first = start_waiter(condition, FUTEX_WAIT_REQUEUE_PI, lock, 0);
    pid_t second = start_waiter(condition, FUTEX_WAIT_REQUEUE_PI, lock, 0);
    SEE(futex(condition, FUTEX_CMP_REQUEUE_PI, 1, 9, lock, 1)),
        SEE(futex(condition, FUTEX_CMP_REQUEUE_PI, 1, 9, lock, 0));
    SEE(futex(lock, FUTEX_UNLOCK_PI, 0, 0, NULL, 0)), report_end(first), report_end(second), SEE(*lock);
}

SCENARIO(choosing_whom_to_wake)
{
    int *words = shared_page();
    pid_t first = start_waiter(words, FUTEX_WAIT_BITSET, NULL, 2),
          second = start_waiter(words, FUTEX_WAIT_BITSET, NULL, 4);
    SEE(futex(words, FUTEX_WAKE_BITSET, 9, 0, NULL, 1)), SEE(futex(words, FUTEX_WAKE_BITSET, 9, 0, NULL, 4));
    report_end(second);
    SEE(futex(words, FUTEX_CMP_REQUEUE, 0, 9, words + 1, 0));
    SEE(futex(words, FUTEX_WAKE_OP, 1, 1, words + 1, FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_GT, 0)));
    SEE(futex(words, FUTEX_WAKE_OP, 1, 1, words + 1, FUTEX_OP(FUTEX_OP_XOR, 3, FUTEX_OP_CMP_EQ, 5)));
    report_end(first), SEE(words[1]), SEE(futex(NULL, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0));
}

SCENARIO(waiting_on_several)
{
    int *words = shared_page();
    struct futex_waitv entries[] = {{0, (uintptr_t)words, FUTEX_32, 0},
                                    {0, (uintptr_t)(words + 1), FUTEX_32, 0}};
    SEE(syscall(SYS_futex_waitv, entries, 2, 0, &(struct timespec){0, 1}, CLOCK_MONOTONIC));
    pid_t child = fork();
    if (!child)
        _exit(syscall(SYS_futex_waitv, entries, 2, 0, NULL, 0));
    await_sleep(child), SEE(futex(words + 1, FUTEX_WAKE, 1, 0, NULL, 0)), report_end(child);
    words[1] = 1;
    SEE(syscall(SYS_futex_waitv, entries, 2, 0, NULL, 0));
}
