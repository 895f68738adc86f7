/* The host's requests about a file's metadata, which is those of its extended attributes that have one
 * prefix. */
#include "fs/calls.h"
#include "fs/path.h"
#include "fs/xattr.h"
#include "host/file_request.h"
#include "lib/buffer.h"

#define PREFIX_LENGTH (sizeof PROTOCOL_METADATA_PREFIX - 1)

/* Like xattr_next. */
static int next_item(const struct inode *inode, size_t *position, struct xattr *item)
{
    int result;
    while ((result = xattr_next(inode, position, item)) > 0 &&
           !starts_with(item->name, PROTOCOL_METADATA_PREFIX))
        continue;
    return result;
}

bool has_metadata(const struct inode *inode)
{
    struct xattr item;
    return next_item(inode, &(size_t){0}, &item) > 0;
}

int drop_metadata(struct inode *inode)
{
    struct xattr item;
    int result;
    while ((result = next_item(inode, &(size_t){0}, &item)) > 0)
        if ((result = xattr_set(inode, item.name, NULL, 0)))
            break;
    return result;
}

/* Appends all the items. */
static int pack(const struct inode *inode, struct buffer *to)
{
    struct xattr item;
    size_t position = 0, total = 0;
    int result;
    while ((result = next_item(inode, &position, &item)) > 0) {
        const char *key = item.name + PREFIX_LENGTH;
        uint32_t size = item.size;
        buffer_append(to, key, strlen(key) + 1);
        buffer_append(to, &size, sizeof size);
        buffer_append(to, item.value, size);
        total += strlen(key) + 1 + sizeof size + size;
        if (to->size != total)
            return -ENOMEM;
    }
    return result;
}

/* The items are copied first, because programs run while the reply is sent. */
int get_metadata(struct request *request)
{
    struct entry *entry;
    struct buffer items = {0};
    int error = path_find_entry(AT_FDCWD, request->path, 0, &entry);
    if (error || !entry)
        return error;
    error = caller_may(entry->inode, R_OK) ? pack(entry->inode, &items) : -EACCES;
    if (!error)
        error = reserve_reply(request, items.size);
    while (!error && items.size) {
        request->filled = buffer_take(&items, request->reply->data, request->capacity);
        if (items.size)
            send_reply(request, PROTOCOL_MORE);
    }
    buffer_clear(&items);
    return error;
}

int add_metadata(struct request *request)
{
    const char *next = request->rest, *end = next + request->rest_size;
    int error = 0;
    while (!error && next < end) {
        char
            name[XATTR_NAME_MAX + 2]; /* one byte more, so that a name that was cut short is still too long */
        uint32_t size;
        format(name, sizeof name, "%s%s", PROTOCOL_METADATA_PREFIX, next);
        next += strlen(next) + 1 + sizeof size;
        if (next > end)
            return -EINVAL;
        memcpy(&size, next - sizeof size, sizeof size);
        error = size > end - next ? -EINVAL : sys_setxattr(request->path, name, next, size, 0);
        next += size;
    }
    return error;
}
