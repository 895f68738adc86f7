/* Finds the sandbox that a request is for, by its id and token or by a signed URL. */
#include "frontends/e2b/e2b.h"
#include "frontends/e2b/ports.h"
#include "frontends/nodes/pass.h"

#include <limits.h>
#include <sodium.h>
#include <stdlib.h>

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* E2B's scheme: "v1_" and the unpadded base64 of the SHA-256 of PATH:OPERATION:USER:TOKEN[:EXPIRY]. */
static bool is_signed_by(struct request *request, const char *operation, const struct sandbox *sandbox)
{
    const char *expiry = request_query(request, "signature_expiration");
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "%s:%s:%s:%s%s%s", or_empty(request_query(request, "path")), operation,
                  or_empty(request_query(request, "username")), sandbox_access_token(sandbox),
                  expiry ? ":" : "", or_empty(expiry));
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)text.data, text.size);
    buffer_truncate(&text, 0);
    buffer_append_string(&text, "v1_");
    base64_encode(&text, (struct mayfly_bytes){digest, sizeof digest});
    buffer_truncate(&text, strcspn(text.data, "="));
    return token_matches(request_query(request, "signature"), text.data);
}

static const char *operation_of(const struct request *request)
{
    return strcmp(request->incoming.method, "POST") == 0 ? "write" : "read";
}

/* A signed URL need not name its sandbox, and then each one's token is tried. */
static struct sandbox *find_signer(struct request *request, const char *operation, const char *id)
{
    bool has_room = strlen(or_empty(request_query(request, "path"))) < PATH_MAX &&
                    strlen(or_empty(request_query(request, "username"))) < 32 &&
                    strlen(or_empty(request_query(request, "signature_expiration"))) < 32;
    struct sandbox *sandbox = has_room ? TAILQ_FIRST(&sandboxes) : NULL;
    while (sandbox && (sandbox->is_snapshot || (id[0] && strcmp(id, sandbox->id) != 0) ||
                       !is_signed_by(request, operation, sandbox)))
        sandbox = TAILQ_NEXT(sandbox, link);
    return sandbox;
}

static bool is_signed(const struct request *request)
{
    return strcmp(request->path, "/files") == 0 && request_query(request, "signature");
}

static bool has_expired(const struct request *request)
{
    const char *expiry = request_query(request, "signature_expiration");
    return expiry && !(strtod(expiry, NULL) >= clock_epoch_s());
}

static bool check_signature(struct request *request, const char *id)
{
    if (has_expired(request))
        return mayfly_fail(&request->error, SERVE_ERROR_UNAUTHORIZED,
                           "signature is already expired"); /* E2B's words */
    /* The signature covers the user in the URL, and must not be lent to another in a header. */
    while (evhttp_remove_header(&request->incoming.headers, "Authorization") == 0)
        continue;
    struct sandbox *sandbox = find_signer(request, operation_of(request), id);
    if (!sandbox)
        return mayfly_fail(&request->error, SERVE_ERROR_UNAUTHORIZED,
                           "the URL's signature is wrong, or its sandbox is gone");
    request->sandbox = sandbox_hold(sandbox);
    request_set_owner(request, sandbox->owner);
    return true;
}

bool e2b_take_over_signed(struct request *request)
{
    if (!node_name() || !is_signed(request) || has_expired(request) ||
        find_signer(request, operation_of(request), ""))
        return false;
    SCOPED(buffer_free) struct buffer question = {0};
    buffer_printf(&question, PEER_PATHS "signed/%s%s", operation_of(request),
                  strchr(request->incoming.target.data, '?'));
    return nodes_take_over(request, NULL, question.data);
}

bool e2b_has_signer(struct request *request)
{
    return nodes_answer(request, find_signer(request, request->parameter, ""));
}

/* E2B's clients send no other token when they create, list, restart or remove a context. */
static bool takes_traffic_token(const struct request *request)
{
    return strncmp(request->caller.route, "/contexts", strlen("/contexts")) == 0;
}

static bool has_token(const struct request *request, const char *access_token, const char *traffic_token)
{
    return token_matches(request_header(request, "X-Access-Token"), access_token) ||
           (takes_traffic_token(request) &&
            token_matches(request_header(request, E2B_TRAFFIC_HEADER), traffic_token));
}

/* Where there are several keys, only a sandbox's own token can learn that the sandbox exists. */
static bool refuse(struct request *request, const struct sandbox *sandbox)
{
    struct mayfly_error *error = &request->error;
    if (sandbox && has_token(request, sandbox->access_token, sandbox->traffic_token))
        return mayfly_fail(error, SERVE_ERROR_UNAUTHORIZED, "the key that owns the sandbox was removed");
    bool shows_one = request_header(request, "X-Access-Token") || request_header(request, E2B_TRAFFIC_HEADER);
    if (owners_are_many() ? shows_one : !sandbox)
        return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING,
                           "the sandbox was not found"); /* clients look for these words */
    return mayfly_fail(error, SERVE_ERROR_UNAUTHORIZED, "the sandbox's access token is missing or wrong");
}

bool e2b_check_access(struct request *request)
{
    struct mayfly_error *error = &request->error;
    struct e2b_address address = e2b_read_address(&request->incoming);
    const char *id = address.id;
    if ((!id[0] || address.place == E2B_ROUTES_HOST) && is_signed(request))
        return check_signature(request, id);
    if (!id[0])
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the header E2b-Sandbox-Id must name a sandbox");
    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_find(NULL, id);
    if (!sandbox || !has_token(request, sandbox_access_token(sandbox), sandbox_traffic_token(sandbox)))
        return refuse(request, sandbox);
    request->sandbox = sandbox_hold(sandbox);
    request_set_owner(request, sandbox->owner);
    return true;
}

/* E2B's clients name a port, in a header or in the host, except in a signed URL. */
bool e2b_is_from_its_client(const struct request *request)
{
    return e2b_read_address(&request->incoming).port || request_query(request, "signature");
}
