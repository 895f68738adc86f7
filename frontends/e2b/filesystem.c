/* The calls of E2B's filesystem.Filesystem service that are about one file. */
#include "common/fields.h"
#include "frontends/e2b/envd.h"

#include <sys/stat.h>

struct operation {
    struct files files;
    struct describer describer;
    yyjson_val *body;
    struct buffer path;
};

static void operation_end(struct operation *operation)
{
    files_end(&operation->files);
    e2b_describer_end(&operation->describer);
    buffer_free(&operation->path);
}

static bool read_path(struct operation *operation, struct request *request, const char *key,
                      struct buffer *path)
{
    const char *given = ""; /* which is how Protocol Buffers write an empty one */
    if (!field_string(operation->body, key, &given, &request->error))
        return false;
    files_locate(&operation->files, path, given);
    return true;
}

static bool operation_begin(struct operation *operation, struct request *request, const char *path_key)
{
    return (operation->body = request_json(request)) && e2b_begin_files(request, &operation->files) &&
           read_path(operation, request, path_key, &operation->path);
}

static bool reply_with_entry(struct request *request, struct operation *operation, const char *path)
{
    SCOPED(buffer_free) struct buffer reply = {0};
    buffer_append_string(&reply, "{\"entry\":");
    if (!files_do(&operation->files, MAYFLY_FILE_STAT, path, &request->error) ||
        !e2b_write_entry(&reply, &operation->describer, request, path, &operation->files.entries[0]))
        return false;
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_stat(struct request *request)
{
    SCOPED(operation_end) struct operation operation = {0};
    return operation_begin(&operation, request, "path") &&
           reply_with_entry(request, &operation, operation.path.data);
}

bool e2b_make_directory(struct request *request)
{
    SCOPED(operation_end) struct operation operation = {0};
    if (!operation_begin(&operation, request, "path"))
        return false;
    struct files *files = &operation.files;
    if (files_do(files, MAYFLY_FILE_MKDIR, operation.path.data, &request->error))
        return reply_with_entry(request, &operation, operation.path.data);
    /* To a client, "already exists" means that the directory is there. */
    if (request->error.kind == SERVE_ERROR_CONFLICT &&
        files_do(files, MAYFLY_FILE_STAT, operation.path.data, &request->error) &&
        S_ISREG(files->entries[0].mode))
        mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "path '%.400s' exists and is not a directory",
                    operation.path.data);
    return false;
}

bool e2b_move(struct request *request)
{
    SCOPED(operation_end) struct operation operation = {0};
    SCOPED(buffer_free) struct buffer destination = {0};
    return operation_begin(&operation, request, "source") &&
           read_path(&operation, request, "destination", &destination) &&
           files_move(&operation.files, operation.path.data, destination.data, &request->error) &&
           reply_with_entry(request, &operation, destination.data);
}

bool e2b_remove(struct request *request)
{
    SCOPED(operation_end) struct operation operation = {0};
    if (!operation_begin(&operation, request, "path"))
        return false;
    /* An empty path would mean the whole home folder. */
    if (!json_get_bytes(json_get(operation.body, "path")).size)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "\"path\" must be given");
    return (files_do(&operation.files, MAYFLY_FILE_REMOVE, operation.path.data, &request->error) ||
            request->error.kind == MAYFLY_ERROR_NOT_FOUND) &&
           e2b_reply_done(request);
}
