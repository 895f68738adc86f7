/* One job, from BEGIN to STOPPED. job.c is the loop that runs it, and exits.c answers the guest's exits. */
#ifndef MONITOR_JOB_H
#define MONITOR_JOB_H

#include "excuse.h"
#include "meter.h"
#include "snapshot_format.h"

/* What all the jobs of this process have in common. */
struct job_setting {
    const struct snapshot *template; /* NULL if the guest was booted */
    const struct cpu_model *cpu;
    bool reusable;
};

enum job_guest_state {
    JOB_RUNNING,
    JOB_IDLE,
    JOB_PARKED,
    JOB_RETURNING, /* about to resume from IDLE or PARK, where it checks for an interrupt by itself */
};

struct job {
    const struct job_setting *setting;
    struct meter meter;
    struct excuse excuse;
    uint64_t ram_limit_bytes;
    enum job_guest_state guest;
    bool in_call; /* the last exit was one of the machine's calls */
    bool held;    /* by LINK_HOLD */
    bool wants_save;
    bool wants_point; /* on these terms */
    struct link_point point_terms;
    bool wants_injection;
    bool wants_pages;

    /* Whether the device has returned transmit buffers since the guest last left IDLE. */
    bool buffers_returned;
    uint64_t tick_ns, timer_ns, wake_ns; /* deadlines on the monotonic clock */

    bool stopped;
    enum link_reason reason;
    char detail[sizeof(((struct machine_page *)0)->panic_text) + 32];
};

/* Runs a job and reports its end. True if the VM has then been reset for another. */
bool job_run(const struct job_setting *setting, const struct link_begin *begin);

/* These stop the job. If it is stopped more than once, the first reason is the one reported. */
void job_stop(struct job *job, enum link_reason reason);
void job_crash(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Runs the guest until its next exit, and acts on that. */
void job_enter_guest(struct job *job);

#endif
