/* E2B's control plane: what is done to a sandbox from outside, with the server's key. */
#include "common/fields.h"
#include "frontends/e2b/e2b.h"
#include "frontends/e2b/ports.h"
#include "frontends/e2b/secrets.h"
#include "service/secrets/header_rules.h"

#include <string.h>

enum {
    SNAPSHOT_NAME_MAX = 128
};

bool e2b_info(struct request *request)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    if (!sandbox || !sandbox_check_usable(sandbox, &request->error))
        return false;
    struct buffer reply = {0};
    e2b_write_detail(&reply, sandbox);
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_kill(struct request *request)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    if (!sandbox)
        return false;
    return sandbox_kill(sandbox) ? request_reply_empty(request, HTTP_NOCONTENT)
                                 : sandbox_check_usable(sandbox, &request->error);
}

bool e2b_connect(struct request *request)
{
    struct mayfly_error *error = &request->error;
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    yyjson_val *body = sandbox ? request_json(request) : NULL;
    double timeout_s;
    bool resumed;
    if (!body || !e2b_read_timeout(body, &timeout_s, error) || !e2b_require_memory(body, "memory", error) ||
        !e2b_check_size(body, sandbox->limits.memory_mib, error) ||
        !sandbox_connect(sandbox, timeout_s, &resumed, error))
        return false;
    struct buffer reply = {0};
    e2b_write_access(&reply, sandbox);
    bool must_be_created = strcmp(strrchr(request->path, '/'), "/resume") == 0;
    return request_reply_json(request, resumed || must_be_created ? HTTP_CREATED : HTTP_OK, &reply);
}

bool e2b_pause(struct request *request)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    yyjson_val *body = sandbox ? request_json(request) : NULL;
    return body && e2b_require_memory(body, "memory", &request->error) &&
           sandbox_pause(sandbox, PAUSE_ASKED, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}

bool e2b_set_timeout(struct request *request)
{
    struct mayfly_error *error = &request->error;
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    yyjson_val *body = sandbox ? request_json(request) : NULL;
    double timeout_s;
    if (!body || !field_required(body, "timeout", error) || !e2b_read_timeout(body, &timeout_s, error))
        return false;
    if (sandbox_set_timeout(sandbox, timeout_s, error))
        return request_reply_empty(request, HTTP_NOCONTENT);
    if (error->kind == SERVE_ERROR_NOT_RUNNING)
        error->kind = SERVE_ERROR_CONFLICT; /* a client would try again after a 502 */
    return false;
}

bool e2b_set_retention(struct request *request)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    yyjson_val *body = sandbox ? request_json(request) : NULL;
    double retention_s = 0;
    return body &&
           field_number(body, "pausedRetentionSeconds", 1, UINT32_MAX, &retention_s, &request->error) &&
           sandbox_set_retention(sandbox, retention_s, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}

/* Whoever chooses where a secret is sent can read it, and an admin may not read another's. */
static bool check_may_set(struct request *request, const struct sandbox *sandbox, const char *header_rules)
{
    return owner_has(request->caller.owner, sandbox->owner) || !header_rules_name_a_secret(header_rules) ||
           mayfly_fail(&request->error, SERVE_ERROR_FORBIDDEN,
                       "only the key that owns the sandbox may give it a rule that uses a secret");
}

bool e2b_set_network(struct request *request)
{
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    SCOPED(buffer_free) struct buffer network = {0};
    SCOPED(buffer_free) struct buffer header_rules = {0};
    yyjson_val *body = sandbox ? request_json(request) : NULL;
    return body && e2b_refuse_port_rules(body, &request->error) &&
           e2b_read_network(body, body, &network, &request->error) &&
           e2b_read_header_rules(body, &header_rules, &request->error) &&
           check_may_set(request, sandbox, header_rules.data) &&
           sandbox_set_network(sandbox, network.data, header_rules.data, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}

bool e2b_snapshot(struct request *request)
{
    struct mayfly_error *error = &request->error;
    SCOPED(sandbox_drop) struct sandbox *sandbox = e2b_named_sandbox(request);
    yyjson_val *body = sandbox ? request_json(request) : NULL;
    const char *name = "";
    if (!body || !field_string(body, "name", &name, error) || !e2b_require_memory(body, "memory", error))
        return false;
    if (strlen(name) > SNAPSHOT_NAME_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a snapshot's name may be at most %d bytes",
                           SNAPSHOT_NAME_MAX);
    SCOPED(sandbox_drop) struct sandbox *snapshot = snapshot_take(sandbox, name, false, error);
    if (!snapshot)
        return false;
    struct buffer reply = {0};
    e2b_write_snapshot(&reply, snapshot);
    return request_reply_json(request, HTTP_CREATED, &reply);
}

bool e2b_delete_snapshot(struct request *request)
{
    SCOPED(sandbox_drop) struct sandbox *snapshot = snapshot_find(request->caller.owner, request->parameter);
    if (!snapshot || !sandbox_kill(snapshot))
        return mayfly_fail(&request->error, MAYFLY_ERROR_NOT_FOUND, "the snapshot %.128s was not found",
                           request->parameter);
    return request_reply_empty(request, HTTP_NOCONTENT);
}

bool e2b_unsupported(struct request *request)
{
    return mayfly_fail(&request->error, SERVE_ERROR_UNSUPPORTED, "Mayfly does not support %s %.200s",
                       request->incoming.method, request->path);
}
