/* The files of saved sandboxes. A record that cannot be read is listed as damaged, and its files are kept. */
#include "service/sandboxes/store.h"

#include "common/error.h"
#include "common/files.h"
#include "service/runtime/durable.h"
#include "service/runtime/work.h"
#include "service/sandboxes/quota.h"
#include "service/sandboxes/record.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ID_LENGTH (TOKEN_SIZE - 1)

struct name {
    char text[2 * TOKEN_SIZE + 16];
};

static struct buffer folder;
static int folder_fd = -1; /* holds the lock */

/* A listing of the folder could miss a save that gains one name and loses another meanwhile. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;

static struct name name_of(const char *id, const char *save_id, const char *suffix)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%.32s.%.32s%s%s", id, save_id, save_id[0] ? "." : "", suffix);
    return name;
}

void store_vm_path(struct buffer *path, const char *id, const char *save_id)
{
    buffer_printf(path, "%s/%s", folder.data, name_of(id, save_id, "vm").text);
}

uint64_t store_save_size(const char *id, const char *save_id)
{
    struct stat status;
    bool is_there = fstatat(folder_fd, name_of(id, save_id, "vm").text, &status, 0) == 0;
    return is_there ? fmin(status.st_size, status.st_blocks * 512.0) : 0;
}

bool store_is_open(void)
{
    return folder_fd >= 0;
}

bool store_check_open(struct mayfly_error *error)
{
    return store_is_open() ||
           mayfly_fail(error, SERVE_ERROR_UNSUPPORTED,
                       "this server cannot pause, snapshot or fork: it was started with --no-state");
}

bool store_write_record(const struct sandbox *sandbox, struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(buffer_free) struct buffer record = {0};
    buffer_printf(&path, "%s/%s", folder.data, name_of(sandbox->id, "", "record").text);
    record_write(&record, sandbox);
    return durable_replace(path.data, buffer_bytes(&record), error);
}

/* Even a new name waits for the file system's journal, which another sandbox's save may be holding. */
struct naming {
    struct name old, new;
    int error_number;
};

static void link_on_thread(void *argument)
{
    struct naming *naming = argument;
    pthread_mutex_lock(&collecting);
    naming->error_number = linkat(folder_fd, naming->old.text, folder_fd, naming->new.text, 0) ? errno : 0;
    pthread_mutex_unlock(&collecting);
}

bool store_link_save(const struct sandbox *from, const struct sandbox *to, struct mayfly_error *error)
{
    struct naming naming = {.old = name_of(from->id, from->save_id, "vm"),
                            .new = name_of(to->id, to->save_id, "vm")};
    work_run(link_on_thread, &naming);
    errno = naming.error_number;
    if (!errno)
        return true;
    error_from_errno(error, "cannot link a saved sandbox in %s", folder.data);
    /* A file that is missing here is the server's fault, and must not tell a client that its sandbox is gone.
     */
    if (error->kind == MAYFLY_ERROR_NOT_FOUND)
        error->kind = MAYFLY_ERROR_INTERNAL;
    return false;
}

static void mark_on_thread(void *argument)
{
    const struct name *name = argument;
    /* A full disk must not keep anybody from their sandbox. */
    if (mknodat(folder_fd, name->text, S_IFREG | 0600, 0) != 0 && errno != EEXIST)
        report("cannot note in %s that a sandbox was resumed: %s", folder.data, strerror(errno));
}

void store_mark_resumed(const struct sandbox *sandbox)
{
    struct name name = name_of(sandbox->id, sandbox->save_id, "resumed");
    work_run(mark_on_thread, &name);
}

/* False unless the file's name starts with an id and a dot. */
static bool id_of_file(const char *name, char id[TOKEN_SIZE])
{
    snprintf(id, TOKEN_SIZE, "%.32s", name);
    return token_is_well_formed(id) && name[ID_LENGTH] == '.';
}

struct removal {
    const char *id, *save_id;
    bool record, unknown_saves;
};

static bool remove_if_of(void *wanted, int at, const char *name)
{
    char id[TOKEN_SIZE];
    if (id_of_file(name, id) && strcmp(id, wanted) == 0)
        unlinkat(at, name, 0);
    return true;
}

