/* Writes snapshot files, hashing them on the way, and reads their trailers. */
#include "snapshot.h"
#include "common/error.h"
#include "guest/abi/protocol.h"
#include "manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define WRITEBACK_BYTES (8 * 1024 * 1024UL)

static const char magic[8] = {'M', 'A', 'Y', 'F', 'L', 'Y', 'S', 'N'};

_Static_assert(sizeof(struct snapshot_record) == 40 && sizeof(struct snapshot_footer) == 40,
               "a stored format");

static bool is_packed_list(struct mayfly_bytes list)
{
    return !list.size || ((const char *)list.data)[list.size - 1] == '\0';
}

static bool parse_section(struct snapshot_trailer *trailer, uint32_t tag, struct mayfly_bytes bytes)
{
    if (tag == SNAPSHOT_RUNNER) {
        trailer->runner = bytes;
        return true;
    }
    return tag == SNAPSHOT_DISK_MIB && bytes_take(&bytes, &trailer->disk_mib, sizeof trailer->disk_mib) &&
           !bytes.size && trailer->disk_mib <= MAYFLY_DISK_MIB_MAX;
}

static bool parse_sections(struct snapshot_trailer *trailer, struct mayfly_bytes bytes)
{
    trailer->runner = (struct mayfly_bytes){MANIFEST_FIRST_RUNNER, sizeof MANIFEST_FIRST_RUNNER};
    trailer->disk_mib = 0;
    struct mayfly_bytes content;
    for (struct snapshot_section section; bytes_take(&bytes, &section, sizeof section);)
        if (!bytes_split(&bytes, &content, section.size) || !parse_section(trailer, section.tag, content))
            return false;
    return !bytes.size;
}

bool snapshot_parse_trailer(struct snapshot_trailer *trailer, struct mayfly_bytes bytes)
{
    struct snapshot_record *record = &trailer->record;
    if (!bytes_take(&bytes, record, sizeof *record) || !record->protocol_version ||
        record->protocol_version > PROTOCOL_VERSION ||
        record->flags & ~(SNAPSHOT_TEMPLATE | SNAPSHOT_NAMESPACES) || !record->memory_mib ||
        record->memory_mib > MAYFLY_MEMORY_MIB_MAX || record->layer_count > MACHINE_LAYER_COUNT_MAX)
        return false;
    return bytes_take(&bytes, trailer->layers, record->layer_count * sizeof(struct hash)) &&
           bytes_split(&bytes, &trailer->environment, record->environment_size) &&
           bytes_split(&bytes, &trailer->state, record->state_size) && parse_sections(trailer, bytes) &&
           is_packed_list(trailer->environment) && is_packed_list(trailer->runner);
}

static bool damaged(struct mayfly_error *error, const char *path, const char *cause)
{
    return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s is damaged: %s", path, cause);
}

/* A sound file from a later release must not pass for a damaged one, whose pins may be collected. */
static bool refuse_version(const struct snapshot_trailer *trailer, int fd, const char *path, const char *what,
                           uint64_t version, struct mayfly_error *error)
{
    return snapshot_verify(trailer, fd, path, error) &&
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s has %s %lu, which needs a newer Mayfly", path, what,
                       version);
}

bool snapshot_read_trailer(struct snapshot_trailer *trailer, int fd, const char *path,
                           struct mayfly_error *error)
{
    struct stat status;
    struct snapshot_footer footer;
    if (fstat(fd, &status) < 0)
        return error_from_errno(error, "cannot read %s", path);
    if (!S_ISREG(status.st_mode) || status.st_size < (off_t)sizeof footer)
        return damaged(error, path, "it is cut short, or is not a snapshot");
    uint64_t end = status.st_size - sizeof footer;
    if (!files_read_at(fd, &footer, sizeof footer, end))
        return error_from_errno(error, "cannot read %s", path);
    if (memcmp(footer.magic, magic, sizeof magic) != 0)
        return damaged(error, path, "it is cut short, or is not a snapshot");

    *trailer = (struct snapshot_trailer){.checksum = footer.checksum};
    if (!footer.version || footer.version > SNAPSHOT_VERSION)
        return refuse_version(trailer, fd, path, "format", footer.version, error);
    if (footer.body_size >= end || end - footer.body_size > SNAPSHOT_TRAILER_MAX)
        return damaged(error, path, "its trailer is malformed");

