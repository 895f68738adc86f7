/* The first 64 MiB stay in memory. The rest go to a temporary file, or stay too if that has no room. */
#include "grader/backlog.h"

#include "common/files.h"
#include "common/report.h"
#include "grader/formats/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MEMORY_BYTES_MAX (64 << 20)
#define DISK_BYTES_MAX (8ULL << 30)

/* The results may be going to the same disk, so the file leaves as much free as it takes. */
static bool file_has_room(struct backlog *backlog, size_t size)
{
    struct mayfly_error ignored;
    struct statvfs disk;
    uint64_t wanted = backlog->disk_bytes + size;
    return wanted <= DISK_BYTES_MAX && spool_write(&backlog->fd, (struct mayfly_bytes){0}, &ignored) &&
           fstatvfs(backlog->fd, &disk) == 0 && wanted + size <= (uint64_t)disk.f_bavail * disk.f_frsize;
}

void backlog_put(struct backlog *backlog, struct backlog_entry *entry, struct buffer *result)
{
    *entry = (struct backlog_entry){.offset = backlog->file_end, .size = result->size};
    if (backlog->memory_bytes + result->capacity > MEMORY_BYTES_MAX && file_has_room(backlog, entry->size) &&
        files_write_at(backlog->fd, result->data, entry->size, entry->offset)) {
        backlog->filed_count++;
        backlog->file_end += entry->size;
        backlog->disk_bytes += entry->size;
        buffer_truncate(result, 0);
        return;
    }
    backlog->memory_bytes += result->capacity;
    entry->text = *result;
    *result = (struct buffer){0};
}

static void give_back_room(struct backlog *backlog, const struct backlog_entry *entry)
{
    if (--backlog->filed_count == 0 && ftruncate(backlog->fd, 0) == 0)
        backlog->file_end = backlog->disk_bytes = 0;
    else if (!fallocate(backlog->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, entry->offset, entry->size))
        backlog->disk_bytes -= entry->size;
}

bool backlog_take(struct backlog *backlog, struct backlog_entry *entry, struct buffer *result,
                  struct mayfly_error *error)
{
    struct backlog_entry taken = *entry;
    *entry = (struct backlog_entry){0};
    if (taken.text.size) {
        backlog->memory_bytes -= taken.text.capacity;
        buffer_free(result);
        *result = taken.text;
        return true;
    }
    buffer_truncate(result, 0);
    if (!files_read_at(backlog->fd, allocated(buffer_reserve(result, taken.size)), taken.size, taken.offset))
        return mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "cannot read a result from its temporary file: %s",
                           strerror(errno));
    buffer_commit(result, taken.size);
    give_back_room(backlog, &taken);
    return true;
}

bool backlog_is_full(const struct backlog *backlog)
{
    return backlog->memory_bytes > MEMORY_BYTES_MAX;
}

void backlog_free(struct backlog *backlog)
{
    if (backlog->fd >= 0)
        close(backlog->fd);
}
