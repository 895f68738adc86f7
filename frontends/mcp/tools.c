/* Runs the tools, and words their results for a model: clipped text, and images as images. */
#include "frontends/mcp/tools.h"

#include "common/fields.h"
#include "frontends/mcp/use.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/sandboxes/cell.h"
#include "service/sandboxes/command.h"
#include "service/sandboxes/files.h"

#include <string.h>

enum {
    TEXT_BYTES_MAX = 50000,
    IMAGES_MAX = 8,
    IMAGE_BYTES_MAX = 5 << 20, /* in base64 */
    READ_BYTES_MAX = 16 << 20,
    IDLE_LIFE_S = 3600,
    PAUSED_LIFE_S = 24 * 3600, /* after the server has shut down */
};

static bool add_image(struct use *use, const char *mime_type, struct mayfly_bytes base64)
{
    if (!base64.size)
        return false;
    SCOPED(buffer_free) struct buffer decoded = {0};
    if (use->image_count == IMAGES_MAX || base64.size > IMAGE_BYTES_MAX || !base64_decode(&decoded, base64)) {
        buffer_append_string(&use->text, "[An image was left out: too many, too large or malformed.]\n");
        return true;
    }
    use->image_count++;
    buffer_append_string(&use->images, ",{\"type\":\"image\"");
    member_string(&use->images, "mimeType", mime_type);
    member_base64(&use->images, "data", buffer_bytes(&decoded));
    buffer_append_byte(&use->images, '}');
    return true;
}

