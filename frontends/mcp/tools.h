/* The tools that tools.json describes. */
#ifndef MCP_TOOLS_H
#define MCP_TOOLS_H

#include "service/accounting/audit.h"

/* Writes the members of the call's result, a failure included. False only if there is no such tool. */
bool mcp_call_tool(const char *name, yyjson_val *arguments, const struct caller *caller,
                   struct buffer *result);

/* Whether an image has a language that run_python and run_command do not serve. */
bool mcp_has_more_languages(void);

#endif
