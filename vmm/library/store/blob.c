/*
 * Hashing a layer takes longer than a whole run, so a verification is remembered by a stamp: an empty file in
 * the cache, whose name holds the hash and the file's identity, size and ctime.
 */
#include "blob.h"
#include "common/error.h"
#include "common/files.h"
#include "vmm/library/places.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define STAMP_LIFE_S (30 * 24 * 3600)

static bool stamp_path(char path[PATH_MAX], const struct blob *blob, const struct stat *status)
{
    return path_format(path, "%s/verified/%lx-%lx@%s-%lx-%lx.%lx", places_cache_directory(), status->st_dev,
                       status->st_ino, hash_format(blob->hash).digits, status->st_size,
                       status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

/* `context` is a new stamp's name. Removes the earlier stamps of the same file, and any stamp that is old. */
static bool remove_outdated(void *context, int directory_fd, const char *name)
{
    struct stat status;
    if (strncmp(name, context, strcspn(context, "@") + 1) == 0 ||
        (fstatat(directory_fd, name, &status, 0) == 0 && status.st_mtime < time(NULL) - STAMP_LIFE_S))
        unlinkat(directory_fd, name, 0);
    return true;
}

/* A failure is ignored: without its stamp, the file is only hashed again. */
static void set_stamp(const struct blob *blob, const struct stat *status, bool sound)
{
    char path[PATH_MAX], directory[PATH_MAX];
    if (!stamp_path(path, blob, status) || !path_directory(directory, path) ||
        !files_make_directories(directory, 0700))
        return;
    files_visit(directory, remove_outdated, strrchr(path, '/') + 1);
    if (sound)
        mknod(path, S_IFREG | 0600, 0);
}

bool blob_open(struct blob *blob, const char *path, enum blob_kind kind, struct hash hash,
               struct mayfly_error *error)
{
    *blob = (struct blob){.fd = open(path, O_RDONLY | O_CLOEXEC), .kind = kind, .hash = hash};
    if (blob->fd < 0)
        return error_from_errno(error, "cannot open %s", path);
    blob->path = strdup(path);
    if (blob->path)
        return true;
    close(blob->fd);
    return error_out_of_memory(error);
}

void blob_close(struct blob *blob)
{
    if (blob->path)
        close(blob->fd);
    free(blob->path);
    blob->path = NULL;
}

static bool compare_contents(const struct blob *blob, uint64_t size, bool *sound)
{
    struct hash computed, stored = blob->hash;
    if (blob->kind == BLOB_SNAPSHOT && size >= sizeof stored) {
        size -= sizeof stored;
        if (!files_read_at(blob->fd, &stored, sizeof stored, size))
            return false;
    }
    if (!hash_file(blob->fd, size, &computed))
        return false;
    *sound = hash_equal(computed, blob->hash) && hash_equal(stored, blob->hash);
    return true;
}

static bool has_stamp(const struct blob *blob, const struct stat *status)
{
    char stamp[PATH_MAX];
    return stamp_path(stamp, blob, status) && access(stamp, F_OK) == 0;
}

bool blob_verify(const struct blob *blob, enum blob_check check, struct mayfly_error *error)
{
    struct stat status;
    if (fstat(blob->fd, &status) < 0)
        return error_from_errno(error, "cannot read %s", blob->path);
    if (check == BLOB_IF_CHANGED && has_stamp(blob, &status))
        return true;

    bool sound;
    if (!compare_contents(blob, status.st_size, &sound))
        return error_from_errno(error, "cannot read %s", blob->path);
    set_stamp(blob, &status, sound);

    /*
     * Writing and hashing cache a file in small pages. A monitor reads it back in huge ones, which are
     * faster. Only pages that are on the disk can be dropped.
     */
    if (blob->kind == BLOB_LAYER && fdatasync(blob->fd) == 0)
        posix_fadvise(blob->fd, 0, 0, POSIX_FADV_DONTNEED);
    return sound ||
           mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s is damaged: its checksum is wrong", blob->path);
}

/* Adding or removing a link changes the ctime, so the stamp is renewed unless the file was written meanwhile.
 */
static void renew_stamp(const struct blob *blob, const struct stat *verified)
{
    struct stat status;
    if (fstat(blob->fd, &status) == 0 && status.st_nlink && status.st_size == verified->st_size &&
        status.st_mtim.tv_sec == verified->st_mtim.tv_sec &&
        status.st_mtim.tv_nsec == verified->st_mtim.tv_nsec)
        set_stamp(blob, &status, true);
}

static bool pin_by_link(const struct blob *blob, const struct stat *verified, const char *path)
{
    char source[PATH_MAX];
    path_format(source, "/proc/self/fd/%d", blob->fd);
    if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0)
        return false;
    renew_stamp(blob, verified);
    return true;
}

static bool pin_by_copy(const struct blob *blob, off_t size, const char *directory, const char *path,
                        struct mayfly_error *error)
{
    struct draft draft;
    if (!draft_create(&draft, directory, error))
        return false;
    for (off_t offset = 0; offset < size;) {
        ssize_t copied = TEMP_FAILURE_RETRY(sendfile(draft.fd, blob->fd, &offset, size - offset));
        if (copied > 0)
            continue;
        if (copied == 0)
            errno = ENODATA;
        error_from_errno(error, "cannot copy %s to %s", blob->path, directory);
        draft_discard(&draft);
        return false;
    }
    return draft_commit(&draft, path, error);
}

bool blob_pin(const struct blob *blob, const char *directory, struct mayfly_error *error)
{
    char path[PATH_MAX];
    if (!path_format(path, "%s/%s", directory, hash_format(blob->hash).digits))
        return error_from_errno(error, "cannot use the folder %s", directory);

    struct blob pin;
    bool sound =
        blob_open(&pin, path, blob->kind, blob->hash, error) && blob_verify(&pin, BLOB_IF_CHANGED, error);
    blob_close(&pin);
    if (sound)
        return true;
    if (error->kind != MAYFLY_ERROR_NOT_FOUND && error->kind != MAYFLY_ERROR_DAMAGED)
        return false;

    struct stat status;
    if (fstat(blob->fd, &status) < 0)
        return error_from_errno(error, "cannot read %s", blob->path);
    if (!blob_verify(blob, BLOB_IF_CHANGED, error))
        return false;
    if (!pin_by_link(blob, &status, path))
        return pin_by_copy(blob, status.st_size, directory, path, error);
    return (fsync(blob->fd) == 0 && files_sync_directory(directory)) ||
           error_from_errno(error, "cannot write %s", path);
}

void blob_unpin(int directory_fd, struct hash hash)
{
    struct hash_text name = hash_format(hash);
    struct blob pin = {.fd = openat(directory_fd, name.digits, O_PATH | O_CLOEXEC), .hash = hash};
    struct stat status;
    bool was_verified = fstat(pin.fd, &status) == 0 && has_stamp(&pin, &status);
    if (unlinkat(directory_fd, name.digits, 0) == 0 && was_verified)
        renew_stamp(&pin, &status);
    if (pin.fd >= 0)
        close(pin.fd);
}
