/* Each change is followed by a flush of the folder that holds its name. */
#include "service/runtime/durable.h"

#include "common/error.h"
#include "common/files.h"
#include "common/report.h"
#include "service/runtime/work.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct change {
    bool (*make)(const struct change *change);
    const char *path;
    struct mayfly_bytes content;
    struct mayfly_error *error;
    char folder[PATH_MAX];
    bool is_made;
};

static bool make_with_parents(const char *path)
{
    char parent[PATH_MAX];
    return access(path, F_OK) == 0 ||
           (errno == ENOENT && path_directory(parent, path) && strcmp(parent, path) != 0 &&
            make_with_parents(parent) && files_make_directories(path, 0700) && files_sync_directory(parent));
}

static bool make_folder(const struct change *change)
{
    return make_with_parents(change->path) || error_from_errno(change->error, "cannot make %s", change->path);
}

static bool replace(const struct change *change)
{
    struct draft draft;
    if (!draft_create(&draft, change->folder, change->error))
        return false;
    if (!files_write_all(draft.fd, change->content))
        error_from_errno(change->error, "cannot write %s", change->path);
    else if (!draft_commit(&draft, change->path, change->error) && draft.in_place)
        report("%s", change->error->message); /* and no more, or the caller would undo what the file says */
    draft_discard(&draft);
    return draft.in_place;
}

static bool append(const struct change *change)
{
    int fd = open(change->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool is_made = (fd >= 0 && files_write_all(fd, change->content) && fsync(fd) == 0 &&
                    files_sync_directory(change->folder)) ||
                   error_from_errno(change->error, "cannot write %s", change->path);
    if (fd >= 0)
        close(fd);
    return is_made;
}

static bool remove_file(const struct change *change)
{
    return ((unlink(change->path) == 0 || errno == ENOENT) && files_sync_directory(change->folder)) ||
           error_from_errno(change->error, "cannot remove %s", change->path);
}

static void make_on_thread(void *argument)
{
    struct change *change = argument;
    change->is_made = change->make(change);
}

static bool make(struct change *change)
{
    path_directory(change->folder, change->path);
    work_run(make_on_thread, change);
    if (!change->is_made && change->error->kind == MAYFLY_ERROR_NOT_FOUND)
        change->error->kind = MAYFLY_ERROR_INTERNAL;
    return change->is_made;
}

bool durable_make_folder(const char *path, struct mayfly_error *error)
{
    return make(&(struct change){make_folder, path, .error = error});
}

bool durable_replace(const char *path, struct mayfly_bytes content, struct mayfly_error *error)
{
    return make(&(struct change){replace, path, content, .error = error});
}

bool durable_append(const char *path, struct mayfly_bytes content, struct mayfly_error *error)
{
    return make(&(struct change){append, path, content, .error = error});
}

bool durable_remove(const char *path, struct mayfly_error *error)
{
    return make(&(struct change){remove_file, path, .error = error});
}
