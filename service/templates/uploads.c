/*
 * The archives of COPY steps. A client names each by a hash that the server cannot check, so an archive is
 * never reused: it serves only the builds that were waiting when it was offered.
 */
#include "common/error.h"
#include "service/runtime/errors.h"
#include "service/runtime/work.h"
#include "service/templates/records.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UPLOADS_MAX = 4096,
    TOTAL_GIB = 8,
};

struct upload {
    char token[TOKEN_SIZE], template[TOKEN_SIZE], name[TEMPLATE_NAME_SIZE];
    struct owner *owner;
    double offered_s;
    enum {
        OFFERED,
        ARRIVING,
        STORED,
    } state;
    size_t size;
    TAILQ_ENTRY(upload) link;
};

static TAILQ_HEAD(, upload) uploads = TAILQ_HEAD_INITIALIZER(uploads);
static unsigned upload_count;
static uint64_t total_bytes;

static void set_size(struct upload *upload, size_t size)
{
    total_bytes += size - upload->size;
    upload->owner->uses[USE_UPLOAD_BYTES] += size - upload->size;
    upload->size = size;
}

static bool is_for(const struct upload *upload, const struct build *build)
{
    return build_is_own(build) && upload->offered_s >= build->created_s &&
           strcmp(upload->template, build->template->id) == 0;
}

static bool has_build(const struct upload *upload, enum build_state state)
{
    const struct template *template = template_find(NULL, upload->template, &(struct mayfly_error){0});
    for (const struct build *build = template ? TAILQ_FIRST(&template->builds) : NULL; build;
         build = TAILQ_NEXT(build, link))
        if (build->state == state && is_for(upload, build))
            return true;
    return false;
}

bool upload_offer(const struct template *template, const char *name, char token[TOKEN_SIZE],
                  struct mayfly_error *error)
{
    struct upload upload = {.owner = template->owner, .offered_s = shared_clock_s(0)};
    memcpy(upload.template, template->id, TOKEN_SIZE);
    if (snprintf(upload.name, sizeof upload.name, "%s", name) >= TEMPLATE_NAME_SIZE)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a hash may be at most %d bytes",
                           TEMPLATE_NAME_SIZE - 1);
    if (!has_build(&upload, BUILD_WAITING))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "template '%s' has no build that is waiting for files", template->name);
    if (upload_count >= UPLOADS_MAX && !owner_is_within_part(upload.owner, USE_UPLOADS, 1, UPLOADS_MAX))
        return mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                           "the server has the maximum number of concurrent uploads, which is %d",
                           UPLOADS_MAX);
    node_make_id(upload.token);
    memcpy(token, upload.token, TOKEN_SIZE);
    struct upload *kept = allocated(malloc(sizeof upload));
    *kept = upload;
    TAILQ_INSERT_TAIL(&uploads, kept, link);
    upload_count++;
    kept->owner->uses[USE_UPLOADS]++;
    return true;
}

static struct upload *find_offered(const char *token, struct mayfly_error *error)
{
    struct upload *upload;
    TAILQ_FOREACH (upload, &uploads, link)
        if (upload->state == OFFERED && !upload->owner->is_revoked && token_matches(token, upload->token) &&
            clock_epoch_s() < upload->offered_s + BUILD_WAIT_S && has_build(upload, BUILD_WAITING))
            return upload;
    mayfly_fail(error, SERVE_ERROR_FORBIDDEN,
                "this upload's address is wrong, used, or no longer wanted by a build");
    return NULL;
}

struct owner *upload_check(const char *token, struct mayfly_error *error)
{
    const struct upload *upload = find_offered(token, error);
    return upload ? upload->owner : NULL;
}

struct storing {
    const char *token;
    struct mayfly_bytes archive;
    struct mayfly_error *error;
    bool done;
};

static void store_on_thread(void *argument)
{
    struct storing *storing = argument;
    char folder[PATH_MAX], path[PATH_MAX];
    records_path(folder, UPLOADS_FOLDER, "", "");
    records_path(path, UPLOADS_FOLDER, storing->token, "");
    storing->done =
        (files_make_directories(folder, 0700) && files_replace(AT_FDCWD, path, storing->archive)) ||
        error_from_errno(storing->error, "cannot write the upload in %s", folder);
}

bool upload_store(const char *token, struct mayfly_bytes archive, struct mayfly_error *error)
{
    struct upload *upload = find_offered(token, error);
    if (!upload)
        return false;
    uint64_t limit = (uint64_t)TOTAL_GIB << 30;
    if (total_bytes + archive.size > limit &&
        !owner_is_within_part(upload->owner, USE_UPLOAD_BYTES, archive.size, limit))
        return mayfly_fail(error, SERVE_ERROR_NO_SPACE,
                           "the uploads of unfinished builds may take %d GiB in all", TOTAL_GIB);
    struct storing storing = {upload->token, archive, error, false};
    upload->state = ARRIVING;
    set_size(upload, archive.size);
    work_run(store_on_thread, &storing);
    upload->state = storing.done ? STORED : OFFERED;
    set_size(upload, storing.done ? archive.size : 0);
    return storing.done;
}

void uploads_write(struct buffer *text, const struct build *build)
{
    const struct upload *upload;
    TAILQ_FOREACH (upload, &uploads, link) {
        if (upload->state != STORED || !is_for(upload, build))
            continue;
        char path[PATH_MAX];
        records_path(path, UPLOADS_FOLDER, upload->token, "");
        json_write_item(text);
        buffer_append_byte(text, '[');
        json_write_c_string(text, upload->name);
        json_write_item(text);
        json_write_c_string(text, path);
        buffer_append_byte(text, ']');
    }
}

void uploads_sweep(void)
{
    SCOPED(string_list_free_all) struct string_list paths = {0};
    for (struct upload *upload = TAILQ_FIRST(&uploads), *next; upload; upload = next) {
        next = TAILQ_NEXT(upload, link);
        if (upload->state == ARRIVING || has_build(upload, BUILD_WAITING) ||
            has_build(upload, BUILD_BUILDING))
            continue;
        char path[PATH_MAX];
        records_path(path, UPLOADS_FOLDER, upload->token, "");
        string_list_add(&paths, allocated(strdup(path)));
        TAILQ_REMOVE(&uploads, upload, link);
        set_size(upload, 0);
        upload_count--;
        upload->owner->uses[USE_UPLOADS]--;
        free(upload);
    }
    for (size_t i = 0; i < paths.count; i++)
        records_remove_file(paths.items[i]);
}
