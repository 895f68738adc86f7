/*
 * Linked into the sanitized monitor only. The sanitizers make system calls of their own, so its seccomp
 * filter allows everything. It has one at all so that the library sees the same jail as ever.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>

void __wrap_jail_seal(void);

void __wrap_jail_seal(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) < 0)
        abort();
}
