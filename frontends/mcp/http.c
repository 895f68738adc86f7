/* MCP's streamable HTTP transport: one message a POST, answered with plain JSON, and no session. */
#include "common/fields.h"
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
    SCOPED(document_free) yyjson_doc *message = json_parse(request_body(request), &request->error);
    mcp_answer(&exchange, yyjson_doc_get_root(message), &request->error);
    return request_reply(request, exchange.http_status, exchange.reply.size ? "application/json" : NULL,
                         &exchange.reply);
}
