/*
 * Saves and loads the vCPU. A guest may not use `wrmsr`, so the only model-specific registers (MSRs) that it
 * can change are the segment bases. The MSRs that are set at boot are saved and loaded with them all the
 * same.
 */
#include "vcpu.h"

#include <asm/prctl.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "peer.h"
#include "vm.h"

static const uint32_t msr_numbers[VCPU_MSRS] = {
    [VCPU_STAR] = 0xc0000081,    [VCPU_LSTAR] = 0xc0000082,          [VCPU_CSTAR] = 0xc0000083,
    [VCPU_SFMASK] = 0xc0000084,  [VCPU_KERNEL_GS_BASE] = 0xc0000102, [VCPU_SYSENTER_CS] = 0x174,
    [VCPU_SYSENTER_ESP] = 0x175, [VCPU_SYSENTER_EIP] = 0x176,
};

/* Laid out as struct kvm_msrs. */
struct msr_list {
    uint32_t count, padding;
    struct kvm_msr_entry entries[VCPU_MSRS];
};

static void control(unsigned long request, const void *argument, const char *action)
{
    peer_must(ioctl(vm.vcpu_fd, request, argument), action);
}

static struct msr_list transfer_msrs(unsigned long request, const struct vcpu_state *state)
{
    struct msr_list list = {.count = VCPU_MSRS};
    for (int i = 0; i < VCPU_MSRS; i++)
        list.entries[i] = (struct kvm_msr_entry){.index = msr_numbers[i], .data = state->msrs[i]};
    long done = peer_must(ioctl(vm.vcpu_fd, request, &list), "reach the vCPU's MSRs");
    if (done != VCPU_MSRS)
        peer_fault("KVM refuses MSR %#x", msr_numbers[done]);
    return list;
}

bool vcpu_settle(void)
{
    vm.run->immediate_exit = 1;
    return ioctl(vm.vcpu_fd, KVM_RUN, 0) < 0 && errno == EINTR;
}

void vcpu_save(struct vcpu_state *state)
{
    struct kvm_xcrs xcrs = {0};
    control(KVM_GET_REGS, &state->general, "read the vCPU's registers");
    control(KVM_GET_SREGS, &state->system, "read the vCPU's system registers");
    control(KVM_GET_VCPU_EVENTS, &state->events, "read the vCPU's events");
    control(KVM_GET_DEBUGREGS, &state->debug, "read the vCPU's debug registers");
    control(KVM_GET_XSAVE, &state->xsave, "read the vCPU's vector registers");
    control(KVM_GET_XCRS, &xcrs, "read XCR0");
    state->xcr0 = xcrs.xcrs[0].value;

    struct msr_list list = transfer_msrs(KVM_GET_MSRS, state);
    for (int i = 0; i < VCPU_MSRS; i++)
        state->msrs[i] = list.entries[i].data;
}

void vcpu_load_vectors(const struct vcpu_state *state)
{
    static bool takes_pkru = true; /* until KVM refuses it */

    /* A snapshot is made explicit when it is taken, but those of earlier versions hold what KVM gave. */
    struct xsave xsave = state->xsave;
    xsave_make_explicit(&xsave);
    control(KVM_SET_XCRS, &(struct kvm_xcrs){.nr_xcrs = 1, .xcrs = {{.value = state->xcr0}}}, "set XCR0");

    xsave_mark_pkru(&xsave, takes_pkru);
    int result = ioctl(vm.vcpu_fd, KVM_SET_XSAVE, &xsave);
    if (result < 0 && errno == EINVAL && takes_pkru) {
        takes_pkru = false;
        xsave_mark_pkru(&xsave, false);
        result = ioctl(vm.vcpu_fd, KVM_SET_XSAVE, &xsave);
    }
    peer_must(result, "set the vCPU's vector registers");
}

void vcpu_load_msrs(const struct vcpu_state *state)
{
    transfer_msrs(KVM_SET_MSRS, state);
}

void vcpu_load_debug(const struct vcpu_state *state)
{
    control(KVM_SET_DEBUGREGS, &state->debug, "set the vCPU's debug registers");
}

/*
 * PVM does not switch the data segment selectors: those that a guest loads stay in this thread, where the
 * next guest would find them. Setting a base by system call also clears its selector.
 */
void vcpu_clear_selectors(void)
{
    uint16_t fs, gs;
    __asm__ volatile("mov %2, %%ds; mov %2, %%es; mov %%fs, %0; mov %%gs, %1" : "=r"(fs), "=r"(gs) : "r"(0));
    if (fs)
        peer_must(syscall(SYS_arch_prctl, ARCH_SET_FS, __builtin_thread_pointer()), "clear FS");
    if (gs)
        peer_must(syscall(SYS_arch_prctl, ARCH_SET_GS, 0), "clear GS");
}

void vcpu_load_core(const struct vcpu_state *state)
{
    struct kvm_sync_regs *next = &vm.run->s.regs;
    next->regs = state->general;
    next->sregs = state->system;
    next->events = state->events;

    /* A guest can be stopped between causing a triple fault and KVM's reporting it. */
    next->events.flags &= ~KVM_VCPUEVENT_VALID_TRIPLE_FAULT;
    if (vm.can_cancel_triple_fault)
        next->events.flags |= KVM_VCPUEVENT_VALID_TRIPLE_FAULT;

    vm.run->kvm_dirty_regs = KVM_SYNC_X86_REGS | KVM_SYNC_X86_SREGS | KVM_SYNC_X86_EVENTS;
    vm.run->cr8 = state->system.cr8; /* without an interrupt controller, each entry takes it from here */
    vm.run->request_interrupt_window = 0;
}

void vcpu_load(const struct vcpu_state *state)
{
    vcpu_load_vectors(state);
    vcpu_load_msrs(state);
    vcpu_load_debug(state);
    vcpu_load_core(state);
}
