/*
 * The server must find in a head just what the proxy found. So whatever could be read in two ways is refused,
 * and the lines that say where a request goes and where it ends are the proxy's own.
 */
#include "proxy/head.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define SCHEME "https://"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_HEADER(name, head)                                                                          \
    for (const char *name = after((head)->strings.data);                                                     \
         (name) < (head)->strings.data + (head)->strings.size; (name) = after(after(name)))
/* NOLINTEND(bugprone-macro-parentheses) */

static const char *after(const char *string)
{
    return string + strlen(string) + 1;
}

/* Returns how many headers have the name. `value` becomes the last one's, or "". */
static size_t find(const struct head *head, const char *wanted, const char **value)
{
    size_t count = 0;
    *value = "";
    FOR_EACH_HEADER (name, head) {
        if (strcasecmp(name, wanted) == 0) {
            *value = after(name);
            count++;
        }
    }
    return count;
}

bool head_names(const struct proxy_destination *destination, const char *name, size_t length)
{
    length -= length && name[length - 1] == '.';
    return length == strlen(destination->name) && strncasecmp(name, destination->name, length) == 0;
}

/* An authority is NAME or NAME:PORT. */
static bool is_authority_of(const struct proxy_destination *destination, const char *text, size_t length)
{
    char port[sizeof ":65535"];
    size_t port_length = snprintf(port, sizeof port, ":%u", destination->port);
    if (length > port_length && memcmp(text + length - port_length, port, port_length) == 0)
        length -= port_length;
    return head_names(destination, text, length);
}

static bool has_control(const char *text, char allowed)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != allowed)
            return true;
    return false;
}

static bool is_plain(const struct head *head)
{
    FOR_EACH_HEADER (name, head)
        if (!name[0] || has_control(name, 0) || strpbrk(name, " :") || has_control(after(name), '\t'))
            return false;
    return !has_control(head->strings.data, 0) && !strchr(head->strings.data, ' ');
}

static struct refusal check_destination(struct head *head, const llhttp_t *parser,
                                        const struct proxy_destination *destination)
{
    if (find(head, "host", &head->host) != 1)
        return (struct refusal){400, "a request must have exactly one Host header"};
    if (!is_authority_of(destination, head->host, strlen(head->host)))
        return (struct refusal){421, "the Host header is not the name that was connected to"};
    head->path = head->strings.data;
    if (head->path[0] == '/' || (parser->method == HTTP_OPTIONS && strcmp(head->path, "*") == 0))
        return (struct refusal){0};
    if (strncasecmp(head->path, SCHEME, strlen(SCHEME)) == 0) {
        const char *authority = head->path + strlen(SCHEME);
        size_t length = strcspn(authority, "/");
        head->path = authority[length] ? authority + length : "/";
        if (is_authority_of(destination, authority, length))
            return (struct refusal){0};
    }
    return (struct refusal){421, "the request's target is not at the name that was connected to"};
}

static struct refusal check_framing(struct head *head, llhttp_t *parser)
{
    const char *coding, *length, *upgrade;
    size_t codings = find(head, "transfer-encoding", &coding),
           lengths = find(head, "content-length", &length);
    head->is_chunked = parser->flags & F_CHUNKED;
    if (codings != head->is_chunked ||
        (codings && (strcasecmp(coding, "chunked") != 0 || !parser->http_minor)))
        return (struct refusal){400, "the only Transfer-Encoding that is passed on is HTTP/1.1's chunked"};
    if (lengths + codings > 1 || (lengths && !(parser->flags & F_CONTENT_LENGTH)))
        return (struct refusal){400, "the length of the request's body is unclear"};
    head->has_body = head->is_chunked || parser->content_length;
    head->wants_websocket = parser->upgrade && parser->method == HTTP_GET && parser->http_minor &&
                            !head->has_body && find(head, "upgrade", &upgrade) == 1 &&
                            strcasecmp(upgrade, "websocket") == 0;

