/* MCP's streamable HTTP transport: one message a POST, answered with plain JSON, and no session. */
#include "mcp/mcp.h"
#include "mcp/protocol.h"
#include "serve/core/fields.h"
#include "serve/http/request.h"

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
