/* Creates the KVM objects. This is the part of starting up that needs /dev/kvm itself. */
#include "vm.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "peer.h"
#include "vcpu.h"

#define RUN_SIZE (2ull * MACHINE_PAGE_SIZE) /* struct kvm_run, then a page for the data of port accesses */
#define CREATE_ATTEMPTS 3

struct vm vm;

static int enable(uint32_t capability, uint64_t argument)
{
    return ioctl(vm.fd, KVM_ENABLE_CAP, &(struct kvm_enable_cap){.cap = capability, .args = {argument}});
}

/* KVM refuses a filter that has no range, so this one has a range that allows nothing. */
static void deny_msrs(void)
{
    uint64_t allowed = 0;
    struct kvm_msr_filter filter = {
        .flags = KVM_MSR_FILTER_DEFAULT_DENY,
        .ranges = {{
            .flags = KVM_MSR_FILTER_READ | KVM_MSR_FILTER_WRITE,
            .nmsrs = 1,
            .bitmap = (uint8_t *)&allowed,
        }},
    };
    peer_must(ioctl(vm.fd, KVM_X86_SET_MSR_FILTER, &filter), "filter MSRs, which needs Linux 5.10");
    peer_must(enable(KVM_CAP_X86_USER_SPACE_MSR,
                     KVM_MSR_EXIT_REASON_FILTER | KVM_MSR_EXIT_REASON_UNKNOWN | KVM_MSR_EXIT_REASON_INVAL),
              "have MSR accesses reported");
}

static void create(void)
{
    vm.fd = peer_must(ioctl(LINK_FD_KVM, KVM_CREATE_VM, 0), "create a VM");
    deny_msrs();
    peer_must(enable(KVM_CAP_MANUAL_DIRTY_LOG_PROTECT2, KVM_DIRTY_LOG_MANUAL_PROTECT_ENABLE),
              "take control of the dirty log");
    vm.can_cancel_triple_fault = enable(KVM_CAP_X86_TRIPLE_FAULT_EVENT, 1) == 0;

    vm.vcpu_fd = peer_must(ioctl(vm.fd, KVM_CREATE_VCPU, 0), "create a vCPU");
    vm.tsc_khz = peer_must(ioctl(vm.vcpu_fd, KVM_GET_TSC_KHZ, 0), "read the TSC's rate");

    vm.run = mmap(NULL, RUN_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, vm.vcpu_fd, 0);
    peer_must((long)vm.run, "map the vCPU");
}

static void destroy(void)
{
    munmap(vm.run, RUN_SIZE);
    close(vm.vcpu_fd);
    close(vm.fd);
}

/*
 * A VM's first KVM_RUN starts a worker thread in the host's kernel, which fails if a signal is pending. Some
 * kernels (certain builds of 6.8, 6.11 and 6.12) report that as ENOMEM, and then fail every later KVM_RUN of
 * that VM too. So the first KVM_RUN is made here, without entering the guest, before the monitor has signals
 * of its own. A stop signal from outside can still spoil it, and then only a new VM will do.
 */
void vm_create(void)
{
    for (int attempt = 1;; attempt++) {
        create();
        if (vcpu_settle())
            return;
        if (errno != ENOMEM || attempt == CREATE_ATTEMPTS)
            peer_must(-1, "run the VM");
        destroy();
    }
}

void vm_load_device(const struct vsock *state)
{
    vm.vsock = *state;
}

struct machine_page *vm_shared_page(void)
{
    return ram_for_writing(&vm.ram, MACHINE_SHARED_PAGE, sizeof(struct machine_page));
}
