/* A resource's URI holds a sandbox's id and a file's path. Its content is always a blob, so it is exact. */
#include "frontends/mcp/resources.h"

#include "frontends/mcp/use.h"
#include "service/runtime/work.h"
#include "service/sandboxes/files.h"

#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

void resource_write_uri(struct buffer *uri, const char *sandbox_id, const char *absolute_path)
{
    buffer_printf(uri, RESOURCE_PREFIX "%s", sandbox_id);
    for (const char *slash = absolute_path; *slash;) {
        size_t size = strcspn(slash + 1, "/");
        char *encoded = allocated(evhttp_uriencode(slash + 1, (ev_ssize_t)size, false));
        buffer_printf(uri, "/%s", encoded);
        free(encoded);
        slash += 1 + size;
    }
}

const char *resource_type_of(const char *path)
{
    static const char *const types[][2] = {
        {".csv", "text/csv"},
        {".html", "text/html"},
        {".jpeg", "image/jpeg"},
        {".jpg", "image/jpeg"},
        {".json", "application/json"},
        {".md", "text/markdown"},
        {".pdf", "application/pdf"},
        {".png", "image/png"},
        {".svg", "image/svg+xml"},
        {".txt", "text/plain"},
        {".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
        {".zip", "application/zip"},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < sizeof types / sizeof *types; i++)
        if (strcasecmp(extension, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

bool resource_read_uri(const char *uri, char id[TOKEN_SIZE], struct buffer *path, struct mayfly_error *error)
{
    size_t prefix_size = strlen(RESOURCE_PREFIX), size;
    const char *slash =
        strncmp(uri, RESOURCE_PREFIX, prefix_size) == 0 ? strchr(uri + prefix_size, '/') : NULL;
    if (!slash || slash - uri - prefix_size >= TOKEN_SIZE)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                           "a resource's URI is " RESOURCE_PREFIX ", a sandbox's id and an absolute path");
    *(char *)mempcpy(id, uri + prefix_size, slash - uri - prefix_size) = '\0';
    char *decoded = allocated(evhttp_uridecode(slash, false, &size));
    buffer_append_string(path, decoded);
    free(decoded);
    return path->size == size || mayfly_fail(error, MAYFLY_ERROR_INVALID, "a path cannot hold a NUL");
}

struct blob {
    struct buffer *result;
    struct mayfly_bytes content;
};

static void write_blob(void *argument)
{
    struct blob *blob = argument;
    member_base64(blob->result, "blob", blob->content);
}

static bool write_contents(struct use *use, const char *uri, struct buffer *result)
{
    SCOPED(files_end) struct files files = {.max_bytes = READ_BYTES_MAX};
    SCOPED(buffer_free) struct buffer path = {0};
    char id[TOKEN_SIZE];
    if (!resource_read_uri(uri, id, &path, &use->error) || !connect_sandbox(use, id) ||
        !files_begin(&files, use->sandbox, false, &use->error) ||
        !files_do(&files, MAYFLY_FILE_READ, path.data, &use->error))
        return false;
    member_json(result, "contents", "[{");
    member_string(result, "uri", uri);
    member_string(result, "mimeType", resource_type_of(buffer_data(&path)));
    work_run_if_large(files.content.size, write_blob, &(struct blob){result, buffer_bytes(&files.content)});
    buffer_append_string(result, "}]");
    return true;
}

bool resource_read(const struct caller *caller, const char *uri, struct buffer *result,
                   struct mayfly_error *error)
{
    struct use use = {.caller = caller};
    bool written = write_contents(&use, uri, result);
    *error = use.error;
    sandbox_drop(&use.sandbox);
    buffer_free(&use.text);
    return written;
}
