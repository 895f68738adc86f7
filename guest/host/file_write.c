/* The host's requests to write a file. One that finds no room leaves the old file as it was. */
#include "fs/calls.h"
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "fs/path.h"
#include "host/file_request.h"
#include "task/credentials.h"
#include "task/task.h"

#define DEFAULT_FILE_MODE 0644

/* A page that is still the image's will need a copy. */
static bool has_room(const struct content *content, uint64_t page_count)
{
    uint64_t missing = page_count, first = ROUND_UP(content->image.size, PAGE_SIZE) / PAGE_SIZE;

    for (uint64_t index = first; content->root && index < page_count; index++)
        missing -= content_has_data(content, index);
    return !content_check_room(content, missing * PAGE_SIZE);
}

/*
 * Empties a file but leaves it with `page_count` pages, so that writing them cannot fail; or else changes
 * nothing. The old pages are used again, so a file can be replaced where two copies of it would not fit.
 */
static int empty_with_room(const struct entry *entry, uint64_t page_count)
{
    struct inode *inode = entry->inode;
    struct content *content = &inode->content;
    uint64_t old_end = ROUND_UP(inode->size, PAGE_SIZE), end = page_count * PAGE_SIZE;

    if (!has_room(content, page_count))
        return -ENOSPC;
    for (uint64_t index = 0; index < page_count; index++) {
        if (!content_page(content, index, true)) {
            content_erase(content, old_end, MAX(old_end, end));
            return -ENOSPC;
        }
    }
    regular_resize(entry, MIN(inode->size, end)); /* to drop whole pages takes no memory */
    for (uint64_t index = 0; index * PAGE_SIZE < inode->size; index++)
        memset(physical_pointer(content_page(content, index, true)), 0, PAGE_SIZE);
    inode->size = 0;
    return 0;
}

static bool may_write_unaided(const struct inode *inode)
{
    struct identity *identity = current->identity;
    uint64_t kept = identity->effective;

    identity->effective = identity->user.file ? 0 : kept;
    bool may = caller_may(inode, W_OK);
    identity->effective = kept;
    return may;
}

static int take_over(int descriptor)
{
    return sys_fchown(descriptor, caller_user_id(), caller_group_id());
}

/* Gives a descriptor for the first piece of a write. */
static int open_to_replace(const struct request *request)
{
    mode_t mode = request->header->mode ? request->header->mode : DEFAULT_FILE_MODE;
    uint64_t page_count = request->header->page_count;
    int descriptor = open_regular(request->path, O_WRONLY, 0);
    bool is_new = descriptor == -ENOENT;

    if (is_new && !has_room(&(struct content){.in_memory = starts_with(request->path, "/dev/")}, page_count))
        return -ENOSPC;
    if (is_new)
        descriptor = open_regular(request->path, O_WRONLY | O_CREAT, mode);
    if (descriptor == -ENOENT) {
        int error = make_parents(request->path);
        descriptor = error ? error : open_regular(request->path, O_WRONLY | O_CREAT, mode);
    }
    if (descriptor < 0)
        return descriptor;

    struct file *file = descriptor_peek_usable(descriptor);
    bool as_new = request->flags & PROTOCOL_FILE_AS_NEW;
    int error = as_new && is_new ? take_over(descriptor) : 0;
    if (!error)
        error = empty_with_room(file->entry, page_count);
    if (!error && as_new && !may_write_unaided(file->inode) && !is_new)
        error = take_over(descriptor);
    if (!error && as_new)
        error = drop_metadata(file->inode);
    if (!error)
        return descriptor;
    if (is_new)
        entry_detach(file->entry);
    sys_close(descriptor);
    return error;
}

/* The mode that the first piece gave a file may forbid writing the later ones. Its owner could change that.
 */
static int open_to_continue(const char *path)
{
    struct place place;
    int descriptor = open_regular(path, O_WRONLY, 0);

    if (descriptor == -EACCES && !path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place) && place.entry &&
        caller_owns(place.entry->inode)) {
        mode_t kept = place.entry->inode->mode;

        place.entry->inode->mode |= S_IWUSR;
        descriptor = open_regular(path, O_WRONLY, 0);
        place.entry->inode->mode = kept;
    }
    return descriptor;
}

static int write_piece(const struct request *request)
{
    uint64_t offset = request->header->offset;
    int descriptor = offset ? open_to_continue(request->path) : open_to_replace(request);

    if (descriptor < 0)
        return descriptor;

    long count = 0;
    for (size_t done = 0; count >= 0 && done < request->rest_size; done += count)
        count = sys_pwrite64(descriptor, request->rest + done, request->rest_size - done, offset + done);
    sys_close(descriptor);
    return MIN(count, 0);
}

/* The host sends all of a file's pieces at once. Those after a failure must not touch the old file. */
int write_file(struct request *request)
{
    static int error;

    if (!request->header->offset || !error)
        error = write_piece(request);
    return error;
}
