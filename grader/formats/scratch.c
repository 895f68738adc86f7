/* /var/tmp comes before /tmp, which is often memory itself. */
#include "grader/formats/scratch.h"

#include "common/buffer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *scratch_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    if (chosen && *chosen)
        return chosen;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

int scratch_open(void)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/mayfly-XXXXXX", scratch_directory());
    int fd = mkostemp(path.data, O_CLOEXEC);
    if (fd >= 0)
        unlink(path.data);
    buffer_free(&path);
    return fd;
}
