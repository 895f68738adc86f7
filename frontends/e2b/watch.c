/* Watching a folder, in filesystem.Filesystem: as a stream, or with a watcher that its client polls. */
#include "common/fields.h"
#include "frontends/e2b/envd.h"
#include "frontends/e2b/stream.h"
#include "service/sandboxes/watcher.h"

#include <stdlib.h>
#include <string.h>

enum {
    NUMBER_DIGITS = 8,
    ENTRIES_BYTES_MAX = 32 << 20, /* the events of a larger answer go without their entries */
};

struct watching {
    struct files files;
    struct describer describer;
    uint32_t number;
    bool with_entries;
    struct buffer folder;
    struct buffer changes;
    bool is_kept; /* the watcher outlives the request */
};

static void watching_end(struct watching *watching)
{
    if (watching->number && !watching->is_kept)
        watcher_stop(&watching->files, watching->number, &(struct mayfly_error){0});
    files_end(&watching->files);
    e2b_describer_end(&watching->describer);
    buffer_free(&watching->folder);
    buffer_free(&watching->changes);
}

static bool start(struct watching *watching, struct request *request, yyjson_val *body, bool announces)
{
    struct mayfly_error *error = &request->error;
    const char *path = "";
    bool recursive = false;
    if (!body || !field_string(body, "path", &path, error) ||
        !field_bool(body, "recursive", &recursive, error) ||
        !field_bool(body, "includeEntry", &watching->with_entries, error) ||
        !e2b_begin_files(request, &watching->files))
        return false;
    files_locate(&watching->files, &watching->folder, path);
    if (watcher_start(&watching->files, &watching->number, watching->folder.data, recursive, announces,
                      error))
        return true;
    watching->is_kept = watching->files.error_number; /* then the number is nobody's, or another's */
    return false;
}

/* An entry shows the file as it is now, and is left out if that cannot be had. */
static void write_entry(struct buffer *text, struct watching *watching, struct request *request,
                        const char *name)
{
    SCOPED(buffer_free) struct buffer path = {0};
    buffer_append_string(&path, watching->folder.data);
    if (strcmp(name, ".") != 0)
        buffer_printf(&path, "%s%s", path.size > 1 ? "/" : "", name);
    if (fiber_cancelled() || !files_do(&watching->files, MAYFLY_FILE_STAT, path.data, &request->error))
        return;
    size_t size = text->size;
    json_write_key(text, "entry");
    if (!e2b_write_entry(text, &watching->describer, request, path.data, &watching->files.entries[0]))
        buffer_truncate(text, size);
}

static void write_event(struct buffer *text, struct watching *watching, struct request *request,
                        enum mayfly_change change, const char *name)
{
    static const char *const types[] = {[MAYFLY_CHANGE_CREATE] = "EVENT_TYPE_CREATE",
                                        [MAYFLY_CHANGE_WRITE] = "EVENT_TYPE_WRITE",
                                        [MAYFLY_CHANGE_REMOVE] = "EVENT_TYPE_REMOVE",
                                        [MAYFLY_CHANGE_RENAME] = "EVENT_TYPE_RENAME",
                                        [MAYFLY_CHANGE_ATTRIBUTES] = "EVENT_TYPE_CHMOD"};
    fiber_give_way();
    buffer_append_byte(text, '{');
    member_string(text, "name", name);
    member_string(text, "type", types[change]);
    if (watching->with_entries && change != MAYFLY_CHANGE_REMOVE && change != MAYFLY_CHANGE_RENAME &&
        text->size < ENTRIES_BYTES_MAX)
        write_entry(text, watching, request, name);
    buffer_append_byte(text, '}');
}

static bool take_changes(struct watching *watching, struct request *request)
{
    if (!watcher_take(&watching->files, watching->number, &request->error))
        return false;
    buffer_free(&watching->changes);
    watching->changes = watching->files.content;
    watching->files.content = (struct buffer){0};
    e2b_describer_end(&watching->describer); /* users may have been added since the last changes */
    return true;
}

