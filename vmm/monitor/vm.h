/* The one virtual machine that this process holds. */
#ifndef MONITOR_VM_H
#define MONITOR_VM_H

#include <linux/kvm.h>

#include "vsock.h"

struct vm {
    int fd, vcpu_fd;
    struct kvm_run *run;
    uint64_t tsc_khz;
    bool can_cancel_triple_fault;
    struct ram ram;
    struct vsock vsock;
};

extern struct vm vm;

/* Makes a VM with one vCPU, no memory, no interrupt controller and no access to any MSR. */
void vm_create(void);

void vm_load_device(const struct vsock *state);

/* The page that host and guest share, recorded as written. */
struct machine_page *vm_shared_page(void);

#endif
