/* The file is in memory, as a memfd is. */
#include "host/input_file.h"

#include "fs/file.h"

#include <fcntl.h>

#define PIECE_BYTES 16384

static int fill(struct file *file, struct channel *channel, char *piece)
{
    for (int64_t offset = 0;;) {
        long size = channel_read(channel, piece, PIECE_BYTES, false);
        if (size <= 0)
            return size;
        if (file->operations->write(file, piece, size, &offset) != size)
            return -ENOMEM;
    }
}

int input_file_open(struct channel *channel)
{
    struct file *file = file_create_anonymous(0);
    if (!file)
        return -ENOMEM;
    char *piece = heap_allocate(PIECE_BYTES);
    int error = piece ? fill(file, channel, piece) : -ENOMEM;
    heap_free(piece);
    if (!error)
        return descriptor_install(file, false);
    file_release(file);
    return error;
}