static void send_empty(struct request *request, const char *type)
{
    struct buffer message = {0};
    buffer_printf(&message, "{\"%s\":{}}", type);
    stream_send(request, &message);
}

static bool send_changes(struct watching *watching, struct request *request)
{
    if (!take_changes(watching, request))
        return false;
    enum mayfly_change change;
    const char *name;
    for (struct mayfly_bytes rest = buffer_bytes(&watching->changes);
         watcher_next_change(&rest, &change, &name);) {
        struct buffer message = {0};
        buffer_append_string(&message, "{\"filesystem\":");
        write_event(&message, watching, request, change, name);
        buffer_append_byte(&message, '}');
        stream_send(request, &message);
    }
    return true;
}

static bool follow(struct watching *watching, struct request *request)
{
    double end_s = clock_now_s() + (stream_timeout_s(request) ?: INFINITY);
    send_empty(request, "start");
    while (watcher_wait(&watching->files, fmin(end_s, stream_keep_alive_at_s(request)), &request->error)) {
        if (clock_now_s() >= end_s)
            return mayfly_fail(&request->error, SERVE_ERROR_TOO_SLOW, "the watch passed its timeout");
        if (!watching->files.has_news)
            send_empty(request, "keepalive");
        else if (!send_changes(watching, request))
            break;
    }
    return false;
}

bool e2b_watch_directory(struct request *request)
{
    SCOPED(watching_end) struct watching watching = {0};
    struct mayfly_bytes frames = request_body(request);
    yyjson_val *body = request_check_small(request) ? stream_take_message(request, &frames) : NULL;
    return stream_end(request, NULL, start(&watching, request, body, true) && follow(&watching, request));
}

/* A watcher's id is its number in hexadecimal and then, if its events have entries, its folder in base64. */
bool e2b_create_watcher(struct request *request)
{
    SCOPED(watching_end) struct watching watching = {0};
    if (!start(&watching, request, request_json(request), false))
        return false;
    watching.is_kept = true;
    struct buffer reply = {0};
    buffer_printf(&reply, "{\"watcherId\":\"%0*x", NUMBER_DIGITS, watching.number);
    if (watching.with_entries)
        base64_encode(&reply, buffer_bytes(&watching.folder));
    buffer_append_string(&reply, "\"}");
    return request_reply_json(request, HTTP_OK, &reply);
}

static bool find(struct watching *watching, struct request *request)
{
    yyjson_val *body = request_json(request);
    const char *id = "";
    if (!body || !field_string(body, "watcherId", &id, &request->error))
        return false;
    if (strspn(id, "0123456789abcdef") < NUMBER_DIGITS ||
        !base64_decode(&watching->folder, bytes_of_string(id + NUMBER_DIGITS)) ||
        (watching->folder.size && watching->folder.data[0] != '/'))
        return mayfly_fail(&request->error, MAYFLY_ERROR_NOT_FOUND, "the watcher was not found");
    watching->number = strtoul(strndupa(id, NUMBER_DIGITS), NULL, 16);
    watching->with_entries = watching->folder.size;
    return files_begin(&watching->files, request->sandbox, true, &request->error);
}

bool e2b_get_watcher_events(struct request *request)
{
    SCOPED(watching_end) struct watching watching = {.is_kept = true};
    if (!find(&watching, request) || !take_changes(&watching, request))
        return false;
    struct buffer reply = {0};
    enum mayfly_change change;
    const char *name;
    buffer_append_string(&reply, "{\"events\":[");
    for (struct mayfly_bytes rest = buffer_bytes(&watching.changes);
         watcher_next_change(&rest, &change, &name);) {
        json_write_item(&reply);
        write_event(&reply, &watching, request, change, name);
    }
    buffer_append_string(&reply, "]}");
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_remove_watcher(struct request *request)
{
    SCOPED(watching_end) struct watching watching = {.is_kept = true};
    return find(&watching, request) && watcher_stop(&watching.files, watching.number, &request->error) &&
           e2b_reply_done(request);
}
