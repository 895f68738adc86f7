/* The host's requests for what a job has changed. */
#include "fs/archive.h"
#include "fs/path.h"
#include "host/file_request.h"

static void add_bytes(void *context, const void *bytes, size_t size)
{
    struct request *request = context;

    for (size_t done = 0; done < size;) {
        if (request->filled == request->capacity)
            send_reply(request, PROTOCOL_MORE);

        size_t count = MIN(size - done, request->capacity - request->filled);
        memcpy(request->reply->data + request->filled, (const char *)bytes + done, count);
        request->filled += count;
        done += count;
    }
}

/* The failure's data is the path that caused it. */
static void blame(struct request *request, int error, const struct entry *culprit)
{
    long length = entry_path(culprit, entry_root, request->reply->data, request->capacity);

    request->reply->error = -error;
    request->filled = MAX(length, 0);
}

/* The host asks for this only after the job's end, which kills all its programs. So no file changes. */
int send_changes(struct request *request)
{
    struct list changes = {0};
    const struct entry *culprit;
    int error = reserve_reply(request, REPLY_DATA_MAX);

    if (!error)
        error = changes_collect(entry_root, &changes);
    if (error)
        return error;
    error = archive_write(&changes, &(struct archive_output){add_bytes, request, request->header->offset},
                          &culprit);
    if (error)
        blame(request, error, culprit);
    changes_clear(&changes);
    return error;
}

static int add_file(struct request *request, const struct entry *top, const struct entry *file)
{
    if (request->capacity - request->filled < ENTRY_SIZE_MAX)
        send_reply(request, PROTOCOL_MORE);

    /* Programs ran while the reply was sent, and may have removed the file. */
    if (!file->attached || !entry_is_within(file, top))
        return 0;

    /* The slash that starts the path lands on the entry's last byte, which is written afterwards. */
    const struct inode *inode = file->inode;
    char *record = request->reply->data + request->filled;
    long length = entry_path(file, top, record + sizeof(struct protocol_file_entry) - 1, PATH_MAX);
    if (length < 0)
        return length;

    struct protocol_file_entry entry = {
        .size = inode->size,
        .modified_ns = to_nanoseconds(inode->modified),
        .mode = inode->mode,
        .user_id = inode->user_id,
        .group_id = inode->group_id,
        .name_size = length - 1,
    };
    memcpy(record, &entry, sizeof(entry));
    request->filled += sizeof(entry) + entry.name_size;
    return 0;
}

int list_changed(struct request *request)
{
    struct list changes = {0};
    struct place place;
    int error = path_resolve(AT_FDCWD, request->path, PATH_FOLLOW, &place);

    if (error)
        return error;
    if (!place.entry || !S_ISDIR(place.entry->inode->mode))
        return -ENOTDIR;
    if (!caller_may(place.entry->inode, R_OK | X_OK))
        return -EACCES;
    error = reserve_reply(request, 4 * PAGE_SIZE - sizeof(struct reply));
    if (!error)
        error = changes_collect(place.entry, &changes);
    list_for_each (change, &changes, struct change, link) {
        if (!error && S_ISREG(change->entry->inode->mode))
            error = add_file(request, place.entry, change->entry);
    }
    changes_clear(&changes);
    return error;
}