    /* A server that ignores a body takes it for a request, whose own body could then be the next one's head.
     */
    bool expects_body =
        parser->method == HTTP_POST || parser->method == HTTP_PUT || parser->method == HTTP_PATCH;
    head->is_last =
        !parser->http_minor || !llhttp_should_keep_alive(parser) || (head->has_body && !expects_body);
    return (struct refusal){0};
}

struct refusal head_check(struct head *head, llhttp_t *parser, const struct proxy_destination *destination)
{
    if (parser->http_major != 1)
        return (struct refusal){505, "a name that has a header rule takes only HTTP/1"};
    if (parser->method == HTTP_CONNECT || parser->method == HTTP_TRACE)
        return (struct refusal){405, "a name that has a header rule takes neither CONNECT nor TRACE"};
    if (!is_plain(head))
        return (struct refusal){400, "the request's head holds a character that it may not"};
    struct refusal refusal = check_destination(head, parser, destination);
    return refusal.status ? refusal : check_framing(head, parser);
}

/* Servers that follow CGI take _ and - for the same. */
static bool is_same_name(const char *first, const char *second)
{
    for (; *first && *second; first++, second++)
        if (tolower((unsigned char)*first) != tolower((unsigned char)*second) &&
            !(strchr("-_", *first) && strchr("-_", *second)))
            return false;
    return *first == *second;
}

/* Takes the next header off an answer. False at its end. */
static bool take_header(const char **rule, const char *parts[PROXY_HEADER_PARTS])
{
    if (!**rule)
        return false;
    for (size_t i = 0; i < PROXY_HEADER_PARTS; i++, *rule = after(*rule))
        parts[i] = *rule;
    return true;
}

static bool is_passed_on(const char *name, const char *rule)
{
    static const char *const own[] = {PROXY_OWN_HEADERS};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (is_same_name(name, own[i]))
            return false;
    for (const char *parts[PROXY_HEADER_PARTS]; take_header(&rule, parts);)
        if (is_same_name(name, parts[PROXY_HEADER_NAME]))
            return false;
    return true;
}

/* A condition holds a placeholder that the guest may not know, so the time taken must not depend on a guess.
 */
static bool meets_condition(const struct head *head, const char *name, const char *condition)
{
    const char *value;
    if (find(head, name, &value) != 1 || strlen(value) != strlen(condition))
        return false;
    volatile unsigned char difference = 0;
    for (size_t i = 0; condition[i]; i++)
        difference |= value[i] ^ condition[i];
    return !difference;
}

struct refusal head_write(struct buffer *text, const struct head *head, llhttp_t *parser, const char *rule)
{
    buffer_printf(text, "%s %s HTTP/1.%u\r\nHost: %s\r\n", llhttp_method_name(parser->method), head->path,
                  parser->http_minor, head->host);
    if (head->is_chunked)
        buffer_append_string(text, "Transfer-Encoding: chunked\r\n");
    else if (parser->flags & F_CONTENT_LENGTH)
        buffer_printf(text, "Content-Length: %" PRIu64 "\r\n", parser->content_length);
    if (head->wants_websocket)
        buffer_append_string(text, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (head->is_last)
        buffer_append_string(text, "Connection: close\r\n");

    FOR_EACH_HEADER (name, head)
        if (is_passed_on(name, rule))
            buffer_printf(text, "%s: %s\r\n", name, after(name));
    for (const char *parts[PROXY_HEADER_PARTS]; take_header(&rule, parts);) {
        const char *name = parts[PROXY_HEADER_NAME], *condition = parts[PROXY_HEADER_CONDITION];
        if (condition[0] && !meets_condition(head, name, condition))
            continue;
        if (parts[PROXY_HEADER_PROBLEM][0])
            return (struct refusal){502, parts[PROXY_HEADER_PROBLEM]};
        buffer_printf(text, "%s: %s\r\n", name, parts[PROXY_HEADER_VALUE]);
    }
    buffer_append_string(text, "\r\n");
    return (struct refusal){0};
}
