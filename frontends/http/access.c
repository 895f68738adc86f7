/* The key, and the checks that keep a browser from being used against the server. */
#include "frontends/http/access.h"

#include "service/runtime/keys.h"

#include <arpa/inet.h>
#include <stdio.h>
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

static struct owner *find_owner(const struct request *request)
{
    static const char bearer[] = "Bearer ";
    if (!keys_are_needed())
        return &owner_default;
    const char *token = request_header_starts(request, "Authorization", bearer)
                            ? request_header(request, "Authorization") + strlen(bearer)
                            : NULL;
    return keys_find(request_header(request, "X-API-Key"))
               ?: keys_find(request_header(request, "X-Auth-Token"))
                      ?: keys_find(request_query(request, "key")) ?: keys_find(token);
}

bool access_check_key(struct request *request)
{
    struct owner *owner = find_owner(request);
    if (owner) {
        request_set_owner(request, owner);
        return true;
    }
    request_add_header(request, "WWW-Authenticate", "Bearer");
    return mayfly_fail(&request->error, SERVE_ERROR_UNAUTHORIZED,
                       "the server's key is missing or wrong: send it as Authorization: Bearer, X-API-Key, "
                       "X-Auth-Token or ?key=");
}