static bool start_sandbox(struct use *use, bool temporary)
{
    struct sandbox *sandbox = use->sandbox = sandbox_new();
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

/*
 * Finds the sandbox that the arguments name, and renews its timeout. If they name none and none is required,
 * it starts one for this call alone.
 */
static bool find_sandbox(struct use *use, bool required)
{
    const char *id = "";
    if (!field_string(use->arguments, "sandbox_id", &id, &use->error))
        return false;
    if (!id[0])
        return required ? mayfly_fail(&use->error, MAYFLY_ERROR_INVALID,
                                      "\"sandbox_id\" must be given: create_sandbox returns one")
                        : start_sandbox(use, true);
    use->sandbox = sandbox_find(id);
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

static void on_cell_output(struct cell *cell, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    (void)stream;
    buffer_append(&((struct use *)cell->context)->text, bytes.data, bytes.size);
}

struct rich {
    struct use *use;
    yyjson_val *by_mime_type;
};

static void add_rich(void *argument)
{
    struct use *use = ((struct rich *)argument)->use;
    yyjson_val *by_mime_type = ((struct rich *)argument)->by_mime_type;
    end_line(&use->text);
    if (add_image(use, "image/png", json_get_bytes(json_get(by_mime_type, "image/png"))) ||
        add_image(use, "image/jpeg", json_get_bytes(json_get(by_mime_type, "image/jpeg"))))
        return;
    struct mayfly_bytes text = json_get_bytes(json_get(by_mime_type, "text/plain"));
    buffer_append(&use->text, text.data, text.size);
    end_line(&use->text);
}

static void on_cell_result(struct cell *cell, yyjson_doc *by_mime_type, bool is_main)
{
    (void)is_main;
    work_run_if_large(yyjson_doc_get_read_size(by_mime_type), add_rich,
                      &(struct rich){cell->context, yyjson_doc_get_root(by_mime_type)});
}

static void add_exception(void *argument)
{
    const struct cell *cell = argument;
    struct buffer *text = &((struct use *)cell->context)->text;
    const struct buffer *account = cell->traceback.size ? &cell->traceback : &cell->name;
    end_line(text);
    buffer_append(text, account->data, account->size);
}

static bool run_python(struct use *use)
{
    SCOPED(cell_free)
    struct cell cell = {.on_output = on_cell_output, .on_result = on_cell_result, .context = use};
    if (!field_required(use->arguments, "code", &use->error) ||
        !field_bytes(use->arguments, "code", &cell.code, &use->error) || !find_sandbox(use, false) ||
        !cell_run(&cell, use->sandbox, use->caller, &use->error))
        return false;
    use->failed = cell.status != MAYFLY_OK;
    if (use->failed)
        work_run_if_large(cell.traceback.size + cell.name.size, add_exception, &cell);
    return true;
}

static void on_command_output(struct watch *watch, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    (void)stream;
    buffer_append(&((struct use *)watch->context)->text, bytes.data, bytes.size);
}

static void describe_end(struct use *use, const struct watch *watch, double timeout_s)
{
    use->failed = !watch->ended || watch->status != MAYFLY_OK;
    if (use->failed)
        end_line(&use->text);
    const char *cause = watch->status == MAYFLY_MEMORY_LIMIT ? ": out of memory" : "";
    if (watch->status == MAYFLY_TIMEOUT || !watch->ended)
        buffer_printf(&use->text, "[Killed after its limit of %g s.]", timeout_s);
    else if (watch->status == MAYFLY_OUTPUT_LIMIT)
        buffer_append_string(&use->text, "[Killed for writing too much output.]");
    else if (watch->signal)
        buffer_printf(&use->text, "[Killed by signal %d%s.]", watch->signal, cause);
    else if (watch->exit_code)
        buffer_printf(&use->text, "[Exit status %d%s.]", watch->exit_code, cause);
}

static bool run_command(struct use *use)
{
    const char *arguments[] = {"/bin/bash", "-l", "-c", "", NULL};
    if (!field_required(use->arguments, "command", &use->error) ||
        !field_string(use->arguments, "command", &arguments[3], &use->error) || !find_sandbox(use, false))
        return false;
    struct command_request request = {
        .arguments = {arguments, 4}, .timeout_s = use->sandbox->limits.wall_timeout_s, .description = "{}"};
    SCOPED(watch_end) struct watch watch = {.on_output = on_command_output, .context = use};
    if (!command_start(&watch, use->sandbox, &request, use->caller, &use->error))
        return false;
    if (watch_wait(&watch, clock_now_s() + request.timeout_s + 5, &use->error)) {
        describe_end(use, &watch, request.timeout_s);
        return true;
    }
    watch_kill(&watch); /* nobody could find it again */
    return false;
}

static bool begin_file(struct use *use, struct files *files, struct buffer *path)
{
    const char *given = "";
    if (!field_required(use->arguments, "path", &use->error) ||
        !field_string(use->arguments, "path", &given, &use->error))
        return false;
    if (!find_sandbox(use, true) || !files_begin(files, use->sandbox, false, &use->error))
        return false;
    files_resolve(path, use->sandbox, given, false);
    return true;
}

static bool read_encoding(struct use *use, bool *is_base64)
{
    yyjson_val *encoding = json_get(use->arguments, "encoding");
    *is_base64 = yyjson_equals_str(encoding, "base64");
    return !encoding || *is_base64 || yyjson_equals_str(encoding, "text") ||
           mayfly_fail(&use->error, MAYFLY_ERROR_INVALID, "\"encoding\" must be \"text\" or \"base64\"");
}

static const char *image_type_of(const struct buffer *content)
{
    if (content->size > 8 && memcmp(content->data, "\x89PNG\r\n\x1a\n", 8) == 0)
        return "image/png";
    return content->size > 3 && memcmp(content->data, "\xff\xd8\xff", 3) == 0 ? "image/jpeg" : NULL;
}

/* A file's content on its way to or from text, which is done on a thread if it is large. */
struct conversion {
    struct use *use;
    bool base64, succeeded;
    struct mayfly_bytes given;
    struct buffer *content;
};

static bool show_content(struct use *use, const struct buffer *content, bool as_base64)
{
    SCOPED(buffer_free) struct buffer encoded = {0};
    if (!as_base64 && utf8_is_valid(buffer_bytes(content))) {
        buffer_append(&use->text, content->data, content->size);
        return true;
    }
    base64_encode(&encoded, buffer_bytes(content));
    const char *image_type = image_type_of(content);
    if (!as_base64 && image_type)
        return add_image(use, image_type, buffer_bytes(&encoded));
    if (!as_base64)
        return mayfly_fail(&use->error, MAYFLY_ERROR_INVALID, "the file is not text: ask for it in base64");
    buffer_append(&use->text, encoded.data, encoded.size);
    if (encoded.size <= TEXT_BYTES_MAX)
        return true;
    buffer_free(&use->text); /* clipped, it would be of no use */
    return mayfly_fail(&use->error, SERVE_ERROR_TOO_LARGE,
                       "the file has %zu bytes, and at most %d can be read in base64", content->size,
                       TEXT_BYTES_MAX / 4 * 3);
}

static void convert_to_text(void *argument)
{
    struct conversion *conversion = argument;
    conversion->succeeded = show_content(conversion->use, conversion->content, conversion->base64);
}

static void convert_from_base64(void *argument)
{
    struct conversion *conversion = argument;
    conversion->succeeded = base64_decode(conversion->content, conversion->given);
}

static bool read_file(struct use *use)
{
    SCOPED(files_end) struct files files = {.max_bytes = READ_BYTES_MAX};
    SCOPED(buffer_free) struct buffer path = {0};
    struct conversion conversion = {.use = use, .content = &files.content};
    if (!read_encoding(use, &conversion.base64) || !begin_file(use, &files, &path) ||
        !files_do(&files, MAYFLY_FILE_READ, path.data, &use->error))
        return false;
    work_run_if_large(files.content.size, convert_to_text, &conversion);
    return conversion.succeeded;
}

static bool write_file(struct use *use)
{
    SCOPED(files_end) struct files files = {0};
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(buffer_free) struct buffer decoded = {0};
    struct conversion conversion = {.content = &decoded};
    if (!read_encoding(use, &conversion.base64) || !field_required(use->arguments, "content", &use->error) ||
        !field_bytes(use->arguments, "content", &conversion.given, &use->error))
        return false;
    if (conversion.base64)
        work_run_if_large(conversion.given.size, convert_from_base64, &conversion);
    if (conversion.base64 && !conversion.succeeded)
        return mayfly_fail(&use->error, MAYFLY_ERROR_INVALID, "\"content\" is not base64");
    struct mayfly_bytes content = conversion.base64 ? buffer_bytes(&decoded) : conversion.given;
    if (!begin_file(use, &files, &path) || !files_write(&files, path.data, content, &use->error))
        return false;
    buffer_printf(&use->text, "Wrote %zu bytes to %s.", content.size, path.data);
    return true;
}

static bool create_sandbox(struct use *use)
{
    if (!start_sandbox(use, false))
        return false;
    if (fiber_cancelled_by_now()) { /* nobody will learn its id */
        sandbox_kill(use->sandbox);
        return mayfly_fail(&use->error, SERVE_ERROR_CANCELLED, "the call was cancelled");
    }
    buffer_printf(&use->structured, "{\"sandbox_id\":\"%s\"}", use->sandbox->id);
    buffer_append_string(&use->text, use->structured.data);
    return true;
}

static bool close_sandbox(struct use *use)
{
    const char *id = "";
    if (!field_required(use->arguments, "sandbox_id", &use->error) ||
        !field_string(use->arguments, "sandbox_id", &id, &use->error))
        return false;
    use->sandbox = sandbox_find(id);
    buffer_append_string(&use->text,
                         use->sandbox && sandbox_kill(use->sandbox) ? "Closed." : "It was closed already.");
    return true;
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

static void write_result(struct use *use, struct buffer *result)
{
    clip(&use->text);
    member_json(result, "content", "[");
    if (use->text.size || !use->image_count) {
        buffer_append_string(result, "{\"type\":\"text\"");
        member_bytes(result, "text",
                     use->text.size ? buffer_bytes(&use->text) : bytes_of_string("[No output.]"));
        buffer_append_byte(result, '}');
    }
    if (use->image_count)
        buffer_append_string(result, use->images.data + !use->text.size);
    buffer_append_byte(result, ']');
    if (use->structured.size)
        member_json(result, "structuredContent", use->structured.data);
    member_bool(result, "isError", use->failed);
}

static const struct tool {
    const char *name;
    bool (*run)(struct use *use);
} tools[] = {
    {"run_python", run_python},   {"run_command", run_command},       {"read_file", read_file},
    {"write_file", write_file},   {"create_sandbox", create_sandbox}, {"close_sandbox", close_sandbox},
    {"run_program", run_program},
};

bool mcp_call_tool(const char *name, yyjson_val *arguments, const struct caller *caller,
                   struct buffer *result)
{
    const struct tool *tool = NULL;
    for (size_t i = 0; name && i < sizeof tools / sizeof *tools; i++)
        if (strcmp(name, tools[i].name) == 0)
            tool = &tools[i];
    if (!tool)
        return false;

    struct use use = {.arguments = arguments, .caller = caller};
    if (!tool->run(&use)) {
        use.failed = true;
        end_line(&use.text);
        buffer_printf(&use.text, "Error: %s", use.error.message);
    }
    if (use.sandbox && use.sandbox->temporary)
        sandbox_kill(use.sandbox);
    sandbox_drop(&use.sandbox);
    write_result(&use, result);
    buffer_free(&use.text);
    buffer_free(&use.images);
    buffer_free(&use.structured);
    return true;
}
