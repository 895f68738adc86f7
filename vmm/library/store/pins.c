/*
 * A saved sandbox must outlive the template and image that it came from, so the folder `pins` beside it holds
 * them under their hashes. A save holds a shared lock on that folder, and the removal of unneeded pins holds
 * an exclusive one.
 */
#include "common/error.h"
#include "image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

bool image_commit_pinned(const struct opened_image *image, struct draft *draft, const char *path,
                         struct mayfly_error *error)
{
    char directory[PATH_MAX], pins[PATH_MAX];
    if (!path_directory(directory, path) || !path_format(pins, "%s/pins", directory))
        return error_from_errno(error, "cannot write %s", path);
    int lock = files_lock_directory(pins, LOCK_SH, error);
    if (lock < 0)
        return false;
    bool ok = blob_pin(&image->template, pins, error);
    for (uint32_t i = 0; ok && i < image->layer_count; i++)
        ok = blob_pin(&image->layers[i], pins, error);
    ok = ok && draft_commit(draft, path, error);
    files_unlock(lock);
    return ok;
}

static bool open_pin(struct blob *blob, const char *directory, enum blob_kind kind, struct hash hash,
                     struct mayfly_error *error)
{
    char path[PATH_MAX];
    if (!path_format(path, "%s/pins/%s", directory, hash_format(hash).digits))
        return error_from_errno(error, "cannot use the folder %s", directory);
    if (blob_open(blob, path, kind, hash, error))
        return true;
    if (error->kind == MAYFLY_ERROR_NOT_FOUND)
        mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "the saved sandbox needs %s, which is missing", path);
    return false;
}

struct opened_image *image_open_pinned(const char *directory, const struct snapshot_trailer *trailer,
                                       struct mayfly_error *error)
{
    struct opened_image *image = image_create(error);
    if (!image)
        return NULL;
    image->layer_count = trailer->record.layer_count;
    image->protocol_version = trailer->record.protocol_version;
    bool ok = open_pin(&image->template, directory, BLOB_SNAPSHOT, trailer->record.template, error);
    for (uint32_t i = 0; ok && i < image->layer_count; i++)
        ok = open_pin(&image->layers[i], directory, BLOB_LAYER, trailer->layers[i], error);
    if (ok && (!buffer_append(&image->environment, trailer->environment.data, trailer->environment.size) ||
               !buffer_append(&image->runner, trailer->runner.data, trailer->runner.size)))
        ok = error_out_of_memory(error);
    if (ok && image_verify(image, BLOB_IF_CHANGED, error))
        return image;
    image_drop(image);
    return NULL;
}

static bool is_needed(const struct buffer *needed, struct hash hash)
{
    for (size_t offset = 0; offset < needed->size; offset += sizeof hash)
        if (memcmp(buffer_data(needed) + offset, &hash, sizeof hash) == 0)
            return true;
    return false;
}

static bool note_hash(struct buffer *needed, struct hash hash)
{
    return is_needed(needed, hash) || buffer_append(needed, &hash, sizeof hash);
}

/* Notes the pins that a file needs. False if it might be a saved sandbox but cannot be read. */
static bool note_needs(void *needed, int directory_fd, const char *name)
{
    int fd = openat(directory_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENXIO; /* A socket needs no pins. A file that is gone may only have been renamed. */
    struct snapshot_trailer trailer;
    struct mayfly_error error;
    bool ok = snapshot_read_trailer(&trailer, fd, name, &error);
    close(fd);
    if (!ok)
        return error.kind == MAYFLY_ERROR_DAMAGED;
    ok = note_hash(needed, trailer.record.template);
    for (uint32_t i = 0; ok && i < trailer.record.layer_count; i++)
        ok = note_hash(needed, trailer.layers[i]);
    free(trailer.storage);
    return ok;
}

static bool remove_unneeded(void *needed, int directory_fd, const char *name)
{
    struct hash hash;
    if (hash_parse(name, &hash) && !name[HASH_DIGITS] && !is_needed(needed, hash))
        blob_unpin(directory_fd, hash);
    return true;
}

void mayfly_saved_collect(const char *directory)
{
    char pins[PATH_MAX];
    struct mayfly_error error;
    draft_sweep(directory);
    if (!path_format(pins, "%s/pins", directory) || access(pins, F_OK) < 0)
        return;
    int lock = files_lock_directory(pins, LOCK_EX, &error);
    if (lock < 0)
        return;
    struct buffer needed = {0};
    if (files_visit(directory, note_needs, &needed))
        files_visit(pins, remove_unneeded, &needed);
    buffer_free(&needed);
    draft_sweep(pins);
    files_unlock(lock);
}
