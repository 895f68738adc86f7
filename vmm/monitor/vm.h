/* The one virtual machine that this process holds. */
#ifndef MONITOR_VM_H
#define MONITOR_VM_H

#include <linux/kvm.h>

#include "vsock.h"

/* These came with Linux 6.0. A monitor that was built with older headers still uses them where it can. */
#ifndef KVM_CAP_X86_TRIPLE_FAULT_EVENT
#define KVM_CAP_X86_TRIPLE_FAULT_EVENT 218
#define KVM_VCPUEVENT_VALID_TRIPLE_FAULT 0x20
#endif

struct vm {
    int fd, vcpu_fd;
    struct kvm_run *run;
    uint64_t tsc_khz;
    bool can_cancel_triple_fault;
    struct ram ram;
    struct vsock vsock;
};

extern struct vm vm;

/* Makes a VM with one vCPU, no memory, no interrupt controller and no access to any MSR. Call it before
 * kick_init. */
void vm_create(void);

void vm_load_device(const struct vsock *state);

/* The page that host and guest share, recorded as written. */
struct machine_page *vm_shared_page(void);

#endif
