/* A text lies wholly in memory or wholly in the file, whose offsets continue those of the memory. */
#include "grader/formats/spool.h"

#include "common/files.h"
#include "common/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define MEMORY_BYTES_MAX (64 << 20)

/* /var/tmp is preferred because /tmp is often in memory itself. */
static const char *directory(void)
{
    const char *chosen = getenv("TMPDIR");
    if (chosen && *chosen)
        return chosen;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

bool spool_write(int *fd, struct mayfly_bytes bytes, struct mayfly_error *error)
{
    char path[PATH_MAX];
    if (*fd < 0 && path_format(path, "%s/mayfly-XXXXXX", directory()) &&
        (*fd = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    return (*fd >= 0 && files_write_all(*fd, bytes)) ||
           mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot keep a copy in %s (set TMPDIR): %s",
                       directory(), strerror(errno));
}

bool spool_append(struct spool *spool, struct mayfly_bytes text, struct mayfly_error *error)
{
    spool->size += text.size;
    if (spool->size <= MEMORY_BYTES_MAX)
        return buffer_append(&spool->memory, text.data, text.size);
    return spool_write(&spool->fd, text, error);
}

yyjson_doc *spool_parse(const struct spool *spool, size_t offset, size_t size, struct mayfly_error *error)
{
    if (offset < spool->memory.size)
        return json_parse((struct mayfly_bytes){spool->memory.data + offset, size}, error);
    char *text = allocated(malloc(size));
    yyjson_doc *document = NULL;
    if (files_read_at(spool->fd, text, size, offset - spool->memory.size))
        document = json_parse((struct mayfly_bytes){text, size}, error);
    else
        mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "cannot read the copy in %s", directory());
    free(text);
    return document;
}

void spool_free(struct spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    buffer_free(&spool->memory);
}
