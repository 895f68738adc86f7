/* The file operations that the stores share. */
#include "common/files.h"
#include "common/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BYTES 65536
#define DRAFT_PREFIX ".mayfly-draft-"

bool path_format(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (size >= 0 && size < PATH_MAX)
        return true;
    *path = '\0';
    errno = ENAMETOOLONG;
    return false;
}

bool path_directory(char directory[PATH_MAX], const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return path_format(directory, ".");
    return path_format(directory, "%.*s", slash == path ? 1 : (int)(slash - path), path);
}

bool files_make_directories(const char *path, unsigned mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    char parent[PATH_MAX];
    if (errno != ENOENT || !path_directory(parent, path) || strcmp(parent, path) == 0)
        return false;
    return files_make_directories(parent, mode) && (mkdir(path, mode) == 0 || errno == EEXIST);
}

bool files_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0)
            return false;
        done += got;
    }
    return true;
}

bool files_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(pwrite(fd, (const char *)data + done, size - done, offset + done));
        if (put < 0)
            return false;
        done += put;
    }
    return true;
}

static void close_keeping_errno(int fd)
{
    int number = errno;
    close(fd);
    errno = number;
}

/* After a failed read or write: whether to try again. */
static bool wait_to_retry(int fd, short events)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1);
    return true;
}

bool files_read_rest(struct buffer *buffer, int fd)
{
    for (char *room; (room = buffer_reserve(buffer, READ_BYTES));) {
        ssize_t size = read(fd, room, READ_BYTES);
        buffer_commit(buffer, size > 0 ? size : 0);
        if (size == 0 || (size < 0 && !wait_to_retry(fd, POLLIN)))
            return size == 0;
    }
    errno = ENOMEM;
    return false;
}

bool files_read_whole(struct buffer *buffer, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool done = files_read_rest(buffer, fd);
    close_keeping_errno(fd);
    return done;
}

bool files_write_all(int fd, struct mayfly_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t size = write(fd, (const char *)bytes.data + done, bytes.size - done);
        if (size >= 0)
            done += size;
        else if (!wait_to_retry(fd, POLLOUT))
            return false;
    }
    return true;
}

bool files_sync_directory(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = fsync(fd) == 0 || errno == EINVAL;
    close_keeping_errno(fd);
    return ok;
}

long files_read_text(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    size_t size = 0;
    ssize_t got = 0;
    while (size < capacity && (got = TEMP_FAILURE_RETRY(read(fd, text + size, capacity - size))) > 0)
        size += got;
    close_keeping_errno(fd);
    if (size == capacity)
        errno = EFBIG;
    if (size == capacity || got < 0)
        return -1;
    text[size] = '\0';
    return size;
}

int files_lock_directory(const char *path, int operation, struct mayfly_error *error)
{
    int fd = files_make_directories(path, 0700) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, operation)) == 0)
        return fd;
    error_from_errno(error, "cannot use the folder %s", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

void files_unlock(int lock)
{
    flock(lock, LOCK_UN); /* a child forked meanwhile shares the descriptor */
    close(lock);
}

void files_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool files_visit(const char *directory, bool (*visit)(void *context, int directory_fd, const char *name),
                 void *context)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return false;
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            ok = errno == 0;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            ok = visit(context, dirfd(listing), entry->d_name);
    }
    closedir(listing);
    return ok;
}

static bool draft_create_at(struct draft *draft, int at, const char *directory, unsigned mode,
                            struct mayfly_error *error)
{
    for (;;) {
        uint64_t number;
        *draft = (struct draft){.at = at, .fd = -1};
        if (getrandom(&number, sizeof number, 0) == sizeof number &&
            path_format(draft->path, "%s/" DRAFT_PREFIX "%" PRIx64, directory, number))
            draft->fd = openat(at, draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (draft->fd < 0)
            return error_from_errno(error, "cannot create a file in %s", directory);

        /* A sweep may have removed it before it was locked. */
        struct stat status;
        TEMP_FAILURE_RETRY(flock(draft->fd, LOCK_EX));
        if (fstat(draft->fd, &status) < 0 || status.st_nlink)
            return true;
        close(draft->fd);
    }
}

bool draft_create(struct draft *draft, const char *directory, struct mayfly_error *error)
{
    return draft_create_at(draft, AT_FDCWD, directory, 0600, error);
}

bool draft_commit(struct draft *draft, const char *path, struct mayfly_error *error)
{
    /* The folder is opened first, so that a want of descriptors cannot fail a commit that has happened. */
    char directory[PATH_MAX];
    int folder = path_directory(directory, path) ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    draft->in_place = folder >= 0 && fdatasync(draft->fd) == 0 && rename(draft->path, path) == 0;
    bool ok = (draft->in_place && (fsync(folder) == 0 || errno == EINVAL)) ||
              error_from_errno(error, "cannot write %s", path);
    draft_discard(draft);
    if (folder >= 0)
        close(folder);
    return ok;
}

void draft_discard(struct draft *draft)
{
    if (draft->fd < 0)
        return;
    if (!draft->in_place)
        unlinkat(draft->at, draft->path, 0);
    close(draft->fd);
    draft->fd = -1;
}

bool files_replace(int at, const char *path, struct mayfly_bytes content)
{
    char directory[PATH_MAX];
    struct draft draft;
    struct mayfly_error unused;
    if (!path_directory(directory, path) || !draft_create_at(&draft, at, directory, 0666, &unused))
        return false;
    /* A network file system may report a failed write only when a descriptor is closed. */
    draft.in_place = files_write_all(draft.fd, content) && close(dup(draft.fd)) == 0 &&
                     renameat(at, draft.path, at, path) == 0;
    int number = errno;
    draft_discard(&draft);
    errno = number;
    return draft.in_place;
}

static bool sweep_one(void *context, int directory_fd, const char *name)
{
    (void)context;
    if (strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) != 0)
        return true;
    int fd = openat(directory_fd, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return true;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        unlinkat(directory_fd, name, 0);
    close(fd);
    return true;
}

void draft_sweep(const char *directory)
{
    files_visit(directory, sweep_one, NULL);
}
