/* What is taken out of a request on its way into a guest, and out of the guest's reply. */
#include "frontends/e2b/ports.h"
#include "frontends/http/forward.h"
#include "service/runtime/keys.h"
#include "service/runtime/node.h"

#include <stdlib.h>
#include <strings.h>

#define PORT_PLACEHOLDER "${PORT}"

/* A redirect may bring one sandbox's token to another's port, so every sandbox's is looked for.
 * A node does not know the tokens of the others, and goes by the form. */
static bool is_access_token(const char *value)
{
    if (node_name())
        return token_is_well_formed(value);
    const struct sandbox *sandbox = token_is_well_formed(value) ? TAILQ_FIRST(&sandboxes) : NULL;
    while (sandbox && !token_matches(value, sandbox_access_token(sandbox)))
        sandbox = TAILQ_NEXT(sandbox, link);
    return sandbox;
}

/* The guest's program may use the same headers for keys of its own, so those are judged by their values. */
static bool holds_secret(const struct evkeyval *header, const struct sandbox *sandbox)
{
    static const char bearer[] = "Bearer ";
    const char *value = header->value;
    if (strncasecmp(value, bearer, strlen(bearer)) == 0)
        value += strlen(bearer);
    return keys_find(value) || token_matches(value, sandbox_access_token(sandbox)) ||
           token_matches(value, sandbox_traffic_token(sandbox));
}

static bool query_holds_key(const char *target)
{
    bool found = false;
    for (const char *at = strchr(target, '?'); at && !found; at = strchr(at + 1, '&')) {
        if (strncasecmp(at + 1, "key=", strlen("key=")) != 0)
            continue;
        const char *start = at + 1 + strlen("key=");
        char *encoded = allocated(strndup(start, strcspn(start, "&#")));
        char *value = allocated(evhttp_uridecode(encoded, true, NULL));
        found = keys_find(value);
        free(value);
        free(encoded);
    }
    return found;
}

static void write_masked_host(struct buffer *host, const char *mask, uint16_t port)
{
    for (const char *mark; (mark = strstr(mask, PORT_PLACEHOLDER)); mask = mark + strlen(PORT_PLACEHOLDER))
        buffer_printf(host, "%.*s%u", (int)(mark - mask), mask, port);
    buffer_append_string(host, mask);
}

bool e2b_edit_port_request(struct request *request, uint16_t port)
{
    if (query_holds_key(buffer_data(&request->incoming.target)))
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "the URL holds the server's key, which is never passed into a sandbox");
    const char *mask = request->sandbox->ports.masked_host, *host = request_header(request, "Host");
    SCOPED(buffer_free) struct buffer masked = {0};
    write_masked_host(&masked, mask[0] ? mask : "localhost:" PORT_PLACEHOLDER, port);

    struct evkeyvalq kept = TAILQ_HEAD_INITIALIZER(kept), *headers = &request->incoming.headers;
    evhttp_add_header(&kept, "Host", mask[0] || !host ? masked.data : host);
    if (mask[0] && host)
        evhttp_add_header(&kept, "X-Forwarded-Host", host);
    if (request->is_secure && !request_header(request, "X-Forwarded-Proto"))
        evhttp_add_header(&kept, "X-Forwarded-Proto", "https");
    const char *token = request_header(request, "X-Access-Token");
    bool has_token = token && is_access_token(token);
    const struct evkeyval *header;
    TAILQ_FOREACH (header, headers, next) {
        const char *name = header->key;
        if (strcasecmp(name, "Host") != 0 && strncasecmp(name, "E2b-", strlen("E2b-")) != 0 &&
            !(mask[0] && strcasecmp(name, "X-Forwarded-Host") == 0) &&
            !(has_token && strcasecmp(name, "X-Access-Token") == 0) &&
            !holds_secret(header, request->sandbox))
            evhttp_add_header(&kept, name, header->value);
    }
    evhttp_clear_headers(headers);
    TAILQ_CONCAT(headers, &kept, next);
    return true;
}

/* Without its Domain attribute, a cookie goes back only to the host that set it. */
static void confine_cookie(char *cookie)
{
    char *to = cookie + strcspn(cookie, ";");
    for (const char *from = to; *from;) {
        size_t size = 1 + strcspn(from + 1, ";");
        const char *name = from + 1 + strspn(from + 1, " \t");
        if (strncasecmp(name, "Domain", strlen("Domain")) != 0)
            to = (char *)memmove(to, from, size) + size;
        from += size;
    }
    *to = '\0';
}

/* A browser clears cookies for a whole domain. A proxy in front would obey the X- headers itself. */
static void remove_far_reaching(struct evkeyvalq *headers)
{
    static const char *const names[] = {"Alt-Svc",          "Clear-Site-Data", "Set-Cookie2",
                                        "X-Accel-Redirect", "X-Accel-Expires", "X-Sendfile"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        forward_remove_header(headers, names[i]);
}

void e2b_edit_reply_by_host(struct evkeyvalq *headers)
{
    remove_far_reaching(headers);
    struct evkeyval *header;
    TAILQ_FOREACH (header, headers, next)
        if (strcasecmp(header->key, "Set-Cookie") == 0)
            confine_cookie(header->value);
}

/* This reply seems to come from the server itself. It may not be kept, run as a page, or set anything. */
void e2b_edit_reply_by_headers(struct evkeyvalq *headers)
{
    static const char *const names[] = {"Access-Control-Allow-Origin",
                                        "Cache-Control",
                                        "CDN-Cache-Control",
                                        "Expires",
                                        "NEL",
                                        "Report-To",
                                        "Reporting-Endpoints",
                                        "Service-Worker-Allowed",
                                        "Set-Cookie",
                                        "Strict-Transport-Security",
                                        "Surrogate-Control",
                                        "X-Content-Type-Options"};
    remove_far_reaching(headers);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        forward_remove_header(headers, names[i]);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "Content-Security-Policy", "sandbox");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
}