    size_t size = end - footer.body_size;
    void *storage = malloc(size);
    if (!storage || !files_read_at(fd, storage, size, footer.body_size))
        error_from_errno(error, "cannot read %s", path);
    else if (snapshot_parse_trailer(trailer, (struct mayfly_bytes){storage, size}))
        trailer->storage = storage;
    else if (trailer->record.protocol_version > PROTOCOL_VERSION)
        refuse_version(trailer, fd, path, "protocol", trailer->record.protocol_version, error);
    else
        damaged(error, path, "its trailer is malformed");
    if (!trailer->storage)
        free(storage);
    return trailer->storage;
}

bool snapshot_verify(const struct snapshot_trailer *trailer, int fd, const char *path,
                     struct mayfly_error *error)
{
    struct stat status;
    struct hash computed;
    if (fstat(fd, &status) < 0 || !hash_file(fd, status.st_size - sizeof computed, &computed))
        return error_from_errno(error, "cannot read %s", path);
    return hash_equal(computed, trailer->checksum) || damaged(error, path, "its checksum is wrong");
}

bool snapshot_writer_start(struct snapshot_writer *writer, const char *directory, struct mayfly_error *error)
{
    writer->draft.fd = -1;
    writer->size = 0;
    writer->hasher = hasher_create();
    return writer->hasher ? draft_create(&writer->draft, directory, error) : error_out_of_memory(error);
}

void snapshot_writer_free(struct snapshot_writer *writer)
{
    draft_discard(&writer->draft);
    hasher_free(writer->hasher);
    writer->hasher = NULL;
}

bool snapshot_write(struct snapshot_writer *writer, uint64_t offset, struct mayfly_bytes bytes)
{
    static const uint8_t zeros[MACHINE_PAGE_SIZE];
    while (writer->size < offset) {
        size_t size = offset - writer->size < sizeof zeros ? offset - writer->size : sizeof zeros;
        hasher_add(writer->hasher, zeros, size);
        writer->size += size;
    }
    hasher_add(writer->hasher, bytes.data, bytes.size);
    writer->size += bytes.size;
    if (!files_write_at(writer->draft.fd, bytes.data, bytes.size, offset))
        return false;
    /* The caller may be an event loop, so the fsync at the end must find little left to do. */
    if (offset / WRITEBACK_BYTES != writer->size / WRITEBACK_BYTES)
        sync_file_range(writer->draft.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

/* On tmpfs even reading a hole through a mapping takes room, and raises SIGBUS when there is none. */
static bool fill_holes_if_needed(const struct snapshot_writer *writer)
{
    struct statfs system;
    return fstatfs(writer->draft.fd, &system) < 0 || system.f_type != TMPFS_MAGIC ||
           TEMP_FAILURE_RETRY(fallocate(writer->draft.fd, 0, 0, writer->size)) == 0;
}

bool snapshot_write_trailer(struct snapshot_writer *writer, uint64_t body_size,
                            const struct snapshot_trailer *trailer)
{
    if (trailer->environment.size + trailer->runner.size + trailer->state.size >
        SNAPSHOT_TRAILER_MAX - MACHINE_PAGE_SIZE) {
        errno = EFBIG;
        return false;
    }
    struct snapshot_record record = trailer->record;
    record.environment_size = trailer->environment.size;
    record.state_size = trailer->state.size;
    struct snapshot_section runner = {SNAPSHOT_RUNNER, trailer->runner.size};
    struct {
        struct snapshot_section section;
        uint32_t mib;
    } disk = {{SNAPSHOT_DISK_MIB, sizeof disk.mib}, trailer->disk_mib};
    struct snapshot_footer footer = {.body_size = body_size, .version = SNAPSHOT_VERSION};
    memcpy(footer.magic, magic, sizeof magic);

    const struct mayfly_bytes parts[] = {
        {&record, sizeof record},
        {trailer->layers, record.layer_count * sizeof(struct hash)},
        trailer->environment,
        trailer->state,
        {&runner, sizeof runner},
        trailer->runner,
        {&disk, disk.mib ? sizeof disk : 0},
        {&footer, offsetof(struct snapshot_footer, checksum)},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!snapshot_write(writer, i ? writer->size : body_size, parts[i]))
            return false;
    struct hash checksum = hasher_result(writer->hasher);
    return files_write_at(writer->draft.fd, &checksum, sizeof checksum, writer->size) &&
           fill_holes_if_needed(writer);
}
