/* MCP's streamable HTTP transport: one message a POST, answered with plain JSON, and no session. */
#include "frontends/http/request.h"
#include "frontends/mcp/mcp.h"
#include "frontends/mcp/protocol.h"
#include "frontends/mcp/resources.h"
#include "frontends/nodes/pass.h"

static bool is_taken_over(struct request *request, yyjson_val *message)
{
    yyjson_val *params = json_get(message, "params");
    if (!yyjson_equals_str(json_get(message, "method"), "resources/read"))
        return nodes_take_over_sandbox(request, json_get_text(json_get(params, "arguments"), "sandbox_id"));
    char id[TOKEN_SIZE];
    SCOPED(buffer_free) struct buffer path = {0};
    return resource_read_uri(json_get_text(params, "uri"), id, &path, &request->error) &&
           nodes_take_over_sandbox(request, id);
}

bool mcp_handle_request(struct request *request)
{
    struct mcp_exchange exchange = {.caller = request->caller,
                                    .over_http = true,
                                    .version_header = request_header(request, "MCP-Protocol-Version"),
                                    .method_header = request_header(request, "Mcp-Method"),
                                    .name_header = request_header(request, "Mcp-Name")};
    yyjson_val *message = request_parse_value(request, request_body(request));
    if (node_name() && is_taken_over(request, message)) {
        if (request->replied)
            return true;
        exchange.failure = &request->error; /* some clients end their session at any status but 200 */
    }
    mcp_answer(&exchange, message, &request->error);
    return request_reply(request, exchange.http_status, exchange.reply.size ? "application/json" : NULL,
                         &exchange.reply);
}
