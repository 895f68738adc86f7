/* Returning a used VM to its template, in place. */
#ifndef MONITOR_RESET_H
#define MONITOR_RESET_H

#include "snapshot_format.h"

/*
 * To get `written`, call vcpu_settle and then memory_written. Pass it to hot_set_compare before either of
 * these.
 */
bool reset_is_possible(const struct snapshot *template, const uint64_t *written);
void reset_vm(const struct snapshot *template, const uint64_t *written);

/* The part of a reset that restores the device and the vCPU. vcpu_load_core must follow it. */
void reset_machine(const struct snapshot *state);

#endif
