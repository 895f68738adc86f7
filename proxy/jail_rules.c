/* The proxy's allowlist of system calls. It can open nothing, and connect to nothing. */
#include <linux/futex.h>
#include <sys/mman.h>

#include "common/proxy_messages.h"
#include "vmm/jail/compile.h"

/* OpenSSL asks for the process's id to notice a fork, and glibc's qsort asks how much memory there is. */
static const int plain_calls[] = {
    SCMP_SYS(read),         SCMP_SYS(write),   SCMP_SYS(poll),
    SCMP_SYS(shutdown),     SCMP_SYS(close),   SCMP_SYS(brk),
    SCMP_SYS(munmap),       SCMP_SYS(mremap),  SCMP_SYS(getrandom),
    SCMP_SYS(getpid),       SCMP_SYS(sysinfo), SCMP_SYS(clock_gettime),
    SCMP_SYS(gettimeofday), SCMP_SYS(time),    SCMP_SYS(restart_syscall),
    SCMP_SYS(exit_group),
};

int main(void)
{
    scmp_filter_ctx filter = filter_begin(plain_calls, COUNT(plain_calls));
    allow_if(filter, SCMP_SYS(recvmsg), SCMP_A0(SCMP_CMP_EQ, PROXY_FD_CONNECTIONS));
    allow_if(filter, SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    allow_if(filter, SCMP_SYS(futex), SCMP_A1(SCMP_CMP_EQ, FUTEX_WAKE_PRIVATE)); /* from pthread_once */
    filter_write(filter);
    return 0;
}
