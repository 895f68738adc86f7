/*
 * Keys, sandboxes' tokens, signed URLs, and the checks that keep a browser from being used against the
 * server.
 */
#include "frontends/access.h"

#include "common/fields.h"
#include "service/runtime/settings.h"
#include "service/sandboxes/sandbox.h"

#include <arpa/inet.h>
#include <limits.h>
#include <sodium/crypto_hash_sha256.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool access_check_origin(struct request *request)
{
    const char *origin = request_header(request, "Origin"), *host = request_header(request, "Host");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    return !origin || (authority && host && strcasecmp(authority + 3, host) == 0) ||
           mayfly_fail(&request->error, SERVE_ERROR_FORBIDDEN, "requests from another origin are refused");
}

static bool names_loopback(const char *host)
{
    char name[64];
    struct in_addr address;
    size_t size = host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    if (size >= sizeof name || size > strlen(host))
        return false;
    snprintf(name, sizeof name, "%.*s", (int)size, host);
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

bool access_check_host(struct request *request)
{
    const char *host = request_header(request, "Host");
    return !host || names_loopback(host) ||
           mayfly_fail(&request->error, SERVE_ERROR_FORBIDDEN,
                       "without a key, this server answers only to localhost and loopback addresses");
}

bool access_check_key(struct request *request)
{
    static const char bearer[] = "Bearer ";
    const char *key = settings.api_key;
    if (!key || secret_matches(request_header(request, "X-API-Key"), key) ||
        secret_matches(request_query(request, "key"), key) ||
        (request_header_starts(request, "Authorization", bearer) &&
         secret_matches(request_header(request, "Authorization") + strlen(bearer), key)))
        return true;
    if (request->http)
        request_add_header(request, "WWW-Authenticate", "Bearer");
    return mayfly_fail(
        &request->error, SERVE_ERROR_UNAUTHORIZED,
        "the server's key is missing or wrong: send it as Authorization: Bearer, X-API-Key or ?key=");
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* E2B's scheme: "v1_" and the unpadded base64 of the SHA-256 of PATH:OPERATION:USER:TOKEN[:EXPIRY]. */
static bool is_signed_by(struct request *request, const struct sandbox *sandbox)
{
    const char *expiry = request_query(request, "signature_expiration");
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "%s:%s:%s:%s%s%s", or_empty(request_query(request, "path")),
                  strcmp(request->method, "POST") == 0 ? "write" : "read",
                  or_empty(request_query(request, "username")), sandbox->access_token, expiry ? ":" : "",
                  or_empty(expiry));
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)text.data, text.size);
    buffer_truncate(&text, 0);
    buffer_append_string(&text, "v1_");
    base64_encode(&text, (struct mayfly_bytes){digest, sizeof digest});
    buffer_truncate(&text, strcspn(text.data, "="));
    return secret_matches(request_query(request, "signature"), text.data);
}

/* A signed URL does not name its sandbox, so each one's token is tried. */
static bool check_signature(struct request *request)
{
    const char *expiry = request_query(request, "signature_expiration");
    if (expiry && !(strtod(expiry, NULL) >= clock_epoch_s()))
        return mayfly_fail(&request->error, SERVE_ERROR_UNAUTHORIZED, "the signed URL has expired");
    /* The signature covers the user in the URL, and must not be lent to another in a header. */
    while (evhttp_remove_header(request->headers, "Authorization") == 0)
        continue;
    bool has_room = strlen(or_empty(request_query(request, "path"))) < PATH_MAX &&
                    strlen(or_empty(request_query(request, "username"))) < 32 &&
                    strlen(or_empty(expiry)) < 32;
    struct sandbox *sandbox;
    TAILQ_FOREACH (sandbox, &sandboxes, link) {
        if (has_room && !sandbox->is_snapshot && is_signed_by(request, sandbox)) {
            request->sandbox = sandbox_hold(sandbox);
            return true;
        }
    }
    return mayfly_fail(&request->error, SERVE_ERROR_UNAUTHORIZED,
                       "the URL's signature is wrong, or its sandbox is gone");
}

bool access_check_sandbox(struct request *request)
{
    struct mayfly_error *error = &request->error;
    const char *id = request_header(request, "E2b-Sandbox-Id");
    if (!id && strcmp(request->path, "/files") == 0 && request_query(request, "signature"))
        return check_signature(request);
    if (!id)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the header E2b-Sandbox-Id must name a sandbox");
    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_find(id);
    if (!sandbox)
        return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING,
                           "the sandbox was not found"); /* clients look for these words */
    if (!secret_matches(request_header(request, "X-Access-Token"), sandbox->access_token) &&
        !secret_matches(request_header(request, "E2B-Traffic-Access-Token"), sandbox->traffic_token))
        return mayfly_fail(error, SERVE_ERROR_UNAUTHORIZED, "the sandbox's access token is missing or wrong");
    request->sandbox = sandbox_hold(sandbox);
    return true;
}
