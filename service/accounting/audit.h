/* Accounts for each execution: in the metrics, and as one JSON line in the audit log if there is one. */
#ifndef SERVICE_ACCOUNTING_AUDIT_H
#define SERVICE_ACCOUNTING_AUDIT_H

#include "common/json.h"
#include "common/report.h"
#include "common/string_list.h"
#include "service/accounting/egress.h"
#include "service/accounting/metrics.h"
#include "service/runtime/owner.h"

#define TRACE_ID_MAX 128
#define METADATA_BYTES_MAX 65536

/* Who asks. */
struct caller {
    struct owner *owner; /* of its key, or of the sandbox whose token it has; NULL if it showed neither */
    const char *route;
    char trace_id[TRACE_ID_MAX + 1];
    yyjson_val *metadata; /* or NULL */
};

/* Takes the trace id from a W3C traceparent or from `trace_id`, if either is usable; else makes one up. */
void caller_identify(struct caller *caller, const char *traceparent, const char *trace_id);

/* Reads the members "trace_id" and "metadata". */
bool caller_read(struct caller *caller, yyjson_val *object, struct mayfly_error *error);

/* Reads the member "owner" of something stored. Without one, that is owner_default. */
bool field_owner(yyjson_val *object, struct owner **owner, struct mayfly_error *error);

/* Reads an object that may go into the log. */
bool field_metadata(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error);

struct execution {
    bool begun;
    struct owner *owner;
    enum execution_kind kind;
    double began_s;
    struct buffer line;
};

struct execution_subject {
    enum execution_kind kind;
    const char *image;
    struct mayfly_bytes code;
    const char *sandbox_id, *sandbox_metadata; /* or NULL */
};

/* It sleeps if the code is large, which that of a sandbox's command never is. */
void execution_begin(struct execution *execution, const struct caller *caller,
                     struct execution_subject subject);

/* `usage` and `egress` may be NULL. Does nothing unless the execution has begun and not yet ended. */
void execution_end(struct execution *execution, int status, const struct mayfly_usage *usage,
                   struct egress *egress);

/* The status of an execution that failed with this error before it had a result. */
int execution_status_of(const struct mayfly_error *error);

/* Opens the log for appending. A second call moves to a new file, after the old one was rotated away. */
bool audit_open(const char *path, struct mayfly_error *error);

#endif
