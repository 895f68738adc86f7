/* Makes KVM notice that the host has restored guest page tables. shadow.c explains why it would not. */
#ifndef MONITOR_SHADOW_H
#define MONITOR_SHADOW_H

#include "vcpu.h"

#define SHADOW_TABLES_MAX 512

/* False once a guest has written to the memory that shadow_refresh relies on. */
bool shadow_stub_is_intact(void);

/*
 * Refreshes KVM's copies of the page tables whose page numbers are in `tables`. It runs the vCPU, so the
 * caller must call vcpu_load_core afterwards.
 */
void shadow_refresh(const struct vcpu_state *state, const uint32_t *tables, uint64_t count);

#endif
