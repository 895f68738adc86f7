/* read, write, their vectored and positioned forms, and lseek. */
#include "fs/calls.h"
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "host/agent.h"

#include <sys/uio.h>

#define TRANSFER_MAX 0x7ffff000UL /* Linux's limit for one call */
#define VECTOR_MAX 1024
#define GATHER_ON_STACK 256
#define GATHER_MAX (256 * 1024UL) /* more than any datagram */
#define OWN_OFFSET (-1)
#define KNOWN_FLAGS (RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_NOWAIT | RWF_APPEND)

enum direction {
    READING,
    WRITING
};

static long move(struct file *file, enum direction direction, void *buffer, size_t size, int64_t *offset)
{
    size = MIN(size, TRANSFER_MAX);
    if (direction == WRITING)
        return file->operations->write(file, buffer, size, offset);
    return size || file_is_seekable(file) ? file->operations->read(file, buffer, size, offset) : 0;
}

/* Takes a reference to the descriptor's file, if that can be read or written as asked. */
static int begin(int descriptor, enum direction direction, int64_t offset, struct file **held)
{
    struct file *file = descriptor_peek_usable(descriptor);

    if (!file)
        return -EBADF;
    if (offset != OWN_OFFSET && !file_is_seekable(file))
        return -ESPIPE;
    if (direction == WRITING ? !file_is_writable(file) : !file_is_readable(file))
        return -EBADF;
    if (direction == WRITING ? !file->operations->write : !file->operations->read)
        return -EINVAL;
    *held = file_hold(file);
    return 0;
}

static long transfer(int descriptor, enum direction direction, void *buffer, size_t size, int64_t offset)
{
    struct file *file;
    long result = begin(descriptor, direction, offset, &file);

    if (result)
        return result;
    result = (long)size < 0
                 ? -EINVAL
                 : move(file, direction, buffer, size, offset == OWN_OFFSET ? &file->offset : &offset);
    file_release(file);
    return result;
}

SYSCALL(read, int descriptor, void *buffer, size_t size)
{
    if (descriptor == PROTOCOL_MESSAGE_DESCRIPTOR)
        return agent_message_call(PROTOCOL_MESSAGE_READ, buffer, size);
    return transfer(descriptor, READING, buffer, size, OWN_OFFSET);
}

SYSCALL(write, int descriptor, const void *buffer, size_t size)
{
    if (descriptor == PROTOCOL_MESSAGE_DESCRIPTOR)
        return agent_message_call(PROTOCOL_MESSAGE_WRITE, (void *)buffer, size);
    return transfer(descriptor, WRITING, (void *)buffer, size, OWN_OFFSET);
}

SYSCALL(pread64, int descriptor, void *buffer, size_t size, int64_t offset)
{
    return offset < 0 ? -EINVAL : transfer(descriptor, READING, buffer, size, offset);
}

SYSCALL(pwrite64, int descriptor, const void *buffer, size_t size, int64_t offset)
{
    return offset < 0 ? -EINVAL : transfer(descriptor, WRITING, (void *)buffer, size, offset);
}

struct vector {
    const struct iovec *parts; /* in user memory */
    size_t count;
    size_t size, filled_count; /* the size of all the parts, and how many of them are not empty */
};

static int measure(struct vector *vector)
{
    if (vector->count > VECTOR_MAX)
        return -EINVAL;
    for (size_t i = 0; i < vector->count; i++) {
        struct iovec part;

        if (user_copy(&part, vector->parts + i, sizeof(part)))
            return -EFAULT;
        if ((long)part.iov_len < 0)
            return -EINVAL;
        vector->size += MIN(part.iov_len, TRANSFER_MAX);
        vector->filled_count += part.iov_len != 0;
    }
    return 0;
}

static long move_each(struct file *file, enum direction direction, const struct vector *vector,
                      int64_t *offset)
{
    long done = 0;

    for (size_t i = 0; i < vector->count; i++) {
        struct iovec part;
        long count = user_copy(&part, vector->parts + i, sizeof(part));

        if (!count && part.iov_len)
            count = move(file, direction, part.iov_base, part.iov_len, offset);
        if (count < 0)
            return done ? done : count;
        done += count;
        if ((size_t)count < part.iov_len)
            break;
    }
    return done;
}

/* Gathers the vector's first `size` bytes into `flat` for writing, or scatters what was read. */
static int copy_parts(const struct vector *vector, enum direction direction, char *flat, size_t size)
{
    for (size_t i = 0; size; i++) {
        struct iovec part;

        if (i == vector->count || user_copy(&part, vector->parts + i, sizeof(part)))
            return -EFAULT;

        size_t count = MIN(size, part.iov_len);
        if (direction == WRITING ? user_copy(flat, part.iov_base, count)
                                 : user_copy(part.iov_base, flat, count))
            return -EFAULT;
        flat += count;
        size -= count;
    }
    return 0;
}

