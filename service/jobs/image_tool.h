/* Runs `mayfly image` for a fiber, which reads what it prints. Its work is slow, and is no job for the loop.
 */
#ifndef SERVICE_JOBS_IMAGE_TOOL_H
#define SERVICE_JOBS_IMAGE_TOOL_H

#include "common/buffer.h"

#include <sys/types.h>

/* A zeroed one has not started. */
struct image_tool {
    pid_t pid;
    struct event *readable;
    struct buffer output; /* what its stdout has said, less what the caller has consumed */
};

/* `words` follow `mayfly image`, and end in NULL. Its stdin is `input`, and its stderr is the server's. */
bool image_tool_start(struct image_tool *tool, const char *const *words, struct mayfly_bytes input,
                      struct mayfly_error *error);

/* Sleeps until there is more output. False at its end, or if the fiber is cancelled. */
bool image_tool_read(struct image_tool *tool);

/* Takes a whole line from the output, if there is one. It lasts until the next image_tool_read. */
bool image_tool_take_line(struct image_tool *tool, struct mayfly_bytes *line);

/* Stops it if its output has not ended, waits for it, and frees it. True if it exited with 0. */
bool image_tool_end(struct image_tool *tool);

#endif
