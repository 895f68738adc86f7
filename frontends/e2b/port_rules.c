/* The members of a sandbox's "network" that concern its ports. They are fixed when it is created. */
#include "common/encoding.h"
#include "common/fields.h"
#include "frontends/e2b/ports.h"
#include "service/runtime/settings.h"

#include <stdio.h>

bool e2b_read_port_rules(yyjson_val *network, struct port_rules *rules, struct mayfly_error *error)
{
    bool is_public = !settings.private_ports, exposes_loopback = true;
    const char *host = "";
    if (!field_bool(network, "allowPublicTraffic", &is_public, error) ||
        !field_bool(network, "exposeLocalhostPorts", &exposes_loopback, error) ||
        !field_string(network, "maskRequestHost", &host, error))
        return false;
    static const char allowed[] = LETTERS_AND_DIGITS "-._:[]${}";
    if (host[strspn(host, allowed)] || strlen(host) >= sizeof rules->masked_host)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "\"maskRequestHost\" must be a host's name in ASCII, such as localhost:${PORT}");
    *rules = (struct port_rules){.is_private = !is_public, .hides_loopback = !exposes_loopback};
    snprintf(rules->masked_host, sizeof rules->masked_host, "%s", host);
    return true;
}

void e2b_write_port_rules(struct buffer *text, const struct port_rules *rules)
{
    if (rules->is_private)
        member_bool(text, "allowPublicTraffic", false);
    if (rules->hides_loopback)
        member_bool(text, "exposeLocalhostPorts", false);
    if (rules->masked_host[0])
        member_string(text, "maskRequestHost", rules->masked_host);
}

bool e2b_refuse_port_rules(yyjson_val *network, struct mayfly_error *error)
{
    static const char *const keys[] = {"allowPublicTraffic", "exposeLocalhostPorts", "maskRequestHost"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (json_get(network, keys[i]))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "\"%s\" can be given only when a sandbox is created", keys[i]);
    return true;
}
