/* Holds the results that are done but must wait for an earlier one. Its caller keeps threads apart. */
#ifndef GRADER_BACKLOG_H
#define GRADER_BACKLOG_H

#include "common/buffer.h"

/* Start with `fd` at -1 and the rest zero. */
struct backlog {
    size_t memory_bytes;
    int fd;
    size_t filed_count;  /* results in the file */
    uint64_t file_end;   /* where the next goes */
    uint64_t disk_bytes; /* what the file takes: less than `file_end`, since it has holes */
};

/* One result, which is either in `text` or in the backlog's file. A zeroed one holds none. */
struct backlog_entry {
    struct buffer text;
    uint64_t offset;
    size_t size;
};

/* Takes the result, which must not be empty, and leaves `result` empty. It never fails. */
void backlog_put(struct backlog *backlog, struct backlog_entry *entry, struct buffer *result);

/* Moves the entry's result into `result`, in place of what that held, and zeroes the entry. */
bool backlog_take(struct backlog *backlog, struct backlog_entry *entry, struct buffer *result,
                  struct mayfly_error *error);

/* Whether it has had to keep more in memory than it should, so that no more work should be started. */
bool backlog_is_full(const struct backlog *backlog);

void backlog_free(struct backlog *backlog);

#endif
