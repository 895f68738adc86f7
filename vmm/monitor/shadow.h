/* Making KVM notice that the host has restored guest page tables. */
#ifndef MONITOR_SHADOW_H
#define MONITOR_SHADOW_H

#include "vcpu.h"

#define SHADOW_TABLES_MAX 512

/* False once a guest has written to the memory that shadow_refresh relies on. */
bool shadow_stub_is_intact(void);

/* `tables` are the numbers of base pages. Runs the vCPU, and leaves its core state to be loaded again. */
void shadow_refresh(const struct vcpu_state *state, const uint32_t *tables, uint64_t count);

#endif
