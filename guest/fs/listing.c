/*
 * Listing a directory. A position names an entry and is not a count of entries, so removing some entries
 * skips no others. "." and ".." come first. Then come the image's names, straight from each layer, then the
 * added entries in the order of their serial numbers, and last the numbered children of a generated
 * directory.
 */
#include "fs/calls.h"
#include "fs/descriptor.h"
#include "fs/generator.h"
#include "fs/kinds.h"
#include "fs/notify.h"

#include <dirent.h>

#define POSITION_DOTS_END 2
#define POSITION_IMAGE (1UL << 32)
#define POSITION_ADDED (1UL << 40)
#define POSITION_GENERATED (1UL << 62)

struct item {
    const char *name;
    size_t length;
    uint64_t number;
    unsigned char type;
    char digits[12];
};

/* What an open directory remembers between calls. */
struct cursor {
    struct entry *next;  /* held; where the search of the added entries can start, if it has not moved */
    uint64_t serial_end; /* entries added since the listing began are left out, so that it ends */
};

/*
 * Each of these finds the first item of its kind at or after *position, and sets *position to that item's.
 * Those that return an int give 1 if there is one, 0 or -EIO.
 */

static int next_in_image(const struct directory *directory, uint64_t *position, struct item *item)
{
    uint64_t within = MAX(*position, POSITION_IMAGE) - POSITION_IMAGE;
    struct erofs_name name;
    int result = within < OVERLAY_POSITION_END ? directory_list_image(directory, &within, &name) : 0;

    if (result > 0) {
        *item = (struct item){name.text, name.length, name.node, name.type, ""};
        *position = POSITION_IMAGE + within;
    }
    return result;
}

static bool next_added(struct entry *parent, struct cursor *cursor, uint64_t *position, struct item *item)
{
    const struct list *added = &parent->inode->directory.added;
    uint64_t serial = MAX(*position, POSITION_ADDED) - POSITION_ADDED;
    struct entry *entry = cursor->next;

    if (serial >= cursor->serial_end)
        return false;
    if (!entry || !entry->attached || entry->parent != parent || entry->serial > serial)
        entry = list_first(added, struct entry, link);
    while (entry && (entry->serial < serial || generator_numbers(parent, entry)))
        entry = list_after(added, entry, struct entry, link);
    if (!entry || entry->serial >= cursor->serial_end)
        return false;

    entry_hold(entry);
    entry_release(cursor->next);
    cursor->next = entry;
    *item = (struct item){entry->name, entry->length, entry->inode->number, IFTODT(entry->inode->mode), ""};
    *position = POSITION_ADDED + entry->serial;
    return true;
}

static bool next_generated(const struct inode *inode, uint64_t *position, struct item *item)
{
    uint64_t from = MAX(*position, POSITION_GENERATED) - POSITION_GENERATED;
    const struct generator *generator = inode->generator;
    int number = generator && generator->next && from <= INT32_MAX ? generator->next(inode, from) : -1;

    if (number < 0)
        return false;
    item->name = item->digits;
    item->length = format(item->digits, sizeof(item->digits), "%d", number);
    item->number = generator_inode_number(inode, number);
    item->type = IFTODT(generator->child->mode);
    *position = POSITION_GENERATED + number;
    return true;
}

static int next_item(struct entry *entry, struct cursor *cursor, uint64_t *position, struct item *item)
{
    if (*position < POSITION_DOTS_END) {
        *item = (struct item){"..", *position + 1, (*position ? entry->parent : entry)->inode->number, DT_DIR,
                              ""};
        return 1;
    }

    int result = next_in_image(&entry->inode->directory, position, item);
    return result ? result
                  : next_added(entry, cursor, position, item) || next_generated(entry->inode, position, item);
}

bool directory_is_empty(struct entry *entry)
{
    uint64_t position = POSITION_DOTS_END;
    struct item item;

    return list_empty(&entry->inode->directory.added) &&
           !next_in_image(&entry->inode->directory, &position, &item);
}

/*
 * Returns the record's size, 0 if it does not fit, or -EFAULT. In the old form, the name begins where the
 * type would be, and the type is the last byte.
 */
static long put_record(char *buffer, size_t room, const struct item *item, uint64_t next_position,
                       bool old_form)
{
    struct dirent64 record;
    size_t size = ROUND_UP(offsetof(struct dirent64, d_name) + item->length + 1, sizeof(uint64_t));

    if (size > room)
        return 0;
    memset((char *)&record + size - sizeof(uint64_t), 0, sizeof(uint64_t));
    record.d_ino = item->number;
    record.d_off = next_position;
    record.d_reclen = size;

    char *bytes = (char *)&record, *name = bytes + offsetof(struct dirent64, d_name) - old_form;
    memcpy(name, item->name, item->length);
    name[item->length] = 0;
    bytes[old_form ? size - 1 : offsetof(struct dirent64, d_type)] = item->type;
    return user_copy(buffer, &record, size) ? -EFAULT : (long)size;
}

static long list(int descriptor, void *buffer, unsigned size, bool old_form)
{
    struct file *file = descriptor_peek_usable(descriptor);

    if (!file)
        return -EBADF;
    if (file->operations != &directory_operations)
        return -ENOTDIR;
    if (!file->entry->attached)
        return -ENOENT;

    bool starting = !file->object || !file->offset;
    if (!file->object)
        file->object = heap_allocate(sizeof(struct cursor));

    struct cursor *cursor = file->object;
    if (!cursor)
        return -ENOMEM;
    if (starting)
        cursor->serial_end = file->inode->directory.next_serial;

    notify(file->entry, IN_ACCESS);

    struct item item;
    long done = 0;
    int result;
    for (uint64_t position = file->offset; (result = next_item(file->entry, cursor, &position, &item)) > 0;) {
        long count = put_record((char *)buffer + done, size - done, &item, position + 1, old_form);

        if (count <= 0) {
            file->offset = position;
            return done ? done : count ? count : -EINVAL;
        }
        done += count;
        file->offset = ++position;
    }
    return done ? done : result;
}

SYSCALL(getdents64, int descriptor, void *buffer, unsigned size)
{
    return list(descriptor, buffer, size, false);
}

/* glibc read directories with this until its version 2.28. */
SYSCALL(getdents, int descriptor, void *buffer, unsigned size)
{
    return list(descriptor, buffer, size, true);
}

static long directory_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)file, (void)buffer, (void)size, (void)offset;
    return -EISDIR;
}

static void directory_close(struct file *file)
{
    struct cursor *cursor = file->object;

    if (cursor)
        entry_release(cursor->next);
    heap_free(cursor);
}

const struct file_operations directory_operations = {.read = directory_read, .close = directory_close};
