/*
 * What every part of the guest kernel uses.
 *
 * The kernel runs in ring 3 on one vCPU and is never preempted. Code runs until it blocks, so it needs no
 * locks, but it must expect anything to have changed after a wait. Errors are negated errno values. The C
 * library's headers supply Linux's constants and layouts, but nothing of it is linked, and floating point is
 * unavailable.
 *
 * Three words recur in the comments. To hold an object is to own one of its counted references. The image is
 * the read-only file system that the host supplies. The agent is the kernel's own task, which serves the
 * host's requests.
 */
#ifndef GUEST_LIB_KERNEL_H
#define GUEST_LIB_KERNEL_H

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h> /* only the functions that lib/string.c defines can be linked */

#include "syscall_numbers.h"

#define PAGE_SIZE 4096UL
#define NS_PER_SECOND 1000000000UL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_DOWN(value, unit) ((value) & ~((__typeof__(value))(unit)-1))
#define ROUND_UP(value, unit) ROUND_DOWN((value) + (unit)-1, unit)

/* A wait that a signal ended. The call starts again, or fails with EINTR if a handler lacks SA_RESTART. */
#define EINTERRUPTED 512

/* Like EINTERRUPTED, but the call always starts again. */
#define EINTERRUPTED_UNSEEN 513

/* Like EINTERRUPTED, but the call fails with EINTR whenever a handler runs, as poll and sleep do. */
#define EINTERRUPTED_SLEEP 514

static inline bool is_interruption(long result)
{
    return result <= -EINTERRUPTED && result >= -EINTERRUPTED_SLEEP;
}

/*
 * These understand %s, %.*s, %c, %d, %u, %x and %o, with l or z, a width, and the flags 0 and -. They return
 * the length of the text that fitted in the buffer.
 */
size_t format(char *buffer, size_t size, const char *pattern, ...) __attribute__((format(printf, 3, 4)));
size_t format_list(char *buffer, size_t size, const char *pattern, va_list arguments);

/* Ends the VM because the kernel is broken. The user sees the message, followed by a backtrace. */
_Noreturn void panic(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

/* Tells the host, if it asked for debugging. May block. */
void debug_log(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory of at most 2 MiB, or NULL. Never blocks. A kernel stack has 32 KiB. */
void *heap_allocate(size_t size);
void heap_free(void *memory);

void random_fill(void *buffer, size_t size);

/* Copies that survive a bad address: 0 or -EFAULT. They never block, and take kernel addresses as well. */
int user_copy(void *to, const void *from, size_t size);
long user_copy_string(char *to, const char *from, size_t size); /* the length, -EFAULT or -ENAMETOOLONG */

/* Reads a struct that grows with Linux's versions. What the user's lacks is 0; what it adds must be, or
 * -E2BIG. */
int user_copy_extensible(void *to, size_t size, const void *from, size_t user_size);

struct syscall_entry {
    long number;
    void (*function)(void);
};

/* Defines sys_NAME and enters it in the system-call table. */
#define SYSCALL(name, ...)                                                                                   \
    long sys_##name(__VA_ARGS__);                                                                            \
    static const struct syscall_entry syscall_entry_##name                                                   \
        __attribute__((used, section(".syscalls"))) = {SYS_##name, (void (*)(void))sys_##name};              \
    long sys_##name(__VA_ARGS__)

/*
 * Marks for docs/system-calls.md, which arch/system_call_table.py makes from them. Each gives a note of whole
 * sentences, and then the calls that it is about. A partial call differs from Linux's as its note says. An
 * absent one is marked in arch/absent.c. A definition with no mark is whole.
 */
#define SYSCALL_PARTIAL(note, ...) _Static_assert(sizeof(note) > 1, "a mark has a note")
#define SYSCALL_ABSENT(note, ...) SYSCALL_PARTIAL(note)

#endif
