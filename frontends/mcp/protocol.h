/* MCP's JSON-RPC, whatever carries it. Both kinds of revision are served: with a handshake, and without. */
#ifndef MCP_PROTOCOL_H
#define MCP_PROTOCOL_H

#include "service/accounting/audit.h"

struct mcp_exchange {
    struct caller caller;
    bool over_http;
    const char *version_header, *method_header, *name_header; /* or NULL */

    struct buffer reply;                /* one line of JSON; empty if the message needs none */
    const struct mayfly_error *failure; /* why its sandbox cannot be reached, or NULL */
    int http_status;
};

/* Runs in a fiber. `message` is NULL if it could not be parsed, and then `parse_error` says why. */
void mcp_answer(struct mcp_exchange *exchange, yyjson_val *message, const struct mayfly_error *parse_error);

#endif
