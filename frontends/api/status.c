/* The routes that describe the server: its health and its API. */
#include "common/embed.h"
#include "frontends/api/api.h"
#include "service/shared/shared.h"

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

bool api_openapi(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "application/json", openapi_json);
}
