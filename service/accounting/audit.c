/* Builds audit lines. They hold a hash of the code, never the code, its output or a credential. */
#include "service/accounting/audit.h"

#include "common/fields.h"
#include "common/files.h"
#include "service/runtime/fiber.h"
#include "service/runtime/token.h"
#include "service/runtime/work.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int log_fd = -1;
static bool failing;

bool audit_open(const char *path, struct mayfly_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot open the audit log %s: %s", path,
                           strerror(errno));
    if (log_fd >= 0)
        close(log_fd);
    log_fd = fd;
    return true;
}

/* It is sent back in a header, so it holds only visible ASCII. */
static bool is_trace_id(const char *text)
{
    size_t size = 0;
    while (text && text[size] > ' ' && text[size] <= '~')
        size++;
    return size && size <= TRACE_ID_MAX && !text[size];
}

void caller_identify(struct caller *caller, const char *traceparent, const char *trace_id)
{
    if (traceparent && sscanf(traceparent, "%*2[0-9a-f]-%32[0-9a-f]", caller->trace_id) == 1 &&
        token_is_well_formed(caller->trace_id))
        return;
    if (is_trace_id(trace_id))
        snprintf(caller->trace_id, sizeof caller->trace_id, "%s", trace_id);
    else
        token_make(caller->trace_id);
}

bool field_owner(yyjson_val *object, struct owner **owner, struct mayfly_error *error)
{
    const char *name = NULL;
    if (!field_string(object, "owner", &name, error))
        return false;
    struct owner *named = owner_named(name);
    if (!named)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "its \"owner\" is malformed");
    *owner = named;
    return true;
}

bool field_metadata(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error)
{
    if (!json_get(object, key))
        return true;
    if (!field_object(object, key, value, error))
        return false;
    if (!json_is_finite(*value)) /* readers of the log would refuse the line */
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" may not hold NaN or Infinity", key);
    SCOPED(buffer_free) struct buffer text = {0};
    json_write_value(&text, *value, 0);
    return text.size <= METADATA_BYTES_MAX ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" may be at most %d bytes of JSON", key,
                       METADATA_BYTES_MAX);
}

bool caller_read(struct caller *caller, yyjson_val *object, struct mayfly_error *error)
{
    const char *trace_id = NULL;
    if (!field_string(object, "trace_id", &trace_id, error))
        return false;
    if (trace_id && !is_trace_id(trace_id))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "\"trace_id\" must be 1 to %d visible ASCII characters", TRACE_ID_MAX);
    if (trace_id)
        caller_identify(caller, NULL, trace_id);
    return field_metadata(object, "metadata", &caller->metadata, error);
}

struct hashing {
    struct mayfly_bytes code;
    char hash[SHA256_HEX_SIZE];
};

static void hash_code(void *argument)
{
    struct hashing *hashing = argument;
    sha256_hex(hashing->code, hashing->hash);
}

void execution_begin(struct execution *execution, const struct caller *caller,
                     struct execution_subject subject)
{
    *execution = (struct execution){
        .begun = true, .owner = caller->owner, .kind = subject.kind, .began_s = clock_now_s()};
    if (log_fd < 0)
        return;
    struct buffer *line = &execution->line;
    buffer_append_byte(line, '{');
    member_time(line, "time", clock_epoch_s());
    member_string(line, "trace_id", caller->trace_id);
    member_string(line, "key", caller->owner->name);
    member_string(line, "route", caller->route);
    member_string(line, "kind", execution_kind_name(subject.kind));
    member_value(line, "metadata", caller->metadata);
    member_string(line, "sandbox", subject.sandbox_id);
    member_json(line, "sandbox_metadata", subject.sandbox_metadata ? subject.sandbox_metadata : "null");
    member_string(line, "image", subject.image);
    struct hashing hashing = {.code = subject.code};
    work_run_if_large(subject.code.size, hash_code, &hashing);
    member_string(line, "code_sha256", subject.kind == EXECUTION_BACKGROUND ? NULL : hashing.hash);
}

static void append_to_log(const struct buffer *line)
{
    /* A line that was cut short must not spoil the next. */
    bool written = (!failing || files_write_all(log_fd, bytes_of_string("\n"))) &&
                   files_write_all(log_fd, buffer_bytes(line));
    if (!written && !failing)
        report("cannot write to the audit log: %s", strerror(errno));
    failing = !written;
    metrics.audit_failures += failing;
}

void execution_end(struct execution *execution, int status, const struct mayfly_usage *usage,
                   struct egress *egress)
{
    if (!execution->begun)
        return;
    execution->begun = false;
    double duration_s = clock_now_s() - execution->began_s;
    metrics.executions[execution->kind][status]++;
    metrics_of(execution->owner)->executions[execution->kind][status]++;
    metrics_of(execution->owner)->execution_s[execution->kind] += duration_s;
    histogram_add(&metrics.durations[execution->kind], duration_s);

    struct buffer *line = &execution->line;
    if (!line->size)
        return;
    member_string(line, "status", execution_status_name(status));
    buffer_printf(line, ",\"duration_ms\":%.3f", duration_s * 1000);
    if (usage) {
        buffer_printf(line, ",\"cpu_ms\":%.3f", usage->cpu_ms);
        member_number(line, "memory_kib", usage->memory_kib);
    } else {
        buffer_append_string(line, ",\"cpu_ms\":null,\"memory_kib\":null");
    }
    if (execution->kind == EXECUTION_BUILD) /* another process makes its connections */
        buffer_append_string(line,
                             ",\"destinations\":null,\"unlisted_attempts\":null,\"denied_attempts\":null");
    else
        egress_take_destinations(egress, line);
    buffer_append_string(line, "}\n");
    append_to_log(line);
    buffer_free(line);
}

int execution_status_of(const struct mayfly_error *error)
{
    switch ((int)error->kind) {
    case SERVE_ERROR_OVERLOADED:
        return EXECUTION_OVERLOADED;
    case SERVE_ERROR_CANCELLED:
    case SERVE_ERROR_NOT_RUNNING:
        return EXECUTION_CANCELLED;
    case MAYFLY_ERROR_INVALID:
    case MAYFLY_ERROR_NOT_FOUND:
    case SERVE_ERROR_CONFLICT:
    case SERVE_ERROR_TOO_LARGE:
    case SERVE_ERROR_TOO_MANY:
        return MAYFLY_ERROR;
    default:
        return MAYFLY_INTERNAL_ERROR;
    }
}