static void remove_on_thread(void *argument)
{
    const struct removal *removal = argument;
    if (removal->record && unlinkat(folder_fd, name_of(removal->id, "", "record").text, 0) == 0)
        fsync(folder_fd);
    if (removal->unknown_saves) {
        files_visit(folder.data, remove_if_of, (void *)removal->id);
        return;
    }
    unlinkat(folder_fd, name_of(removal->id, removal->save_id, "vm").text, 0);
    unlinkat(folder_fd, name_of(removal->id, removal->save_id, "resumed").text, 0);
}

void store_remove_save(const char *id, const char *save_id)
{
    work_run(remove_on_thread, &(struct removal){.id = id, .save_id = save_id});
}

void store_remove(struct sandbox *sandbox)
{
    quota_count(sandbox, 0);
    work_run(remove_on_thread, &(struct removal){sandbox->id, sandbox->save_id, true, sandbox->damage});
}

static void collect_on_thread(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&collecting);
    mayfly_saved_collect(folder.data);
    pthread_mutex_unlock(&collecting);
}

void store_collect(void)
{
    work_run(collect_on_thread, NULL);
}

static bool load_if_record(void *unused, int at, const char *name)
{
    (void)unused;
    char id[TOKEN_SIZE];
    if (!id_of_file(name, id) || strcmp(name, name_of(id, "", "record").text) != 0)
        return true;
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(buffer_free) struct buffer record = {0};
    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_new(&owner_default);
    buffer_printf(&path, "%s/%s", folder.data, name);
    memcpy(sandbox->id, id, TOKEN_SIZE);
    sandbox->state = SANDBOX_PAUSED;

    struct mayfly_error error;
    bool read = files_read_whole(&record, path.data) ||
                mayfly_fail(&error, MAYFLY_ERROR_DAMAGED, "%s", strerror(errno));
    if (read && record_read(sandbox, buffer_bytes(&record), &error)) {
        sandbox->rolled_back = faccessat(at, name_of(id, sandbox->save_id, "resumed").text, F_OK, 0) == 0;
        quota_count(sandbox, store_save_size(id, sandbox->save_id));
        sandbox->lost_s = sandbox->rolled_back ? clock_epoch_s() : 0;
    } else {
        struct buffer damage = {0};
        buffer_printf(&damage, "cannot read the record %s: %s", path.data, error.message);
        sandbox->damage = damage.data;
        report("%s", sandbox->damage);
    }
    sandbox_list(sandbox);
    sandbox_schedule(sandbox);
    return true;
}

static bool remove_if_stray(void *unused, int at, const char *name)
{
    (void)unused;
    char id[TOKEN_SIZE];
    if (!id_of_file(name, id))
        return true;
    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_find(NULL, id) ?: snapshot_find(NULL, id);
    bool needed = sandbox && (sandbox->damage || strcmp(name, name_of(id, "", "record").text) == 0 ||
                              strcmp(name, name_of(id, sandbox->save_id, "vm").text) == 0 ||
                              strcmp(name, name_of(id, sandbox->save_id, "resumed").text) == 0);
    if (!needed)
        unlinkat(at, name, 0);
    return true;
}

bool store_open(const char *directory, struct mayfly_error *error)
{
    buffer_printf(&folder, "%s/sandboxes", directory);
    int fd = files_make_directories(folder.data, 0700) ? open(folder.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                                                       : -1;
    if (fd < 0)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot use the state folder %s: %s", directory,
                           strerror(errno));
    if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        const char *cause = errno == EWOULDBLOCK
                                ? "another server is using it; give this one its own with --state"
                                : strerror(errno);
        close(fd);
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot lock the state folder %s: %s", directory,
                           cause);
    }
    folder_fd = fd;
    if (!files_visit(folder.data, load_if_record, NULL) || !files_visit(folder.data, remove_if_stray, NULL))
        return error_from_errno(error, "cannot list the files in %s", folder.data);
    mayfly_saved_collect(folder.data);
    return true;
}

void store_close(void)
{
    if (store_is_open())
        mayfly_saved_collect(folder.data);
}
