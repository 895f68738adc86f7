/* The monitor's allowlist of system calls. */
#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/mman.h>

#include "jail/compile.h"
#include "link/link.h"

static const int plain_calls[] = {
    SCMP_SYS(ppoll),        SCMP_SYS(clock_gettime),   SCMP_SYS(timer_settime), SCMP_SYS(close),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(restart_syscall), SCMP_SYS(exit_group),
};

static const unsigned long kvm_requests[] = {
    KVM_RUN,           KVM_INTERRUPT, KVM_GET_DIRTY_LOG,    KVM_CLEAR_DIRTY_LOG, KVM_SET_USER_MEMORY_REGION,
    KVM_SET_CPUID2,    KVM_GET_REGS,  KVM_GET_SREGS,        KVM_GET_VCPU_EVENTS, KVM_GET_DEBUGREGS,
    KVM_SET_DEBUGREGS, KVM_GET_XSAVE, KVM_SET_XSAVE,        KVM_GET_XCRS,        KVM_SET_XCRS,
    KVM_GET_MSRS,      KVM_SET_MSRS,  KVM_SET_NR_MMU_PAGES,
};

/* To reserve blocks and to give them back. Other modes could get round the limit on the file's size. */
static const int disk_modes[] = {0, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE};

int main(void)
{
    scmp_filter_ctx filter = filter_begin(plain_calls, COUNT(plain_calls));
    for (size_t i = 0; i < COUNT(kvm_requests); i++)
        allow_if(filter, SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, kvm_requests[i]));
    for (size_t i = 0; i < COUNT(disk_modes); i++)
        check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fallocate), 2,
                               SCMP_A0(SCMP_CMP_EQ, LINK_FD_DISK), SCMP_A1(SCMP_CMP_EQ, disk_modes[i])));
    allow_if(filter, SCMP_SYS(recvfrom), SCMP_A0(SCMP_CMP_EQ, LINK_FD_SOCKET));
    allow_if(filter, SCMP_SYS(sendmsg), SCMP_A0(SCMP_CMP_EQ, LINK_FD_SOCKET));
    allow_if(filter, SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    allow_if(filter, SCMP_SYS(mprotect), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    allow_if(filter, SCMP_SYS(madvise), SCMP_A2(SCMP_CMP_EQ, MADV_DONTNEED));
    allow_if(filter, SCMP_SYS(arch_prctl), SCMP_A0(SCMP_CMP_EQ, ARCH_SET_FS));
    allow_if(filter, SCMP_SYS(arch_prctl), SCMP_A0(SCMP_CMP_EQ, ARCH_SET_GS));
    check(seccomp_syscall_priority(filter, SCMP_SYS(ioctl), 255));
    filter_write(filter);
    return 0;
}
