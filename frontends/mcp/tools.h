/* The tools that tools.json describes. */
#ifndef MCP_TOOLS_H
#define MCP_TOOLS_H

#include "service/accounting/audit.h"

/* Writes the members of the call's result, a failure included. False only if there is no such tool. */
bool mcp_call_tool(const char *name, yyjson_val *arguments, const struct caller *caller, bool takes_links,
                   struct buffer *result);

/* Writes the array of tools, with descriptions that fit this server. It may sleep. */
void mcp_write_tools(struct buffer *reply, const struct caller *caller);

#endif
