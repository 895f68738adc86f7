/*
 * A snapshot is a file that holds a VM's saved state: a template, or a saved sandbox. It starts with the body
 * that the monitor sends, and ends with the library's trailer. docs/library.md gives the layout.
 */
#ifndef LIBRARY_STORE_SNAPSHOT_H
#define LIBRARY_STORE_SNAPSHOT_H

#include "common/files.h"
#include "common/hash.h"
#include "guest/abi/machine.h"

#define SNAPSHOT_VERSION 3
#define SNAPSHOT_TRAILER_MAX (1024 * 1024 * 1024)

enum snapshot_flags {
    SNAPSHOT_TEMPLATE = 1,
    SNAPSHOT_NAMESPACES = 2, /* it was jailed with them, and is restored so */
};

/* Starts the trailer. The layers' hashes, the environment, the state and any sections follow it. */
struct snapshot_record {
    uint32_t flags;
    uint32_t protocol_version;
    uint32_t memory_mib;
    uint32_t layer_count;
    uint32_t environment_size;
    uint32_t state_size;
    struct hash template; /* zero in a template */
};

/*
 * Version 2 added sections, each of which is this header and then `size` bytes. A new field is a new tag. It
 * needs a new version too, or an earlier release would take the file for a damaged one.
 */
struct snapshot_section {
    uint32_t tag;
    uint32_t size;
};

enum snapshot_tag {
    SNAPSHOT_RUNNER = 1, /* the runner's command, as a packed list; empty if the image has no runner */
    SNAPSHOT_DISK_MIB,   /* since version 3: a uint32_t, the quota; left out if the VM has no disk */
};

/* Ends the file, in every version. */
struct snapshot_footer {
    uint64_t body_size;
    uint64_t version;
    char magic[8];
    struct hash checksum; /* of all that comes before it; also the file's name as a pin */
};

struct snapshot_trailer {
    struct snapshot_record record;
    struct hash layers[MACHINE_LAYER_COUNT_MAX];
    struct mayfly_bytes environment, runner; /* packed lists */
    struct mayfly_bytes state;               /* of the VM's channels; see vm/state.c */
    uint32_t disk_mib;
    struct hash checksum;
    void *storage;
};

/* `bytes` runs from the record up to the footer; the trailer points into it. */
bool snapshot_parse_trailer(struct snapshot_trailer *trailer, struct mayfly_bytes bytes);

/* Does not verify the checksum. Fails with INVALID for a newer version. Free `storage` after success. */
bool snapshot_read_trailer(struct snapshot_trailer *trailer, int fd, const char *path,
                           struct mayfly_error *error);
bool snapshot_verify(const struct snapshot_trailer *trailer, int fd, const char *path,
                     struct mayfly_error *error);

struct snapshot_writer {
    struct draft draft;
    struct hasher *hasher;
    uint64_t size;
};

/* Whatever the outcome, end with snapshot_writer_free, which discards a draft that was not committed. */
bool snapshot_writer_start(struct snapshot_writer *writer, const char *directory, struct mayfly_error *error);
void snapshot_writer_free(struct snapshot_writer *writer);

/* `offset` is at least writer->size, and the gap is a hole. On failure errno says why. */
bool snapshot_write(struct snapshot_writer *writer, uint64_t offset, struct mayfly_bytes bytes);
bool snapshot_write_trailer(struct snapshot_writer *writer, uint64_t body_size,
                            const struct snapshot_trailer *trailer);

#endif