/*
 * Moves all the parts through one buffer, so that a stream sees a single call. A second read could block, and
 * another task's bytes could come between two writes.
 */
static long move_at_once(struct file *file, enum direction direction, const struct vector *vector)
{
    char small[GATHER_ON_STACK];
    size_t size = MIN(vector->size, GATHER_MAX);
    char *flat = size <= sizeof(small) ? small : heap_allocate(size);

    if (!flat)
        return -ENOMEM;

    long result = direction == WRITING ? copy_parts(vector, WRITING, flat, size) : 0;
    if (!result)
        result = move(file, direction, flat, size, &file->offset);
    if (result > 0 && direction == READING && copy_parts(vector, READING, flat, result))
        result = -EFAULT;
    if (flat != small)
        heap_free(flat);
    return result;
}

static long move_vector(struct file *file, enum direction direction, struct vector *vector, int64_t *offset,
                        int flags)
{
    int error = measure(vector);

    if (error)
        return error;
    if (flags & ~KNOWN_FLAGS || (flags & RWF_NOWAIT && !file_is_seekable(file)))
        return -EOPNOTSUPP;
    if (flags & RWF_APPEND && direction == WRITING && file->inode)
        *offset = file->inode->size;
    if (file_is_seekable(file) || vector->filled_count < 2 ||
        (direction == WRITING && vector->size > GATHER_MAX))
        return move_each(file, direction, vector, offset);
    return move_at_once(file, direction, vector);
}

static long transfer_vector(int descriptor, enum direction direction, const struct iovec *parts, size_t count,
                            int64_t offset, int flags)
{
    struct vector vector = {.parts = parts, .count = count};
    struct file *file;
    long result = offset < OWN_OFFSET ? -EINVAL : begin(descriptor, direction, offset, &file);

    if (result)
        return result;
    result = move_vector(file, direction, &vector, offset == OWN_OFFSET ? &file->offset : &offset, flags);
    file_release(file);
    return result;
}

SYSCALL(readv, int descriptor, const struct iovec *parts, unsigned count)
{
    return transfer_vector(descriptor, READING, parts, count, OWN_OFFSET, 0);
}

SYSCALL(writev, int descriptor, const struct iovec *parts, unsigned count)
{
    return transfer_vector(descriptor, WRITING, parts, count, OWN_OFFSET, 0);
}

SYSCALL(preadv, int descriptor, const struct iovec *parts, unsigned count, int64_t offset)
{
    return offset < 0 ? -EINVAL : transfer_vector(descriptor, READING, parts, count, offset, 0);
}

SYSCALL(pwritev, int descriptor, const struct iovec *parts, unsigned count, int64_t offset)
{
    return offset < 0 ? -EINVAL : transfer_vector(descriptor, WRITING, parts, count, offset, 0);
}

SYSCALL_PARTIAL("`RWF_NOWAIT` is refused for pipes, sockets and terminals.", preadv2, pwritev2);

SYSCALL(preadv2, int descriptor, const struct iovec *parts, unsigned count, int64_t offset, long unused,
        int flags)
{
    (void)unused; /* the offset's upper half, on 32-bit machines */
    return transfer_vector(descriptor, READING, parts, count, offset, flags);
}

SYSCALL(pwritev2, int descriptor, const struct iovec *parts, unsigned count, int64_t offset, long unused,
        int flags)
{
    (void)unused;
    return transfer_vector(descriptor, WRITING, parts, count, offset, flags);
}

static int64_t seek_content(struct inode *inode, uint64_t offset, int whence)
{
    if (offset >= inode->size)
        return -ENXIO;

    uint64_t found = (whence == SEEK_DATA ? content_find_data : content_find_hole)(&inode->content, offset);
    return whence == SEEK_DATA && found >= inode->size ? -ENXIO : (int64_t)MIN(found, inode->size);
}

SYSCALL(lseek, int descriptor, int64_t offset, unsigned whence)
{
    struct file *file = descriptor_peek_usable(descriptor);

    if (!file)
        return -EBADF;
    if (whence > SEEK_HOLE)
        return -EINVAL;
    if (!file_is_seekable(file))
        return file->inode || file->operations->type ? -ESPIPE : 0;
    if (S_ISCHR(file->inode->mode))
        return 0;
    if (whence == SEEK_DATA || whence == SEEK_HOLE) {
        offset =
            file->operations == &regular_operations ? seek_content(file->inode, offset, whence) : -EINVAL;
        if (offset < 0)
            return offset;
    } else if (whence != SEEK_SET) {
        int64_t base = whence == SEEK_CUR ? file->offset : (int64_t)file->inode->size;
        if (__builtin_add_overflow(base, offset, &offset))
            return -EINVAL;
    }
    if (offset < 0)
        return -EINVAL;
    file->offset = offset;
    return offset;
}
