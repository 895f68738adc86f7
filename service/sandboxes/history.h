/* What a sandbox has used over time. It is kept in the server's memory, for as long as the sandbox is there.
 */
#ifndef SERVICE_SANDBOXES_HISTORY_H
#define SERVICE_SANDBOXES_HISTORY_H

#include "service/sandboxes/sandbox.h"

#define HISTORY_STEP_S 5

struct sample {
    double at_s;       /* since the epoch */
    float cpu_percent; /* since the sample before */
    uint32_t memory_kib, disk_kib;
    uint32_t count; /* it stands for this many like it, HISTORY_STEP_S apart */
};

/* Samples are taken from when the sandbox gets a VM until it loses that. */
void history_start(struct sandbox *sandbox);
void history_stop(struct sandbox *sandbox);
void history_free(struct history *history); /* takes NULL */

/* Oldest first. They last until the fiber sleeps. */
const struct sample *history_samples(const struct sandbox *sandbox, size_t *count);

/* Takes a sample, and does not keep it. Like a regular one, it neither wakes a sandbox nor keeps it awake. */
bool history_measure(struct sandbox *sandbox, struct sample *sample, struct mayfly_error *error);

#endif
