/* The tools read_file and write_file. A file that would flood a model is offered as a resource. */
#include "service/sandboxes/files.h"

#include "common/fields.h"
#include "frontends/mcp/resources.h"
#include "frontends/mcp/use.h"
#include "service/runtime/work.h"

#include <string.h>

enum {
    BASE64_BYTES_MAX = TEXT_BYTES_MAX / 4 * 3
};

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
    const char *path;
    uint64_t offset;
    struct mayfly_bytes given;
    struct buffer *content;
};

/* A block of its own, so that a piece of the file comes with nothing added. */
static void add_note(struct use *use, const struct buffer *note)
{
    buffer_append_string(&use->blocks, ",{\"type\":\"text\"");
    member_bytes(&use->blocks, "text", buffer_bytes(note));
    buffer_append_byte(&use->blocks, '}');
}

static void offer_whole(const struct conversion *conversion, bool is_text)
{
    struct use *use = conversion->use;
    SCOPED(buffer_free) struct buffer uri = {0};
    SCOPED(buffer_free) struct buffer note = {0};
    resource_write_uri(&uri, use->sandbox->id, conversion->path);
    buffer_printf(&note,
                  "[The file has %zu bytes%s. All of it is in the resource %s, which the application can "
                  "save. To read it yourself, a piece at a time, give an offset%s.]",
                  conversion->content->size, is_text ? "" : ", and is not text", uri.data,
                  is_text ? "" : " and ask for base64");
    add_note(use, &note);
    if (!use->takes_links)
        return;
    buffer_append_string(&use->blocks, ",{\"type\":\"resource_link\"");
    member_string(&use->blocks, "uri", uri.data);
    member_string(&use->blocks, "name", strrchr(conversion->path, '/') + 1);
    member_string(&use->blocks, "mimeType", resource_type_of(conversion->path));
    member_number(&use->blocks, "size", conversion->content->size);
    buffer_append_byte(&use->blocks, '}');
}

static bool show_piece(const struct conversion *conversion)
{
    struct use *use = conversion->use;
    const char *data = buffer_data(conversion->content);
    size_t size = conversion->content->size, start = conversion->offset;
    if (start > size)
        return mayfly_fail(&use->error, MAYFLY_ERROR_INVALID, "the file has only %zu bytes", size);
    if (!conversion->base64)
        start = utf8_whole_size((struct mayfly_bytes){data, start});
    struct mayfly_bytes piece = {data + start,
                                 fmin(size - start, conversion->base64 ? BASE64_BYTES_MAX : TEXT_BYTES_MAX)};
    if (conversion->base64) {
        base64_encode(&use->text, piece);
    } else {
        piece.size = utf8_whole_size(piece);
        buffer_append(&use->text, piece.data, piece.size);
    }
    SCOPED(buffer_free) struct buffer note = {0};
    if (start + piece.size < size)
        buffer_printf(&note, "[The file has %zu bytes. The next offset is %zu.]", size, start + piece.size);
    else
        buffer_printf(&note, "[This is the end of the file, which has %zu bytes.]", size);
    add_note(use, &note);
    return true;
}

static bool show_content(const struct conversion *conversion)
{
    struct use *use = conversion->use;
    struct mayfly_bytes content = buffer_bytes(conversion->content);
    bool is_text = utf8_is_valid(content), fits = false;
    const char *image_type = image_type_of(conversion->content);
    if (json_get(use->arguments, "offset") && (is_text || conversion->base64))
        return show_piece(conversion);
    if (conversion->base64) {
        fits = content.size <= BASE64_BYTES_MAX;
        if (fits)
            base64_encode(&use->text, content);
    } else if (is_text) {
        fits = content.size <= TEXT_BYTES_MAX;
        buffer_append(&use->text, content.data, content.size);
    } else if (image_type && content.size <= IMAGE_BYTES_MAX / 4 * 3) {
        SCOPED(buffer_free) struct buffer encoded = {0};
        base64_encode(&encoded, content);
        fits = add_image(use, image_type, buffer_bytes(&encoded));
    }
    if (!fits)
        offer_whole(conversion, is_text);
    return true;
}

static void convert_to_text(void *argument)
{
    struct conversion *conversion = argument;
    conversion->succeeded = show_content(conversion);
}

static void convert_from_base64(void *argument)
{
    struct conversion *conversion = argument;
    conversion->succeeded = base64_decode(conversion->content, conversion->given);
}

bool read_file(struct use *use)
{
    SCOPED(files_end) struct files files = {.max_bytes = READ_BYTES_MAX};
    SCOPED(buffer_free) struct buffer path = {0};
    struct conversion conversion = {.use = use, .content = &files.content};
    if (!read_encoding(use, &conversion.base64) ||
        !field_count(use->arguments, "offset", 0, READ_BYTES_MAX, &conversion.offset, &use->error) ||
        !begin_file(use, &files, &path) || !files_do(&files, MAYFLY_FILE_READ, path.data, &use->error))
        return false;
    conversion.path = path.data;
    work_run_if_large(files.content.size, convert_to_text, &conversion);
    return conversion.succeeded;
}

bool write_file(struct use *use)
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
