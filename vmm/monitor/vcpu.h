/* The vCPU's registers. */
#ifndef MONITOR_VCPU_H
#define MONITOR_VCPU_H

#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>

#include "xsave.h"

#define VCPU_RFLAGS_START 0x3202 /* IOPL 3, interrupts on */

enum vcpu_msr {
    VCPU_STAR,
    VCPU_LSTAR,
    VCPU_CSTAR,
    VCPU_SFMASK,
    VCPU_KERNEL_GS_BASE,
    VCPU_SYSENTER_CS,
    VCPU_SYSENTER_ESP,
    VCPU_SYSENTER_EIP,
    VCPU_MSRS
};

/* All the state of the vCPU that a guest can change. It is stored in snapshots. */
struct vcpu_state {
    struct kvm_regs general;
    struct kvm_sregs system;
    struct kvm_vcpu_events events;
    struct kvm_debugregs debug;
    uint64_t xcr0;
    uint64_t msrs[VCPU_MSRS];
    struct xsave xsave;
};

/*
 * Sets the registers to 64-bit mode in ring 3, as machine.h describes, with no GDT and no IDT. Nothing that a
 * guest can change is kept.
 */
void vcpu_set_mode(struct kvm_sregs *system, uint64_t root_table, uint64_t tss);

/*
 * When a guest exits on a port or MMIO access, KVM finishes that instruction only at the next entry. This
 * makes KVM finish it without running the guest, which must happen before state is saved or loaded. Returns
 * false if the instruction needs still more exits, or if KVM fails.
 */
bool vcpu_settle(void);

void vcpu_save(struct vcpu_state *state);

/* Each of these four loads one part of a state, and vcpu_load calls them all. */
void vcpu_load_vectors(const struct vcpu_state *state);
void vcpu_load_msrs(const struct vcpu_state *state);
void vcpu_load_debug(const struct vcpu_state *state);
void vcpu_load_core(const struct vcpu_state *state); /* takes effect at the next entry, from vm.run->s.regs */

void vcpu_load(const struct vcpu_state *state);

/* The vCPU must have this state's debug registers. Turns their breakpoints off, and says if there were any.
 */
bool vcpu_lift_breakpoints(const struct vcpu_state *state);

/* Clears what a guest can leave in the monitor's own thread. A reset needs this as well as vcpu_load. */
void vcpu_clear_selectors(void);

#endif
