/* A sandbox's files as MCP's resources, which an application fetches without showing them to its model. */
#ifndef MCP_RESOURCES_H
#define MCP_RESOURCES_H

#include "service/accounting/audit.h"
#include "service/runtime/token.h"

#include <mayfly.h>

#define RESOURCE_PREFIX "mayfly://sandbox/"
#define RESOURCE_TEMPLATES                                                                                   \
    "[{\"uriTemplate\":\"" RESOURCE_PREFIX "{sandbox_id}{+path}\",\"name\":\"file\","                        \
    "\"description\":\"A file in a sandbox, by its absolute path.\"}]"

void resource_write_uri(struct buffer *uri, const char *sandbox_id, const char *absolute_path);
bool resource_read_uri(const char *uri, char id[TOKEN_SIZE], struct buffer *path, struct mayfly_error *error);
const char *resource_type_of(const char *path);

/* Writes the member "contents" of the result. */
bool resource_read(const struct caller *caller, const char *uri, struct buffer *result,
                   struct mayfly_error *error);

#endif
