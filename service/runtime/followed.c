/*
 * The files are read again every second, by their paths. That follows a symbolic link that has been swapped,
 * as Kubernetes does for a mounted Secret, and needs nothing of the file system. A change counts once two
 * readings agree, so a file that is caught half written is not taken for the whole.
 */
#include "service/runtime/followed.h"

#include "common/files.h"
#include "common/report.h"
#include "service/runtime/fiber.h"
#include "service/runtime/work.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define POLL_S 1

enum {
    FILE_BYTES_MAX = 1 << 20
};

/* Returns why it cannot, or NULL. */
static const char *append_file(struct buffer *text, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it must be a regular file, so that it can be read again";
    if (status.st_size > FILE_BYTES_MAX)
        return "it is larger than 1 MiB";
    return files_read_whole(text, path) ? NULL : strerror(errno);
}

static void read_files(void *argument)
{
    struct followed *files = argument;
    buffer_free(&files->text);
    files->problem = NULL;
    for (size_t i = 0; i < 2 && files->paths[i]; i++) {
        const char *problem = append_file(&files->text, files->paths[i]);
        if (problem)
            buffer_append_string(&files->text, files->problem = problem);
    }
    sha256_hex(buffer_bytes(&files->text), files->hash);
}

void followed_open(struct followed *files)
{
    read_files(files);
    memcpy(files->told_hash, files->hash, SHA256_HEX_SIZE);
}

static void follow(void *argument)
{
    struct followed *files = argument;
    for (char last_hash[SHA256_HEX_SIZE];;) {
        for (double next_s = clock_now_s() + POLL_S; !files->is_due && fiber_sleep(next_s);)
            continue;
        bool was_due = files->is_due;
        files->is_due = false;
        memcpy(last_hash, files->hash, SHA256_HEX_SIZE);
        work_run(read_files, files);
        if (was_due || (strcmp(files->hash, files->told_hash) != 0 && strcmp(files->hash, last_hash) == 0)) {
            memcpy(files->told_hash, files->hash, SHA256_HEX_SIZE);
            files->on_change(files);
        }
        buffer_free(&files->text);
    }
}

void followed_start(struct followed *files, void (*on_change)(struct followed *files))
{
    files->on_change = on_change;
    files->fiber = allocated(fiber_start(follow, files));
}

void followed_hurry(struct followed *files)
{
    if (files->fiber) {
        files->is_due = true;
        fiber_wake(files->fiber);
    }
}
