/* Keeping extended attributes. An inode's changed ones are a single block, which each change makes anew. */
#include "fs/xattr.h"

#include "fs/overlay.h"
#include "fs/room.h"

#define SET_SIZE_MAX (256 * 1024UL)

/* Each record is the size of its value as a uint32_t, its name with a NUL, and its value. */
struct xattr_set {
    size_t size;
    char records[];
};

static size_t record_size(const char *name, size_t value_size)
{
    return sizeof(uint32_t) + strlen(name) + 1 + value_size;
}

static int next_in_image(const struct inode *inode, size_t *position, struct xattr *attribute)
{
    struct erofs_attribute found;
    int result;

    while ((result = erofs_next_attribute(inode->number, position, &found)) > 0) {
        format(attribute->name, sizeof(attribute->name), "%s%.*s", found.prefix, (int)found.name_length,
               found.name);
        attribute->value = found.value;
        attribute->size = found.value_size;
        if (!starts_with(attribute->name, OVERLAY_ATTRIBUTE_PREFIX))
            break;
    }
    return result;
}

int xattr_next(const struct inode *inode, size_t *position, struct xattr *attribute)
{
    const struct xattr_set *set = inode->attributes;
    uint32_t size;

    if (!set)
        return inode->image_has_attributes ? next_in_image(inode, position, attribute) : 0;
    if (*position >= set->size)
        return 0;

    const char *name = set->records + *position + sizeof(size);
    memcpy(&size, set->records + *position, sizeof(size));
    memcpy(attribute->name, name, strlen(name) + 1);
    attribute->value = name + strlen(name) + 1;
    attribute->size = size;
    *position += record_size(name, size);
    return 1;
}

int xattr_find(const struct inode *inode, const char *name, struct xattr *attribute)
{
    size_t position = 0;
    int result;

    while ((result = xattr_next(inode, &position, attribute)) > 0) {
        if (!strcmp(attribute->name, name))
            return 0;
    }
    return result ? result : -ENODATA;
}

static int append(struct xattr_set *set, const char *name, const void *value, uint32_t size)
{
    char *record = set->records + set->size;

    set->size += record_size(name, size);
    memcpy(record, &size, sizeof(size));
    memcpy(record + sizeof(size), name, strlen(name) + 1);
    return user_copy(set->records + set->size - size, value, size);
}

/* Measures the attributes other than `name`, and copies them if `set` is not NULL. */
static long keep_others(const struct inode *inode, const char *name, struct xattr_set *set)
{
    struct xattr attribute;
    size_t position = 0, size = 0;
    int result;

    while ((result = xattr_next(inode, &position, &attribute)) > 0) {
        if (!strcmp(attribute.name, name))
            continue;
        size += record_size(attribute.name, attribute.size);
        if (set)
            append(set, attribute.name, attribute.value, attribute.size);
    }
    return result ? result : (long)size;
}

int xattr_set(struct inode *inode, const char *name, const void *value, size_t size)
{
    long others = keep_others(inode, name, NULL);
    if (others < 0)
        return others;

    size_t total = others + (value ? record_size(name, size) : 0);
    if (value && total > SET_SIZE_MAX)
        return -ENOSPC;

    struct xattr_set *set = !value || room_for(total) ? heap_allocate(sizeof(*set) + total) : NULL;
    if (!set)
        return fs_out_of_space();
    keep_others(inode, name, set);
    if (value && append(set, name, value, size)) {
        heap_free(set);
        return -EFAULT;
    }
    xattr_destroy(inode);
    inode->attributes = set;
    room_count(set->size);
    return 0;
}

void xattr_drop_capabilities(struct inode *inode)
{
    struct xattr attribute;

    /* If there is no memory to keep the others, they go too: the privilege must not stay. */
    if (!xattr_find(inode, XATTR_CAPABILITY, &attribute) && xattr_set(inode, XATTR_CAPABILITY, NULL, 0)) {
        xattr_destroy(inode);
        inode->image_has_attributes = false;
    }
}

void xattr_destroy(struct inode *inode)
{
    if (inode->attributes)
        room_count(-(int64_t)inode->attributes->size);
    heap_free(inode->attributes);
    inode->attributes = NULL;
}

long file_read_attribute(struct file *file, const char *name, void *buffer, size_t size)
{
    struct xattr attribute;
    int error = file->inode ? xattr_find(file->inode, name, &attribute) : -ENODATA;

    if (error)
        return error;
    if (attribute.size > size)
        return -ERANGE;
    memcpy(buffer, attribute.value, attribute.size);
    return attribute.size;
}
