/* MCP's streamable HTTP transport: one message a POST, answered with plain JSON, and no session. */
#include "frontends/http/request.h"
#include "frontends/mcp/mcp.h"
#include "frontends/mcp/protocol.h"

bool mcp_handle_request(struct request *request)
{
    struct mcp_exchange exchange = {.caller = request->caller,
                                    .over_http = true,
                                    .version_header = request_header(request, "MCP-Protocol-Version"),
                                    .method_header = request_header(request, "Mcp-Method"),
                                    .name_header = request_header(request, "Mcp-Name")};
    mcp_answer(&exchange, request_parse_value(request, request_body(request)), &request->error);
    return request_reply(request, exchange.http_status, exchange.reply.size ? "application/json" : NULL,
                         &exchange.reply);
}
