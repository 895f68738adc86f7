/*
 * The stub is a few instructions that the monitor runs in the VM, to do what KVM has no request for. For
 * each function that runs it, the vCPU's debug registers must be those of `state` already, and the caller
 * must call vcpu_load_core afterwards. The state may be one that a hostile guest chose.
 */
#ifndef MONITOR_STUB_H
#define MONITOR_STUB_H

#include "vcpu.h"

#define STUB_TABLES_MAX 512

/* False once a guest has written to the stub's memory. The stub must not be run then. */
bool stub_is_intact(void);

/*
 * Without nested paging, the processor does not use the guest's page tables. It uses copies that KVM makes of
 * them, called shadows. KVM updates a shadow only when the guest writes to the table, and not when the host
 * does. So after the host has restored some tables, this writes every entry of them over itself. With nested
 * paging there are no shadows, but it still matters, because its change of CR3 flushes the TLB. `tables`
 * holds page numbers.
 */
void stub_refresh_tables(const struct vcpu_state *state, const uint32_t *tables, uint64_t count);

/*
 * Each word of `tables` may also stand for a run of pages, which the stub may clear in place of rewriting it.
 * stub_code.S has the same layout.
 */
#define STUB_RUN_MAX 4096
static inline uint32_t stub_run(uint64_t first_page, uint64_t page_count, bool clears)
{
    return first_page | (page_count - 1) << 19 | (uint32_t)clears << 31;
}

/* Returns the MXCSR that the guest has. xsave.c says when KVM's own answer is wrong. */
uint32_t stub_read_mxcsr(const struct vcpu_state *state);

#endif
