/* The Model Context Protocol, on the server's own sandboxes: `mayfly mcp` on stdio, and POST /mcp. */
#ifndef MCP_MCP_H
#define MCP_MCP_H

#include <stdbool.h>

int mcp_main(int argc, char **argv);

struct request;
bool mcp_handle_request(struct request *request);

#endif
