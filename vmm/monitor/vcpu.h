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

/* All that a guest can change. Stored in snapshots. */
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
 * KVM finishes a port or MMIO instruction only at the next entry. This has it do so without running the
 * guest, as it must before state is saved or loaded. False if the instruction needs still more exits.
 */
bool vcpu_settle(void);

void vcpu_save(struct vcpu_state *state);

/* Between them, these load a whole state. */
void vcpu_load_vectors(const struct vcpu_state *state);
void vcpu_load_msrs(const struct vcpu_state *state);
void vcpu_load_debug(const struct vcpu_state *state);
void vcpu_load_core(const struct vcpu_state *state); /* into vm.run->s.regs, which the next entry applies */

void vcpu_load(const struct vcpu_state *state);

/* After a guest has run, loading a state is not enough without this. */
void vcpu_clear_selectors(void);

#endif
