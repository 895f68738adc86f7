/* The files of a submission's zip file. A VM unpacks it, so the host never parses it. */
#ifndef JUDGE0_ARCHIVE_H
#define JUDGE0_ARCHIVE_H

#include "common/file_list.h"
#include "service/runtime/owner.h"

/* A zeroed one is empty. */
struct archive {
    struct file_list files;
    struct mayfly_result unpacking;
};

/* Each path starts with `prefix`. It blocks, so call it from a job's thread. */
bool archive_unpack(struct archive *archive, const struct owner *owner, struct mayfly_bytes zip,
                    const char *prefix, struct mayfly_error *error);
void archive_free(struct archive *archive);

#endif
