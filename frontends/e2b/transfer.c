/* GET and POST /files: a sandbox's files, whole. An upload is multipart, or raw and perhaps gzip. */
#include "frontends/e2b/envd.h"
#include "frontends/http/budget.h"
#include "frontends/http/multipart.h"
#include "service/runtime/work.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

static bool require_path(struct request *request, const char *path)
{
    return (path && path[0]) ||
           mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the file's path must be given");
}

/* Only the guest knows a file's size. One that proves to be large is asked for again, when there is room. */
static bool read_file(struct request *request, struct files *files, const char *path)
{
    files->max_bytes = REQUEST_SMALL_REPLY_BYTES;
    if (files_do(files, MAYFLY_FILE_READ, path, &request->error))
        return true;
    files->max_bytes = FILE_BYTES_MAX;
    return request->error.kind == SERVE_ERROR_TOO_LARGE && request_reserve_reply(request, FILE_BYTES_MAX) &&
           files_do(files, MAYFLY_FILE_READ, path, &request->error);
}

bool e2b_download(struct request *request)
{
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(files_end) struct files files = {0};
    if (!require_path(request, request_query(request, "path")) || !e2b_begin_files(request, &files))
        return false;
    files_locate(&files, &path, request_query(request, "path"));
    return read_file(request, &files, path.data) &&
           request_reply(request, HTTP_OK, "application/octet-stream", &files.content);
}

struct inflation {
    struct request *request;
    struct buffer *plain;
    int status;
    bool has_room;
};

static void inflate_on_thread(void *argument)
{
    enum {
        STEP_BYTES = 1 << 20,
        GZIP_ONLY = 16 + MAX_WBITS
    };
    struct inflation *inflation = argument;
    struct request *request = inflation->request;
    z_stream stream = {.next_in = request_body(request).data, .avail_in = request_body(request).size};
    int status = inflateInit2(&stream, GZIP_ONLY);
    while (status == Z_OK && inflation->plain->size <= FILE_BYTES_MAX && inflation->has_room) {
        stream.next_out = (unsigned char *)buffer_reserve(inflation->plain, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_commit(inflation->plain, STEP_BYTES - stream.avail_out);
        request_hold(request, STEP_BYTES - stream.avail_out);
        inflation->has_room = budget_check(BUDGET_BODIES, request->payer, &request->error);
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream); /* gzip files may be joined end to end */
    }
    inflateEnd(&stream);
    inflation->status = status;
}

/* Points `body` at the request's own bytes, or at `plain` if they had to be inflated. */
static bool decode_body(struct request *request, struct buffer *plain, struct mayfly_bytes *body)
{
    *body = request_body(request);
    if (!request_header(request, "Content-Encoding") ||
        request_header_starts(request, "Content-Encoding", "identity"))
        return true;
    if (!request_header_starts(request, "Content-Encoding", "gzip"))
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "an upload may be compressed only with gzip");
    struct inflation inflation = {.request = request, .plain = plain, .has_room = true};
    work_run(inflate_on_thread, &inflation);
    *body = buffer_bytes(plain);
    if (!inflation.has_room)
        return false;
    if (plain->size > FILE_BYTES_MAX)
        return mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE, "an upload may inflate to at most %d MiB",
                           FILE_BYTES_MAX >> 20);
    return inflation.status == Z_STREAM_END ||
           mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the upload is not whole, valid gzip");
}

struct upload {
    struct files files;
    struct buffer metadata; /* for each of its files */
    struct buffer reply;
};

static void upload_end(struct upload *upload)
{
    files_end(&upload->files);
    buffer_free(&upload->metadata);
    buffer_free(&upload->reply);
}

static bool write_one(struct request *request, struct upload *upload, const char *given_path,
                      struct mayfly_bytes content)
{
    if (!require_path(request, given_path))
        return false;
    SCOPED(buffer_free) struct buffer path = {0};
    files_locate(&upload->files, &path, given_path);
    struct mayfly_bytes items = buffer_bytes(&upload->metadata);
    struct mayfly_file_request write = {
        .operation = MAYFLY_FILE_WRITE, .file = {.path = path.data, .content = content}, .as_new = true};
    struct mayfly_file_request add = {.operation = MAYFLY_FILE_ADD_METADATA,
                                      .file = {.path = path.data, .content = items}};
    if (!files_perform(&upload->files, write, &request->error) ||
        (items.size && !files_perform(&upload->files, add, &request->error)))
        return false;
    struct buffer *reply = &upload->reply;
    json_write_item(reply);
    buffer_append_byte(reply, '{');
    member_string(reply, "name", strrchr(path.data, '/') + 1);
    member_string(reply, "type", "file");
    member_string(reply, "path", path.data);
    if (items.size)
        e2b_write_metadata(reply, items);
    buffer_append_byte(reply, '}');
    return true;
}

/* The parts that are named "file". Each search for a boundary may have to cross the whole body. */
struct file_parts {
    struct multipart reader;
    struct multipart_part part;
    size_t count; /* so far */
    bool found;
    const char *content_type;
    struct mayfly_bytes body;
};

static void find_next(void *argument)
{
    struct file_parts *parts = argument;
    while ((parts->found = multipart_next(&parts->reader, &parts->part)) &&
           strcmp(parts->part.name, "file") != 0)
        continue;
    parts->count += parts->found;
}

static void find_first(void *argument)
{
    struct file_parts *parts = argument;
    multipart_open(&parts->reader, parts->content_type, parts->body);
    find_next(parts);
}

static void find_all(void *argument)
{
    struct file_parts *parts = argument;
    for (find_first(parts); parts->found;)
        find_next(parts);
}

static bool write_parts(struct request *request, struct upload *upload, struct mayfly_bytes body)
{
    /* Nothing is written until the whole body is known to be sound. */
    struct file_parts parts = {.content_type = request_header(request, "Content-Type"), .body = body};
    work_run_if_large(body.size, find_all, &parts);
    const char *path = request_query(request, "path");
    const char *problem = parts.reader.problem      ? parts.reader.problem
                          : !parts.count            ? "it has no part named 'file'"
                          : path && parts.count > 1 ? "it has several files, and the URL names one path"
                                                    : NULL;
    if (problem)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the multipart body is not usable: %s",
                           problem);

    work_run_if_large(body.size, find_first, &parts);
    while (parts.found) {
        if (!write_one(request, upload, path ? path : parts.part.filename, parts.part.content))
            return false;
        work_run_if_large(parts.reader.end - parts.reader.next, find_next, &parts);
    }
    return true;
}

bool e2b_upload(struct request *request)
{
    SCOPED(buffer_free) struct buffer plain = {0};
    SCOPED(upload_end) struct upload upload = {0};
    struct mayfly_bytes body;
    if (!e2b_read_metadata(request, &upload.metadata) || !decode_body(request, &plain, &body) ||
        !e2b_begin_files(request, &upload.files) ||
        (upload.metadata.size && !files_check_kernel(&upload.files, "metadata on files", &request->error)))
        return false;
    buffer_append_byte(&upload.reply, '[');
    bool written = request_header_starts(request, "Content-Type", "multipart/")
                       ? write_parts(request, &upload, body)
                       : write_one(request, &upload, request_query(request, "path"), body);
    buffer_append_byte(&upload.reply, ']');
    return written && request_reply_json(request, HTTP_OK, &upload.reply);
}
