/*
 * The monitor's allowlist of system calls. This is a program of its own, run by the build: it has libseccomp
 * compile the list and writes the BPF to standard output, so that starting a VM does not pay for compiling.
 */
#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "link/link.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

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

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "libseccomp: %s\n", strerror(-result));
        exit(1);
    }
}

static void allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, condition));
}

int main(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));

    for (size_t i = 0; i < COUNT(plain_calls); i++)
        check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain_calls[i], 0));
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

    check(seccomp_export_bpf(filter, STDOUT_FILENO));
    seccomp_release(filter);
    return 0;
}
