/* sendfile, copy_file_range and splice: each copies from one file to another through a buffer. */
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "ipc/ipc.h"
#include "task/signal.h"

#include <poll.h>

#define PIECE_SIZE (64 * 1024UL)
#define COPY_MAX 0x7ffff000UL

struct end {
    struct file *file;
    int64_t *user_offset; /* or NULL for the file's own */
    int64_t offset;
};

static int64_t *offset_of(struct end *end)
{
    return end->user_offset ? &end->offset : &end->file->offset;
}

static int find_end(int descriptor, int64_t *user_offset, bool writing, struct end *end)
{
    *end = (struct end){descriptor_peek_usable(descriptor), user_offset, 0};
    if (!end->file || (writing ? !file_is_writable(end->file) : !file_is_readable(end->file)))
        return -EBADF;
    if (user_offset && !file_is_seekable(end->file))
        return -ESPIPE;
    if (user_offset && user_copy(&end->offset, user_offset, sizeof(end->offset)))
        return -EFAULT;
    if (end->offset < 0 || (writing ? !end->file->operations->write : !end->file->operations->read))
        return -EINVAL;
    return 0;
}

static bool is_ready(struct file *file, unsigned events)
{
    return !file->operations->poll || file->operations->poll(file) & (events | POLLERR | POLLHUP);
}

/* What has been taken from a stream cannot be put back, so only death ends this wait early. */
static long write_all(struct end *to, const char *buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        long count = to->file->operations->write(to->file, buffer + done, size - done, offset_of(to));

        if ((count == -EAGAIN || count == -EINTR || is_interruption(count)) && !signal_is_dying(current)) {
            wait_uninterrupted(to->file->changed, NO_DEADLINE);
            continue;
        }
        if (count < 0)
            return done ? (long)done : count;
        done += count;
    }
    return done;
}

static long copy_piece(struct end *from, struct end *to, char *buffer, size_t size)
{
    long room = file_is_pipe(to->file) ? pipe_await_room(to->file) : (long)size;

    if (room < 0)
        return room;
    size = MIN(size, (size_t)room);
    if (file_is_pipe(from->file))
        return pipe_pass_on(from->file, to->file, offset_of(to), buffer, size);

    int64_t offset = *offset_of(from);
    long count = from->file->operations->read(from->file, buffer, size, &offset);
    if (count <= 0)
        return count;
    if (!file_is_seekable(from->file))
        return write_all(to, buffer, count);
    count = to->file->operations->write(to->file, buffer, count, offset_of(to));
    if (count > 0)
        *offset_of(from) += count;
    return count;
}

static long copy(struct end *from, struct end *to, size_t size)
{
    size = MIN(size, COPY_MAX);
    if (from->file->operations == &regular_operations)
        size = MIN(size, from->file->inode->size - MIN((uint64_t)*offset_of(from), from->file->inode->size));
    if (!size)
        return 0;
    if (to->file->flags & O_NONBLOCK && !is_ready(to->file, POLLOUT))
        return -EAGAIN;

    char *buffer = heap_allocate(MIN(size, PIECE_SIZE));
    if (!buffer)
        return -ENOMEM;
    file_hold(from->file);
    file_hold(to->file);

    /* Each call writes only one piece to a pipe, since the caller may be the pipe's reader. */
    bool once = !file_is_seekable(from->file) || to->file->operations->type == S_IFIFO;
    long done = 0, count;
    do {
        count = copy_piece(from, to, buffer, MIN(size - done, PIECE_SIZE));
        done += MAX(count, 0);
    } while (count == PIECE_SIZE && (size_t)done < size && !once);

    file_release(from->file);
    file_release(to->file);
    heap_free(buffer);
    if ((from->user_offset && user_copy(from->user_offset, &from->offset, sizeof(from->offset))) ||
        (to->user_offset && user_copy(to->user_offset, &to->offset, sizeof(to->offset))))
        return -EFAULT;
    return done ? done : count;
}

SYSCALL(sendfile, int to_descriptor, int from_descriptor, int64_t *offset, size_t size)
{
    struct end from, to;
    int error = find_end(from_descriptor, offset, false, &from);

    if (!error)
        error = find_end(to_descriptor, NULL, true, &to);
    if (error)
        return error;
    if (!file_is_seekable(from.file) || S_ISDIR(from.file->inode->mode) || to.file->flags & O_APPEND)
        return -EINVAL;
    return copy(&from, &to, size);
}

SYSCALL(copy_file_range, int from_descriptor, int64_t *from_offset, int to_descriptor, int64_t *to_offset,
        size_t size, unsigned flags)
{
    struct end from, to;
    int error = find_end(from_descriptor, from_offset, false, &from);

    if (!error)
        error = find_end(to_descriptor, to_offset, true, &to);
    if (error)
        return error;
    if (from.file->operations == &directory_operations)
        return -EISDIR;
    if (flags || from.file->operations != &regular_operations || to.file->operations != &regular_operations)
        return -EINVAL;
    if (to.file->flags & O_APPEND)
        return -EBADF;

    uint64_t from_start = *offset_of(&from), to_start = *offset_of(&to);
    size = MIN(size, from.file->inode->size - MIN(from_start, from.file->inode->size));
    if (from.file->inode == to.file->inode && from_start < to_start + size && to_start < from_start + size)
        return -EINVAL;
    return copy(&from, &to, size);
}

SYSCALL(splice, int from_descriptor, int64_t *from_offset, int to_descriptor, int64_t *to_offset, size_t size,
        unsigned flags)
{
    struct end from, to;
    int error = find_end(from_descriptor, from_offset, false, &from);

    if (!error)
        error = find_end(to_descriptor, to_offset, true, &to);
    if (error)
        return error;
    if ((from.file->operations->type != S_IFIFO && to.file->operations->type != S_IFIFO) ||
        to.file->flags & O_APPEND || (file_is_pipe(from.file) && from.file->object == to.file->object))
        return -EINVAL;
    if (flags & SPLICE_F_NONBLOCK && (!is_ready(from.file, POLLIN) || !is_ready(to.file, POLLOUT)))
        return -EAGAIN;
    return copy(&from, &to, size);
}
