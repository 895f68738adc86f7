/* Counts of what has happened, for the metrics. Nothing is decided by them: what is true now, such as the
 * number of running calls, is kept by its owner. Only the event loop's thread touches them, but for the
 * atomic ones. */
#ifndef SERVICE_ACCOUNTING_METRICS_H
#define SERVICE_ACCOUNTING_METRICS_H

#include "service/runtime/errors.h"
#include "service/runtime/owner.h"

#define HISTOGRAM_BOUNDS 15
extern const double histogram_bounds_s[HISTOGRAM_BOUNDS];

struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1];
    double sum_s;
};

void histogram_add(struct histogram *histogram, double seconds);

enum execution_kind {
    EXECUTION_RUN,
    EXECUTION_GRADE,
    EXECUTION_CELL,
    EXECUTION_COMMAND,
    EXECUTION_BACKGROUND, /* whatever else in a sandbox used the network */
    EXECUTION_BUILD,      /* a step of a template's build */
    EXECUTION_KINDS
};

/* An execution ends with a mayfly_status, or with one of these. */
enum {
    EXECUTION_CANCELLED =
        MAYFLY_INTERNAL_ERROR + 1, /* its client left, or its sandbox was paused or killed */
    EXECUTION_OVERLOADED,
    EXECUTION_STATUSES
};

const char *execution_kind_name(enum execution_kind kind);
const char *execution_status_name(int status);

enum sandbox_step {
    SANDBOX_STEP_CREATE,
    SANDBOX_STEP_RESTORE,
    SANDBOX_STEP_SAVE,
    SANDBOX_STEPS
};

struct metrics {
    uint64_t executions[EXECUTION_KINDS][EXECUTION_STATUSES];
    struct histogram durations[EXECUTION_KINDS], sandbox_steps[SANDBOX_STEPS], queue_wait;
    uint64_t port_requests, port_bytes_in, port_bytes_out; /* "in" is into sandboxes */
    uint64_t audit_failures, saves_refused;
    _Atomic uint64_t denied_connections;
};

extern struct metrics metrics;

/* The part of some counts that is one key's. */
struct owner_metrics {
    uint64_t executions[EXECUTION_KINDS][EXECUTION_STATUSES];
    double execution_s[EXECUTION_KINDS];
    _Atomic uint64_t denied_connections;
};

struct owner_metrics *metrics_of(struct owner *owner);

#endif
