/* Finds which sandbox, and which of its ports, a request's head names. */
#include "frontends/e2b/e2b.h"
#include "frontends/e2b/ports.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"
#define USUAL_DOMAIN "localhost"

enum {
    ENVD_PORT = 49983,
    INTERPRETER_PORT = 49999,
    NAME_BYTES_MAX = 200, /* leaves room for PORT-ID in the 253 bytes of a host's name */
};

static char domain[NAME_BYTES_MAX + sizeof ":65535"] = USUAL_DOMAIN;

static uint16_t read_port(const char *text, size_t size)
{
    unsigned long number = strspn(text, DIGITS) == size && size <= 5 ? strtoul(text, NULL, 10) : 0;
    return number <= UINT16_MAX ? number : 0;
}

/* The last label of a name is not a number: that would make it an address, which has no names under it. */
static bool is_name(const char *text, size_t size)
{
    size_t start = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '.' && i > start)
            start = i + 1;
        else if (!isalnum((unsigned char)text[i]) && text[i] != '-')
            return false;
    }
    return size <= NAME_BYTES_MAX && start + strspn(text + start, DIGITS) < size;
}

bool e2b_set_domain(const char *given, const char *url, struct mayfly_error *error)
{
    const char *name = given ? given : USUAL_DOMAIN, *colon = name + strcspn(name, ":");
    if (!is_name(name, colon - name) || (*colon && !read_port(colon + 1, strlen(colon + 1))))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "--domain takes a name, and perhaps a port, such as sandboxes.example.com or "
                           "localhost:8080; not '%s'",
                           name);
    snprintf(domain, sizeof domain, "%s%s", name, strcasecmp(name, USUAL_DOMAIN) ? "" : strrchr(url, ':'));
    return true;
}

const char *e2b_domain(void)
{
    return domain;
}

/* The port that follows the name is not compared, since a proxy or a tunnel may stand in front. */
static bool is_domain(const char *text)
{
    size_t size = strcspn(text, ":");
    size -= size && text[size - 1] == '.';
    return size == strcspn(domain, ":") && strncasecmp(text, domain, size) == 0;
}

static bool read_host(const char *host, struct e2b_address *address)
{
    size_t digits = strspn(host, DIGITS), label = strcspn(host, ".");
    if (!digits || host[digits] != '-' || !host[label] || !is_domain(host + label + 1))
        return false;
    address->port = read_port(host, digits);
    for (size_t from = digits + 1, to = 0; from < label && to + 1 < sizeof address->id;)
        address->id[to++] = (char)tolower((unsigned char)host[from++]);
    return true;
}

static bool is_own_port(uint16_t port)
{
    return port == ENVD_PORT || port == INTERPRETER_PORT;
}

struct e2b_address e2b_read_address(const struct incoming *incoming)
{
    struct e2b_address address = {0};
    const char *host = evhttp_find_header(&incoming->headers, "Host");
    if (host && read_host(host, &address)) {
        address.place = is_own_port(address.port) ? E2B_ROUTES_HOST : E2B_PORT_HOST;
        return address;
    }
    const char *id = evhttp_find_header(&incoming->headers, "E2b-Sandbox-Id");
    const char *port = evhttp_find_header(&incoming->headers, "E2b-Sandbox-Port");
    snprintf(address.id, sizeof address.id, "%s", id ? id : "");
    address.port = port ? read_port(port, strlen(port)) : 0;
    address.place = port && !is_own_port(address.port) ? E2B_PORT_HEADERS : E2B_SERVER;
    return address;
}
