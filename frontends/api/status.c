/* The routes that describe the server: its health, its metrics, its API, and a page to try it on. */
#include "common/embed.h"
#include "common/fields.h"
#include "frontends/api/api.h"
#include "service/sandboxes/sandbox.h"

EMBED_TEXT(openapi_json, "frontends/api/openapi.json");
EMBED_TEXT(page_html, "frontends/page/index.html");
EMBED_TEXT(page_script, "frontends/page/page.js");

bool api_health(struct request *request)
{
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "status", "ok");
    member_string(&reply, "version", mayfly_version());
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool api_metrics(struct request *request)
{
    unsigned paused = 0, snapshots = 0;
    const struct sandbox *sandbox;
    TAILQ_FOREACH (sandbox, &sandboxes, link) {
        snapshots += sandbox->is_snapshot;
        paused += !sandbox->is_snapshot && sandbox->state == SANDBOX_PAUSED;
    }
    struct buffer reply = {0};
    metrics_write(&reply, paused, snapshots);
    return request_reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", &reply);
}

bool api_openapi(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "application/json", openapi_json);
}

bool api_page(struct request *request)
{
    /* A frame that shows a program's HTML inherits this, so that HTML can load nothing from anywhere. */
    request_add_header(
        request, "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    return request_reply_string(request, HTTP_OK, "text/html; charset=utf-8", page_html);
}

bool api_page_script(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "text/javascript; charset=utf-8", page_script);
}
