/* The host's files that --file copies into the guest. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include <mayfly.h>

struct inputs {
    struct mayfly_file *files;
    int64_t *times_ns;
    size_t count;
    bool on_disk;
    uint64_t room_bytes; /* how much more the guest could hold */
};

/* Reads HOST[:GUEST], a file or a folder. Inside a folder only regular files and folders are taken. */
bool inputs_add(struct inputs *inputs, const char *argument, struct mayfly_error *error);

#endif
