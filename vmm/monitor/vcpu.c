/*
 * Saves and loads the vCPU. A guest may not use `wrmsr`, so the only model-specific registers (MSRs) that it
 * can change are the segment bases. The MSRs that are set at boot are saved and loaded with them all the
 * same.
 */
#include "vcpu.h"

#include <asm/prctl.h>
#include <asm/processor-flags.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "peer.h"
#include "vm.h"

#define EFER_BITS 0xd01 /* system calls, long mode enabled and active, no-execute */
#define DR7_ENABLE_BITS 0xffull

enum segment_type {
    SEGMENT_DATA = 3,
    SEGMENT_CODE = 11,
    SEGMENT_BUSY_TSS = 11
};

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

void vcpu_set_mode(struct kvm_sregs *system, uint64_t root_table, uint64_t tss)
{
    const struct kvm_segment flat = {.limit = UINT32_MAX, .present = 1, .dpl = 3, .s = 1, .g = 1};
    *system = (struct kvm_sregs){.cs = flat, .ss = flat, .apic_base = system->apic_base};
    system->cs.selector = MACHINE_RING3_CODE;
    system->cs.type = SEGMENT_CODE;
    system->cs.l = 1;
    system->ss.selector = MACHINE_RING3_DATA;
    system->ss.type = SEGMENT_DATA;
    system->ss.db = 1;
    system->ds = system->es = system->fs = system->gs = system->ldt = (struct kvm_segment){.unusable = 1};
    system->tr = (struct kvm_segment){
        .base = tss,
        .limit = MACHINE_TSS_SIZE - 1,
        .selector = MACHINE_TSS,
        .type = SEGMENT_BUSY_TSS,
        .present = 1,
    };
    system->cr0 = X86_CR0_PE | X86_CR0_MP | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG;
    system->cr3 = root_table;
    system->cr4 = X86_CR4_PAE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT | X86_CR4_FSGSBASE | X86_CR4_OSXSAVE;
    system->efer = EFER_BITS;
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

static void set_debug(const struct kvm_debugregs *debug)
{
    control(KVM_SET_DEBUGREGS, debug, "set the vCPU's debug registers");
}

void vcpu_load_debug(const struct vcpu_state *state)
{
    set_debug(&state->debug);
}

bool vcpu_lift_breakpoints(const struct vcpu_state *state)
{
    struct kvm_debugregs debug = state->debug;
    debug.dr7 &= ~DR7_ENABLE_BITS;
    if (debug.dr7 != state->debug.dr7)
        set_debug(&debug);
    return debug.dr7 != state->debug.dr7;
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
