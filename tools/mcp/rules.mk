$(call host_objects,tools/mcp/protocol.c): tools/mcp/tools.json
