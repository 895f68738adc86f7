/* The files of saved sandboxes. A record that cannot be read is listed as damaged, and its files are kept. */
#include "service/sandboxes/store.h"

#include "common/fields.h"
#include "common/files.h"
#include "service/runtime/work.h"
#include "service/sandboxes/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ID_LENGTH (SECRET_SIZE - 1)

struct name {
    char text[2 * SECRET_SIZE + 16];
};

static struct buffer folder;
static int folder_fd = -1; /* holds the lock */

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

static bool fail_with_errno(struct mayfly_error *error, int number, const char *action)
{
    bool exhausted =
        number == ENOSPC || number == EDQUOT || number == EFBIG || number == EMFILE || number == ENFILE;
    return mayfly_fail(error, exhausted ? MAYFLY_ERROR_EXHAUSTED : MAYFLY_ERROR_INTERNAL,
                       "cannot %s in %s: %s", action, folder.data, strerror(number));
}

struct writing {
    const char *id;
    struct buffer record;
    int error_number;
};

static void write_on_thread(void *argument)
{
    struct writing *writing = argument;
    struct name draft = name_of(writing->id, "", "draft"), final = name_of(writing->id, "", "record");
    int fd = openat(folder_fd, draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && files_write_all(fd, buffer_bytes(&writing->record)) && fdatasync(fd) == 0 &&
        renameat(folder_fd, draft.text, folder_fd, final.text) == 0) {
        /* The new record is in place, so a failure here must not have its save deleted. */
        if (fsync(folder_fd) != 0)
            report("cannot flush %s to disk: %s", folder.data, strerror(errno));
    } else {
        writing->error_number = errno;
        unlinkat(folder_fd, draft.text, 0);
    }
    if (fd >= 0)
        close(fd);
}

bool store_write_record(const struct sandbox *sandbox, struct mayfly_error *error)
{
    struct writing writing = {.id = sandbox->id};
    record_write(&writing.record, sandbox);
    work_run(write_on_thread, &writing);
    buffer_free(&writing.record);
    return !writing.error_number || fail_with_errno(error, writing.error_number, "write a sandbox's record");
}

bool store_link_save(const struct sandbox *from, const struct sandbox *to, struct mayfly_error *error)
{
    struct name old = name_of(from->id, from->save_id, "vm"), new = name_of(to->id, to->save_id, "vm");
    return linkat(folder_fd, old.text, folder_fd, new.text, 0) == 0 ||
           fail_with_errno(error, errno, "link a saved sandbox");
}

void store_mark_resumed(const struct sandbox *sandbox)
{
    /* A full disk must not keep anybody from their sandbox. */
    if (mknodat(folder_fd, name_of(sandbox->id, sandbox->save_id, "resumed").text, S_IFREG | 0600, 0) != 0 &&
        errno != EEXIST)
        report("cannot note in %s that a sandbox was resumed: %s", folder.data, strerror(errno));
}

/* Calls `visit` for each file whose name starts with an id and a dot. */
static bool visit_files(void (*visit)(const char *id, const char *name, void *context), void *context)
{
    DIR *listing = opendir(folder.data);
    if (!listing)
        return false;
    for (struct dirent *entry; (entry = readdir(listing));) {
        char id[SECRET_SIZE];
        snprintf(id, sizeof id, "%.32s", entry->d_name);
        if (secret_is_well_formed(id) && entry->d_name[ID_LENGTH] == '.')
            visit(id, entry->d_name, context);
    }
    closedir(listing);
    return true;
}

struct removal {
    const char *id, *save_id;
    bool record, unknown_saves;
};

static void remove_if_of(const char *id, const char *name, void *wanted)
{
    if (strcmp(id, wanted) == 0)
        unlinkat(folder_fd, name, 0);
}

static void remove_on_thread(void *argument)
{
    const struct removal *removal = argument;
    if (removal->record && unlinkat(folder_fd, name_of(removal->id, "", "record").text, 0) == 0)
        fsync(folder_fd);
    if (removal->unknown_saves) {
        visit_files(remove_if_of, (void *)removal->id);
        return;
    }
    unlinkat(folder_fd, name_of(removal->id, removal->save_id, "vm").text, 0);
    unlinkat(folder_fd, name_of(removal->id, removal->save_id, "resumed").text, 0);
}

void store_remove_save(const char *id, const char *save_id)
{
    work_run(remove_on_thread, &(struct removal){.id = id, .save_id = save_id});
}

void store_remove(const struct sandbox *sandbox)
{
    work_run(remove_on_thread, &(struct removal){sandbox->id, sandbox->save_id, true, sandbox->damage});
}

static void load_if_record(const char *id, const char *name, void *unused)
{
    (void)unused;
    if (strcmp(name, name_of(id, "", "record").text) != 0)
        return;
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(buffer_free) struct buffer record = {0};
    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_new();
    buffer_printf(&path, "%s/%s", folder.data, name);
    memcpy(sandbox->id, id, SECRET_SIZE);
    sandbox->state = SANDBOX_PAUSED;

    struct mayfly_error error;
    bool read = files_read_whole(&record, path.data) ||
                mayfly_fail(&error, MAYFLY_ERROR_DAMAGED, "%s", strerror(errno));
    if (read && record_read(sandbox, buffer_bytes(&record), &error)) {
        sandbox->rolled_back =
            faccessat(folder_fd, name_of(id, sandbox->save_id, "resumed").text, F_OK, 0) == 0;
        sandbox->lost_s = sandbox->rolled_back ? epoch_now_s() : 0;
    } else {
        struct buffer damage = {0};
        buffer_printf(&damage, "cannot read the record %s: %s", path.data, error.message);
        sandbox->damage = damage.data;
        report("%s", sandbox->damage);
    }
    sandbox_list(sandbox);
    sandbox_schedule(sandbox);
}

static void remove_if_stray(const char *id, const char *name, void *unused)
{
    (void)unused;
    SCOPED(sandbox_drop) struct sandbox *owner = sandbox_find(id);
    if (!owner)
        owner = snapshot_find(id);
    bool needed = owner && (owner->damage || strcmp(name, name_of(id, "", "record").text) == 0 ||
                            strcmp(name, name_of(id, owner->save_id, "vm").text) == 0 ||
                            strcmp(name, name_of(id, owner->save_id, "resumed").text) == 0);
    if (!needed)
        unlinkat(folder_fd, name, 0);
}

static bool make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700); /* if this fails, so does the last, which says why */
        *slash = '/';
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

bool store_open(const char *directory, struct mayfly_error *error)
{
    buffer_printf(&folder, "%s/sandboxes", directory);
    int fd = make_folders(folder.data) ? open(folder.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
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
    if (!visit_files(load_if_record, NULL) || !visit_files(remove_if_stray, NULL))
        return fail_with_errno(error, errno, "list the files");
    mayfly_saved_collect(folder.data);
    return true;
}

void store_close(void)
{
    if (store_is_open())
        mayfly_saved_collect(folder.data);
}
