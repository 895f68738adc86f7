/* Passes a request to a program in a sandbox. The errors have the words and members of E2B's proxy. */
#include "frontends/e2b/ports.h"

#include "frontends/http/budget.h"
#include "frontends/http/relay.h"
#include "service/sandboxes/port.h"

bool e2b_check_port_access(struct request *request)
{
    struct mayfly_error *error = &request->error;
    struct e2b_address address = e2b_read_address(&request->incoming);
    if (!address.id[0])
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the header E2b-Sandbox-Id must name a sandbox");
    if (!address.port)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a sandbox's port is a number from 1 to 65535");
    buffer_truncate(&request->error_members, 0);
    buffer_append_byte(&request->error_members, '{');
    member_string(&request->error_members, "sandboxId", address.id);
    member_number(&request->error_members, "port", address.port);

    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_find(NULL, address.id);
    if (!sandbox)
        return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING, "The sandbox was not found");
    const char *token = request_header(request, E2B_TRAFFIC_HEADER);
    if ((sandbox->ports.is_private || sandbox->owner->is_revoked) &&
        !token_matches(token, sandbox_traffic_token(sandbox)))
        return mayfly_fail(
            error, SERVE_ERROR_FORBIDDEN,
            "Sandbox is secured with traffic access token. %s header 'e2b-traffic-access-token' is %s",
            token ? "Provided token in" : "Token", token ? "invalid" : "missing");
    request->sandbox = sandbox_hold(sandbox);
    request_set_owner(request, sandbox->owner);
    return true;
}

bool e2b_pass_to_port(struct request *request)
{
    struct mayfly_error *error = &request->error;
    struct e2b_address address = e2b_read_address(&request->incoming);
    if (strcmp(request->incoming.method, "CONNECT") == 0)
        return mayfly_fail(error, SERVE_ERROR_UNSUPPORTED, "a sandbox's port takes no CONNECT");
    if (!budget_check(BUDGET_REPLIES, request->payer, error) || !e2b_edit_port_request(request, address.port))
        return false;

    metrics.port_requests++;
    SCOPED(port_end) struct port port = {0};
    struct far_end guest = {
        .fd = port_open(&port, request->sandbox, address.port, error),
        .is_cut = &port.call.cut,
        .edit_reply = address.place == E2B_PORT_HOST ? e2b_edit_reply_by_host : e2b_edit_reply_by_headers,
        .sent_bytes = &metrics.port_bytes_in,
        .received_bytes = &metrics.port_bytes_out,
    };
    if (guest.fd >= 0 && relay_exchange(request, &guest))
        return true;
    if (port.call.cut)
        *error = port.call.cut_error;
    return false;
}
