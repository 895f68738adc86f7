/*
 * Preloaded into the proxy, where it stands for code that a guest has smuggled in: at the first poll, which
 * is inside the jail, it makes the system call whose number is in $ESCAPE, with arguments that do no harm.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int poll(struct pollfd *entries, nfds_t count, int timeout_ms)
{
    (void)entries, (void)count, (void)timeout_ms;
    syscall(strtol(getenv("ESCAPE") ?: "", NULL, 10), -1L, 0L, (long)PROT_EXEC, 0L, -1L, 0L);
    _exit(0);
}
