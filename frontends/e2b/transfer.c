/* GET and POST /files: a sandbox's files, whole. An upload is multipart, or raw and perhaps gzip. */
#include "common/fields.h"
#include "frontends/e2b/e2b.h"
#include "frontends/http/multipart.h"
#include "service/runtime/work.h"
#include "service/sandboxes/files.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

static bool require_path(struct request *request, const char *path)
{
    return (path && path[0]) ||
           mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the file's path must be given");
}

bool e2b_download(struct request *request)
{
    bool as_root;
    if (!require_path(request, request_query(request, "path")) || !e2b_read_user(request, &as_root))
        return false;
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(files_end) struct files files = {0};
    files_resolve(&path, request_query(request, "path"), as_root);
    return files_begin(&files, request->sandbox, as_root, &request->error) &&
           files_do(&files, MAYFLY_FILE_READ, path.data, &request->error) &&
           request_reply(request, HTTP_OK, "application/octet-stream", &files.content);
}

struct inflation {
    struct mayfly_bytes compressed;
    struct buffer *plain;
    int status;
};

static void inflate_on_thread(void *argument)
{
    enum {
        STEP_BYTES = 1 << 20,
        GZIP_ONLY = 16 + MAX_WBITS
    };
    struct inflation *inflation = argument;
    z_stream stream = {.next_in = inflation->compressed.data, .avail_in = inflation->compressed.size};
    int status = inflateInit2(&stream, GZIP_ONLY);
    while (status == Z_OK && inflation->plain->size <= FILE_BYTES_MAX) {
        stream.next_out = (unsigned char *)buffer_reserve(inflation->plain, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_commit(inflation->plain, STEP_BYTES - stream.avail_out);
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
    struct inflation inflation = {.compressed = *body, .plain = plain};
    work_run(inflate_on_thread, &inflation);
    *body = buffer_bytes(plain);
    if (plain->size > FILE_BYTES_MAX)
        return mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE, "an upload may inflate to at most %d MiB",
                           FILE_BYTES_MAX >> 20);
    return inflation.status == Z_STREAM_END ||
           mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the upload is not whole, valid gzip");
}

static bool write_one(struct request *request, struct files *files, const char *given_path,
                      struct mayfly_bytes content, struct buffer *reply)
{
    if (!require_path(request, given_path))
        return false;
    SCOPED(buffer_free) struct buffer path = {0};
    files_resolve(&path, given_path, files->as_root);
    if (!files_write(files, path.data, content, &request->error))
        return false;
    json_write_item(reply);
    buffer_append_byte(reply, '{');
    member_string(reply, "name", strrchr(path.data, '/') + 1);
    member_string(reply, "type", "file");
    member_string(reply, "path", path.data);
    buffer_append_byte(reply, '}');
    return true;
}

static bool write_parts(struct request *request, struct files *files, struct mayfly_bytes body,
                        struct buffer *reply)
{
    struct multipart start, reader;
    struct multipart_part part;
    multipart_open(&start, request_header(request, "Content-Type"), body);

    /* Nothing is written until the whole body is known to be sound. */
    size_t count = 0;
    for (reader = start; multipart_next(&reader, &part);)
        count += strcmp(part.name, "file") == 0;
    const char *path = request_query(request, "path");
    const char *problem = reader.problem      ? reader.problem
                          : !count            ? "it has no part named 'file'"
                          : path && count > 1 ? "it has several files, and the URL names one path"
                                              : NULL;
    if (problem)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "the multipart body is not usable: %s",
                           problem);

    for (reader = start; multipart_next(&reader, &part);)
        if (strcmp(part.name, "file") == 0 &&
            !write_one(request, files, path ? path : part.filename, part.content, reply))
            return false;
    return true;
}

bool e2b_upload(struct request *request)
{
    SCOPED(buffer_free) struct buffer plain = {0};
    SCOPED(buffer_free) struct buffer reply = {0};
    SCOPED(files_end) struct files files = {0};
    struct mayfly_bytes body;
    bool as_root;
    if (!e2b_read_user(request, &as_root) || !decode_body(request, &plain, &body) ||
        !files_begin(&files, request->sandbox, as_root, &request->error))
        return false;
    buffer_append_byte(&reply, '[');
    bool written = request_header_starts(request, "Content-Type", "multipart/")
                       ? write_parts(request, &files, body, &reply)
                       : write_one(request, &files, request_query(request, "path"), body, &reply);
    buffer_append_byte(&reply, ']');
    return written && request_reply_json(request, HTTP_OK, &reply);
}
