/* The routes that describe the server: its health and its API. */
#include "common/embed.h"
#include "frontends/api/api.h"
#include "service/runtime/node.h"
#include "service/shared/shared.h"

#include <string.h>

EMBED_TEXT(openapi_json, "frontends/api/openapi.json");

bool api_health(struct request *request)
{
    if (!shared_check_started(&request->error))
        return false;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "status", "ok");
    member_string(&reply, "version", mayfly_version());
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

/* A lone server has no node to retire, so it does not offer that route. */
static char *describe_lone_server(void)
{
    yyjson_doc *whole = allocated(yyjson_read(openapi_json, strlen(openapi_json), 0));
    yyjson_mut_doc *lone = allocated(yyjson_doc_mut_copy(whole, NULL));
    yyjson_mut_obj_remove_key(yyjson_mut_obj_get(yyjson_mut_doc_get_root(lone), "paths"), "/v1/nodes/{name}");
    char *text = allocated(yyjson_mut_write(lone, YYJSON_WRITE_PRETTY_TWO_SPACES, NULL));
    yyjson_mut_doc_free(lone);
    yyjson_doc_free(whole);
    return text;
}

bool api_openapi(struct request *request)
{
    static const char *description;
    if (!description)
        description = node_name() ? openapi_json : describe_lone_server();
    return request_reply_string(request, HTTP_OK, "application/json", description);
}
