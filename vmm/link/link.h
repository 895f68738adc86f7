/*
 * The link between libmayfly and one monitor, the jailed process that holds a VM. It is a series of messages
 * over a Unix stream socket. Both ends come from one build, so it has no version. The monitor relays the
 * guest's stream without reading it. The library checks everything that a monitor sends, since a guest may
 * have taken the monitor over.
 *
 * A snapshot is a file that holds a VM's saved state. It is either a template, the state of a freshly started
 * image from which jobs start, or a delta, which holds what a sandbox has changed since its template.
 *
 * A monitor is either idle or running a job. It ignores all but BEGIN while idle, because a job
 * can stop while other messages are on their way. It exits when the socket closes.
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
    LINK_FD_DELTA,  /* the delta in LINK_DELTA mode, else any open file */
    LINK_FD_DISK,   /* an empty file with no name if the VM has a disk, else any open file */
    LINK_FD_LAYERS, /* the image's layers start here, bottom layer first */
};

struct link_header {
    uint32_t type;
    uint32_t size; /* of the payload that follows */
};

enum link_type {
    /* Library to monitor. */
    LINK_START = 1, /* struct link_start: sent first, and once; answered only by FAULT or RESTORED */
    LINK_BEGIN,     /* struct link_begin: starts a job, which runs until STOPPED */
    LINK_ALARM,     /* struct link_alarm: replaces the job's alarm; answered by USAGE */
    LINK_END,       /* stop the job now; answered by STOPPED */
    LINK_SAVE,      /* at the guest's next PARK, send a snapshot; then the job goes on */
    LINK_CAUGHT_UP, /* answers WAITING: the library has nothing more for the guest */
    LINK_HOLD,   /* uint32_t: while it is not 0, a guest that is ready to run waits, as it would for a core */
    LINK_EXTEND, /* uint64_t: nanoseconds that are added to both times of the alarm */
    LINK_POINT,  /* struct link_point: the guest's next PARK may become a starting point */

    LINK_DATA = 16,  /* either way: bytes of the guest's vsock stream */
    LINK_PAGES,      /* either way: struct link_pages, to be copied now, or as the answer to LIST_PAGES */
    LINK_LIST_PAGES, /* to the monitor: send PAGES just before this job's STOPPED */

    /* Monitor to library. Any DATA that the guest has written is sent before each of these. */
    /* struct link_stopped, then a line of text if the reason is CRASHED. The monitor then resets or exits. */
    LINK_STOPPED = 32,
    LINK_ALARMED,  /* struct link_usage: an alarm that is not fatal went off */
    LINK_USAGE,    /* struct link_usage */
    LINK_SNAPSHOT, /* a uint64_t offset, then bytes to write there; offsets rise, and gaps are zeros */
    LINK_SAVED,    /* uint64_t: the size of the snapshot, which is mapped from offset 0 of its file */
    LINK_FAULT,    /* text: the monitor has failed for a reason of the host's, and exits */

    /*
     * uint32_t: the job's count of DATA bytes so far, which wraps. The guest has taken them all, and says
     * that it awaits more. Its sleep is not charged until the answer comes, which is more DATA or else
     * CAUGHT_UP.
     */
    LINK_WAITING,

    /*
     * int32_t: 0, or the errno with which the host refused room for the files, and then the monitor exits.
     * A monitor that resumes a delta and has a disk sends this first, once it has copied the files there.
     */
    LINK_RESTORED,

    LINK_DECLINED, /* the guest has parked, but no starting point was taken, and the job goes on */
};

enum link_mode {
    LINK_BOOT,     /* boot the kernel; SAVE gives a template */
    LINK_TEMPLATE, /* start from a template; SAVE gives a delta over it */
    LINK_DELTA,    /* resume a delta, and never reset; SAVE gives a delta that needs only the template */
};

struct link_start {
    uint32_t mode;
    uint32_t layer_count;
    uint32_t reusable;   /* reset after each job; otherwise exit */
    uint32_t namespaces; /* add empty namespaces to the jail */
    uint32_t disk_mib;   /* the disk's quota, or 0 for none; a VM that has a disk is never reset */

    /*
     * Jobs write much of the template. So any number of its pages may stay hot, and a VM that is never reset
     * copies it whole.
     */
    uint32_t writes_much;
};

/*
 * Both times count from when the alarm is set, and 0 means no limit. Wall time is CPU time plus the time that
 * the guest slept, other than in waiting for the library.
 */
struct link_alarm {
    uint64_t cpu_ns;
    uint64_t wall_ns;
    uint64_t fatal; /* stop the job, in place of sending ALARMED */
};

struct link_begin {
    struct link_alarm alarm;
    uint64_t memory_limit_bytes; /* how much RAM the job may be granted beyond the template's */
    uint8_t entropy[32];
};

/*
 * The numbers of some pages of the template that a job has written. A new monitor that is told of them copies
 * them before the guest runs, which costs less than the guest's faults would.
 */
#define LINK_PAGES_MAX 255
struct link_pages {
    uint32_t count;
    uint32_t pages[LINK_PAGES_MAX];
};

/*
 * When a starting point is taken, the job stops with LINK_AT_POINT. Every later job of that monitor begins
 * there, and is charged what this one had used. The point is taken only if it is worth its cost: the job must
 * have used this much CPU time, and this much more for each MiB that it was granted.
 */
struct link_point {
    uint64_t cpu_ns, cpu_ns_per_mib;
};

/* The most RAM that the job may have been granted, since the monitor must copy it. */
#define LINK_POINT_GROWTH_MAX (128 << 20)

/* What the job has used since BEGIN. */
struct link_usage {
    uint64_t cpu_ns;
    uint64_t wall_ns;
    uint64_t memory_bytes; /* the template's pages that the job wrote, and the RAM that it was granted */
};

enum link_reason {
    LINK_FINISHED, /* the guest said that the job is over */
    LINK_ENDED,    /* the library sent END */
    LINK_TIMED_OUT,
    LINK_OUT_OF_MEMORY, /* the guest touched RAM that it was not granted */
    LINK_CRASHED,       /* a panic, a triple fault, a forbidden access, a broken queue */
    LINK_AT_POINT,
};

struct link_stopped {
    struct link_usage usage;
    uint32_t reason;
    uint32_t reusable; /* the monitor is resetting, and BEGIN may follow at once */
};

#endif
