/* What the tools share: finding their sandbox, and wording a result as clipped text and images. */
#include "frontends/mcp/use.h"

#include "common/fields.h"
#include "service/runtime/settings.h"
#include "service/sandboxes/sandbox.h"

enum {
    IMAGES_MAX = 8,
    IDLE_LIFE_S = 3600,
    PAUSED_LIFE_S = 24 * 3600, /* after the server has shut down */
};

bool add_image(struct use *use, const char *mime_type, struct mayfly_bytes base64)
{
    if (!base64.size)
        return false;
    SCOPED(buffer_free) struct buffer decoded = {0};
    if (use->image_count == IMAGES_MAX || base64.size > IMAGE_BYTES_MAX || !base64_decode(&decoded, base64)) {
        buffer_append_string(&use->text, "[An image was left out: too many, too large or malformed.]\n");
        return true;
    }
    use->image_count++;
    buffer_append_string(&use->blocks, ",{\"type\":\"image\"");
    member_string(&use->blocks, "mimeType", mime_type);
    member_base64(&use->blocks, "data", buffer_bytes(&decoded));
    buffer_append_byte(&use->blocks, '}');
    return true;
}

bool start_sandbox(struct use *use, bool temporary)
{
    struct sandbox *sandbox = use->sandbox = sandbox_new(use->caller->owner);
    sandbox_set(&sandbox->image, settings.defaults.pool.image);
    sandbox_set(&sandbox->made_from, "base");
    sandbox->limits = settings.defaults.limits;
    sandbox->limits.network = NULL;
    settings_equip_sandbox(&sandbox->limits, sandbox->image, settings.defaults.has_disk);
    sandbox->temporary = temporary;
    sandbox->timeout_s = temporary ? settings.max_life_s : IDLE_LIFE_S;
    sandbox->retention_s = PAUSED_LIFE_S;
    return sandbox_start(sandbox, NULL, &use->error);
}

bool connect_sandbox(struct use *use, const char *id)
{
    use->sandbox = sandbox_find(use->caller->owner, id);
    if (!use->sandbox)
        return mayfly_fail(
            &use->error, MAYFLY_ERROR_NOT_FOUND,
            "there is no such sandbox: it was closed or has expired, and its variables and files are "
            "gone; create_sandbox makes a new one");
    bool resumed;
    if (!sandbox_connect(use->sandbox, IDLE_LIFE_S, &resumed, &use->error))
        return false;
    if (resumed && use->sandbox->rolled_back)
        buffer_append_string(&use->text, "[The sandbox was lost, and has gone back to an earlier state.]\n");
    return true;
}

bool find_sandbox(struct use *use, bool required)
{
    const char *id = "";
    if (!field_string(use->arguments, "sandbox_id", &id, &use->error))
        return false;
    if (id[0])
        return connect_sandbox(use, id);
    return required ? mayfly_fail(&use->error, MAYFLY_ERROR_INVALID,
                                  "\"sandbox_id\" must be given: create_sandbox returns one")
                    : start_sandbox(use, true);
}

/* Keeps the start and the end, where the cause of a failure usually is. */
static void clip(struct buffer *text)
{
    if (text->size <= TEXT_BYTES_MAX)
        return;
    size_t head = utf8_whole_size((struct mayfly_bytes){text->data, TEXT_BYTES_MAX / 2});
    size_t tail = utf8_whole_size((struct mayfly_bytes){text->data, text->size - TEXT_BYTES_MAX / 2});
    struct buffer clipped = {0};
    buffer_append(&clipped, text->data, head);
    buffer_printf(&clipped, "\n[%zu bytes left out]\n", tail - head);
    buffer_append(&clipped, text->data + tail, text->size - tail);
    buffer_free(text);
    *text = clipped;
}

void write_result(struct use *use, struct buffer *result)
{
    clip(&use->text);
    member_json(result, "content", "[");
    if (use->text.size || !use->blocks.size) {
        buffer_append_string(result, "{\"type\":\"text\"");
        member_bytes(result, "text",
                     use->text.size ? buffer_bytes(&use->text) : bytes_of_string("[No output.]"));
        buffer_append_byte(result, '}');
    }
    if (use->blocks.size)
        buffer_append_string(result, use->blocks.data + !use->text.size);
    buffer_append_byte(result, ']');
    if (use->structured.size)
        member_json(result, "structuredContent", use->structured.data);
    member_bool(result, "isError", use->failed);
}
