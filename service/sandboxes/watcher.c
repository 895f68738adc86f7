/* Each operation on a watcher is a file request, whose errors are put into a watcher's terms here. */
#include "service/sandboxes/watcher.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>

static bool perform(struct files *files, struct mayfly_file_request request, struct mayfly_error *error)
{
    if (files_perform(files, request, error))
        return true;
    if ((files->error_number == ENOENT || files->error_number == ENOSYS) &&
        request.operation != MAYFLY_FILE_WATCH)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "the watcher was not found");
    if (files->error_number == EMFILE)
        return mayfly_fail(error, SERVE_ERROR_TOO_MANY, "a sandbox may have at most %d watchers: stop one",
                           MAYFLY_WATCHERS_MAX);
    if (files->error_number == EOVERFLOW)
        return mayfly_fail(
            error, SERVE_ERROR_TOO_LARGE,
            "the watcher has lost events: over %d MiB of them were waiting, the sandbox's memory "
            "was full, or a path was too long. Stop it, and start another",
            MAYFLY_CHANGES_BYTES_MAX >> 20);
    return false;
}

bool watcher_start(struct files *files, uint32_t *watcher, const char *path, bool recursive, bool announces,
                   struct mayfly_error *error)
{
    *watcher = files->watcher = randombytes_uniform(UINT32_MAX) + 1;
    return files_check_kernel(files, "watching of folders", error) &&
           perform(files,
                   (struct mayfly_file_request){.operation = MAYFLY_FILE_WATCH,
                                                .file.path = path,
                                                .watcher = *watcher,
                                                .recursive = recursive,
                                                .announces = announces},
                   error);
}

bool watcher_wait(struct files *files, double deadline_s, struct mayfly_error *error)
{
    while (!files->has_news && clock_now_s() < deadline_s)
        if (!call_sleep(&files->call, deadline_s, error))
            return false;
    return true;
}

bool watcher_take(struct files *files, uint32_t watcher, struct mayfly_error *error)
{
    files->has_news = false;
    return perform(files,
                   (struct mayfly_file_request){.operation = MAYFLY_FILE_TAKE_CHANGES,
                                                .file.path = "/",
                                                .max_bytes = MAYFLY_CHANGES_BYTES_MAX,
                                                .watcher = watcher},
                   error);
}

/* A client may join the path to a folder of its own, so it must not be able to lead elsewhere. */
static bool stays_inside(const char *path)
{
    size_t length = strlen(path);
    return path[0] != '/' && strcmp(path, "..") != 0 && strncmp(path, "../", 3) != 0 &&
           !strstr(path, "/../") && (length < 3 || strcmp(path + length - 3, "/..") != 0);
}

bool watcher_next_change(struct mayfly_bytes *changes, enum mayfly_change *change, const char **path)
{
    uint8_t kind;
    struct mayfly_bytes name;
    if (!bytes_take(changes, &kind, 1) || kind < MAYFLY_CHANGE_CREATE || kind > MAYFLY_CHANGE_ATTRIBUTES ||
        !bytes_split(changes, &name, strnlen(changes->data, changes->size) + 1))
        return false;
    *change = kind;
    *path = name.data;
    return stays_inside(*path);
}

bool watcher_stop(struct files *files, uint32_t watcher, struct mayfly_error *error)
{
    return perform(
        files,
        (struct mayfly_file_request){.operation = MAYFLY_FILE_UNWATCH, .file.path = "/", .watcher = watcher},
        error);
}
