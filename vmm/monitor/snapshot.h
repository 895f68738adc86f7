/* Taking snapshots of the VM, and starting it from one. */
#ifndef MONITOR_SNAPSHOT_H
#define MONITOR_SNAPSHOT_H

#include "snapshot_format.h"

/*
 * Makes the VM a copy of the template, and returns its header. LINK_FD_BASE must still be open. `may_copy`
 * allows memory_copy_base.
 */
const struct snapshot *snapshot_restore_template(struct memory_file file, bool may_copy);

/* Lays a saved sandbox's delta over the restored template. LINK_FD_DELTA must still be open. */
void snapshot_restore_delta(struct memory_file file, const struct snapshot *template);

/*
 * Fills in the state of the vCPU and the device, for a guest that has made the PARK call. Returns as
 * snapshot_save does.
 */
const char *snapshot_save_machine(struct snapshot *header);

/*
 * Sends the library a snapshot of a guest that has made the PARK call. It is a delta over `template`, or a
 * template if that is NULL. Returns NULL, or a description of what the guest did that makes a snapshot
 * impossible.
 */
const char *snapshot_save(const struct snapshot *template, const struct cpu_model *model);

#endif
