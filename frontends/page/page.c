/* Serves the files of this folder, which are built into the command. */
#include "frontends/page/page.h"

#include "common/embed.h"

EMBED_TEXT(page_html, "frontends/page/index.html");
EMBED_TEXT(page_server_script, "frontends/page/server.js");
EMBED_TEXT(page_results_script, "frontends/page/results.js");
EMBED_TEXT(page_lists_script, "frontends/page/lists.js");
EMBED_TEXT(page_script, "frontends/page/page.js");

bool page_send(struct request *request)
{
    /* A frame that shows a program's HTML inherits this, so that HTML can load nothing from anywhere. */
    request_add_header(
        request, "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    return request_reply_string(request, HTTP_OK, "text/html; charset=utf-8", page_html);
}

bool page_send_script(struct request *request)
{
    struct buffer script = {0};
    buffer_printf(&script, "%s\n%s\n%s\n%s", page_server_script, page_results_script, page_lists_script,
                  page_script);
    return request_reply(request, HTTP_OK, "text/javascript; charset=utf-8", &script);
}
