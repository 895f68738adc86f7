/* Creation that can be repeated: all of one owner's requests with the same Idempotency-Key get one sandbox.
 */
#include "frontends/e2b/e2b.h"
#include "frontends/nodes/pass.h"

static const char *key_of(const struct request *request)
{
    return request_header(request, "Idempotency-Key") ?: "";
}

static bool is_repeatable_by(const struct sandbox *sandbox, const struct owner *caller)
{
    return !sandbox->is_snapshot && sandbox->name[0] && owner_has(caller, sandbox->owner);
}

static struct sandbox *find_here(const struct request *request)
{
    const char *key = key_of(request);
    struct sandbox *sandbox = key[0] ? TAILQ_FIRST(&sandboxes) : NULL;
    while (sandbox && !(is_repeatable_by(sandbox, request->caller.owner) && strcmp(sandbox->name, key) == 0))
        sandbox = TAILQ_NEXT(sandbox, link);
    return sandbox;
}

/* A sandbox is locked until its start has succeeded or failed. After a failure, another repeat may be first.
 */
struct sandbox *e2b_find_earlier(const struct request *request)
{
    for (struct sandbox *sandbox; (sandbox = find_here(request)); sandbox_drop(&sandbox)) {
        sandbox_hold(sandbox);
        while (sandbox->locked)
            fiber_wait(&sandbox->changed, FIBER_NEVER);
        if (sandbox->state != SANDBOX_GONE)
            return sandbox;
    }
    return NULL;
}

static bool may_be_elsewhere(const struct request *request)
{
    return node_name() && key_of(request)[0] && !find_here(request);
}

bool e2b_take_over_repeated(struct request *request)
{
    if (!may_be_elsewhere(request))
        return false;
    char hash[SHA256_HEX_SIZE];
    sha256_hex(bytes_of_string(key_of(request)), hash);
    SCOPED(buffer_free) struct buffer question = {0};
    buffer_printf(&question, PEER_PATHS "repeated/%s?owner=%s", hash, request->caller.owner->name);
    return nodes_take_over(request, NULL, question.data);
}

bool e2b_take_over_repeatable(struct request *request)
{
    struct peer *chosen = may_be_elsewhere(request) && !request->peer ? nodes_choose(key_of(request)) : NULL;
    if (chosen)
        nodes_pass_on(request, chosen);
    return chosen;
}

bool e2b_has_earlier(struct request *request)
{
    const struct owner *caller = owner_named(request_query(request, "owner"));
    struct sandbox *sandbox = caller ? TAILQ_FIRST(&sandboxes) : NULL;
    for (char hash[SHA256_HEX_SIZE]; sandbox; sandbox = TAILQ_NEXT(sandbox, link)) {
        if (!is_repeatable_by(sandbox, caller))
            continue;
        sha256_hex(bytes_of_string(sandbox->name), hash);
        if (strcmp(hash, request->parameter) == 0)
            break;
    }
    return nodes_answer(request, sandbox);
}
