/* Returning a used VM to its template, in place. */
#ifndef MONITOR_RESET_H
#define MONITOR_RESET_H

#include "snapshot_format.h"

/* `written` is from memory_written, once the vCPU has settled, and has been through hot_set_compare. */
bool reset_is_possible(const struct snapshot *template, const uint64_t *written);
void reset_vm(const struct snapshot *template, const uint64_t *written);

#endif
