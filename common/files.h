/* Paths, whole reads and writes, locks, and files that appear all at once. */
#ifndef COMMON_FILES_H
#define COMMON_FILES_H

#include "common/buffer.h"

#include <limits.h>

/* The functions that take no mayfly_error set errno when they fail. */
bool path_format(char path[PATH_MAX], const char *format, ...) __attribute__((format(printf, 2, 3)));
bool path_directory(char directory[PATH_MAX], const char *path);
bool files_make_directories(const char *path, unsigned mode);
bool files_read_at(int fd, void *data, size_t size, uint64_t offset);
bool files_write_at(int fd, const void *data, size_t size, uint64_t offset);
bool files_sync_directory(const char *path);

/* The first two append to the buffer. All three wait if the descriptor is non-blocking. */
bool files_read_rest(struct buffer *buffer, int fd);
bool files_read_whole(struct buffer *buffer, const char *path);
bool files_write_all(int fd, struct mayfly_bytes bytes);

/* Reads a whole small file, and adds a NUL. Returns its size, or -1: EFBIG means that it does not fit. */
long files_read_text(const char *path, char *text, size_t capacity);

/* Makes the folder and waits for a lock on it, LOCK_SH or LOCK_EX. Returns what files_unlock takes, or -1. */
int files_lock_directory(const char *path, int operation, struct mayfly_error *error);
void files_unlock(int lock);

/* For a command that may run many VMs, or take many connections: the usual soft limit is too low. */
void files_raise_descriptor_limit(void);

/* Calls `visit` for each name but "." and ".." until it returns false. True if all were visited. */
bool files_visit(const char *directory, bool (*visit)(void *context, int directory_fd, const char *name),
                 void *context);

/*
 * A draft is a file that is written under a hidden name and then renamed, so that its readers see all of it
 * or none. It is private to its user, and locked for as long as its writer lives.
 */
struct draft {
    int at, fd; /* `path` is relative to the folder `at` */
    char path[PATH_MAX];
    bool in_place; /* it has been renamed, even if its commit then failed to flush the folder */
};

bool draft_create(struct draft *draft, const char *directory, struct mayfly_error *error);
bool draft_commit(struct draft *draft, const char *path, struct mayfly_error *error); /* durably; closes it */
void draft_discard(struct draft *draft); /* harmless after a failed create or any commit */
void draft_sweep(const char *directory); /* removes the drafts of writers that died */

/*
 * Writes a user's own file through a draft, with the usual mode and without waiting for the disk.
 * `at` is a folder's descriptor, or AT_FDCWD. False, with errno set, if the old file is still in place.
 */
bool files_replace(int at, const char *path, struct mayfly_bytes content);

#endif
