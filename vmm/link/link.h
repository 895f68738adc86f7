/*
 * The link between libmayfly and one monitor, the jailed process that holds a VM: messages over a Unix stream
 * socket. Both ends come from one build, so it has no version. The monitor relays the guest's stream without
 * reading it, and the library checks everything that a monitor sends, since a guest may have taken it over.
 *
 * A monitor is idle, or has a job. It ignores DATA, ALARM, END and SAVE while idle, because a job can stop
 * while they are on their way. It exits when the socket closes.
 */
#ifndef MAYFLY_LINK_H
#define MAYFLY_LINK_H

#include <stdint.h>

#define LINK_PAYLOAD_MAX (256 * 1024)

/* The descriptors that a monitor starts with; it has an empty environment and no arguments. */
enum link_descriptor {
    LINK_FD_SOCKET = 3,
    LINK_FD_KVM,
    LINK_FD_BASE,   /* the kernel file when booting, else the template */
    LINK_FD_DELTA,  /* a saved sandbox, else anything */
    LINK_FD_LAYERS, /* and up, bottom layer first */
};

struct link_header {
    uint32_t type;
    uint32_t size; /* of the payload that follows */
};

enum link_type {
    /* Library to monitor. */
    LINK_START = 1, /* struct link_start; first, and once. No reply unless it fails */
    LINK_BEGIN,     /* struct link_begin: starts a job, which runs until STOPPED */
    LINK_ALARM,     /* struct link_alarm: replaces the job's; answered by USAGE */
    LINK_END,       /* stop the job now; answered by STOPPED */
    LINK_SAVE,      /* at the guest's next PARK, send a snapshot; then the job goes on */

    LINK_DATA = 16, /* either way: bytes of the guest's vsock stream */

    /* Monitor to library. Whatever the guest had written comes first. */
    LINK_STOPPED = 32, /* struct link_stopped, then a line of text for CRASHED. The monitor resets or exits */
    LINK_ALARMED,      /* struct link_usage: an alarm that is not fatal went off */
    LINK_USAGE,        /* struct link_usage */
    LINK_SNAPSHOT,     /* a uint64_t offset, then bytes to write there; offsets rise, and gaps are zeros */
    LINK_SAVED,        /* uint64_t: the size of the snapshot, which is mapped from offset 0 of its file */
    LINK_FAULT,        /* text: the monitor failed, on the host's own evidence, and exits */
};

enum link_mode {
    LINK_BOOT,     /* SAVE gives a template */
    LINK_TEMPLATE, /* SAVE gives a delta over the template */
    LINK_DELTA,    /* likewise, and whole: no delta depends on another. Never resets */
};

struct link_start {
    uint32_t mode;
    uint32_t layer_count;
    uint32_t reusable;   /* reset after each job; otherwise exit */
    uint32_t namespaces; /* add empty namespaces to the jail */
};

/*
 * Times count from when it is set; 0 is no limit. Wall time is CPU time plus the time that the guest slept.
 */
struct link_alarm {
    uint64_t cpu_ns;
    uint64_t wall_ns;
    uint64_t fatal; /* stop the job, in place of sending ALARMED */
};

struct link_begin {
    struct link_alarm alarm;
    uint64_t memory_limit_bytes; /* of growth RAM */
    uint8_t entropy[32];
};

/* Since BEGIN. */
struct link_usage {
    uint64_t cpu_ns;
    uint64_t wall_ns;
    uint64_t memory_bytes; /* base pages written, and growth granted */
};

enum link_reason {
    LINK_FINISHED, /* by the guest's call */
    LINK_ENDED,    /* by END */
    LINK_TIMED_OUT,
    LINK_OUT_OF_MEMORY, /* the guest touched RAM that it was not granted */
    LINK_CRASHED,       /* a panic, a triple fault, a forbidden access, a broken queue */
};

struct link_stopped {
    struct link_usage usage;
    uint32_t reason;
    uint32_t reusable; /* the monitor is resetting, and BEGIN may follow at once */
};

#endif
