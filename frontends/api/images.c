/* GET /v1/images: what `mayfly image list --json` prints, as one object. */
#include "frontends/api/api.h"
#include "service/jobs/image_tool.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"

/* Each listing starts a process, so requests take turns. */
static bool is_listing;
static struct fiber_condition listed;

static bool write_rows(struct buffer *reply, struct mayfly_error *error)
{
    struct image_tool tool = {0};
    if (!image_tool_start(&tool, (const char *[]){"list", "--json", NULL}, bytes_of_string(""), error))
        return false;
    while (image_tool_read(&tool)) {
        for (struct mayfly_bytes row; image_tool_take_line(&tool, &row);) {
            json_write_item(reply);
            buffer_append(reply, row.data, row.size);
        }
    }
    return image_tool_end(&tool) || mayfly_fail(error, MAYFLY_ERROR_INTERNAL,
                                                "`mayfly image list` failed: the server's stderr says why");
}

bool api_images(struct request *request)
{
    while (is_listing)
        fiber_wait(&listed, FIBER_NEVER);
    if (fiber_cancelled())
        return error_cancelled(&request->error);
    SCOPED(buffer_free) struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "default", settings.defaults.pool.image);
    member_json(&reply, "images", "[");
    is_listing = true;
    bool written = write_rows(&reply, &request->error);
    is_listing = false;
    fiber_broadcast(&listed);
    buffer_append_string(&reply, "]}");
    return written && request_reply_json(request, HTTP_OK, &reply);
}
