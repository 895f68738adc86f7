/* The tar format. */
#include "fs/archive.h"

#include "fs/generator.h"
#include "fs/xattr.h"

#include <tar.h>

#define BLOCK_SIZE 512UL
#define PIECE_SIZE (32 * 1024UL)
#define BUCKET_COUNT 4093
#define PAX_TYPE 'x'
#define DELETION_PREFIX ".wh."
#define OPAQUE_NAME ".wh..opq" /* after that prefix */

struct header {
    char name[100], mode[8], user_id[8], group_id[8], size[12], modified[12], checksum[8], type;
    char target[100], magic[6], version[2], user_name[32], group_name[32], major[8], minor[8];
    char unused[167];
};

_Static_assert(sizeof(struct header) == BLOCK_SIZE, "a tar header");

struct archive {
    const struct archive_output *output;
    uint64_t content_bytes; /* of the files so far */
    struct header header;
    struct text records; /* pax's, for whatever does not fit the header */
    char path[PATH_MAX + sizeof(DELETION_PREFIX) + NAME_MAX + 1], target[PATH_MAX];
    char piece[PIECE_SIZE];
    struct change *linked[BUCKET_COUNT]; /* the first name of each file that has several */
};

static void emit(const struct archive *archive, const void *bytes, size_t size)
{
    archive->output->write(archive->output->context, bytes, size);
}

static void pad(const struct archive *archive, uint64_t size)
{
    static const char zeros[BLOCK_SIZE];

    emit(archive, zeros, ROUND_UP(size, BLOCK_SIZE) - size);
}

/* A record starts with its own length in decimal, which counts those digits too. */
static void add_record(struct archive *archive, const char *prefix, const char *key, const char *value,
                       size_t size)
{
    size_t rest = strlen(prefix) + strlen(key) + size + strlen(" =\n"), length = rest + 1;
    char digits[24];

    while (rest + format(digits, sizeof(digits), "%zu", length) != length)
        length++;
    text_print(&archive->records, "%zu %s%s=", length, prefix, key);
    text_append(&archive->records, value, size);
    text_append(&archive->records, "\n", 1);
}

/* Leaves a number that does not fit as 0, and returns false. */
static bool put_octal(char *field, size_t size, uint64_t number)
{
    bool fits = !(number >> 3 * (size - 1));

    field[size - 1] = '\0';
    for (size_t i = size - 1; i--; number >>= 3)
        field[i] = (char)('0' + (fits ? number & 7 : 0));
    return fits;
}

static void put_number(struct archive *archive, char *field, size_t size, const char *key, uint64_t number)
{
    char digits[24];

    if (!put_octal(field, size, number))
        add_record(archive, "", key, digits, format(digits, sizeof(digits), "%lu", number));
}

static void put_name(struct archive *archive, char *field, const char *key, const char *name)
{
    size_t length = strlen(name);

    memcpy(field, name, MIN(length, sizeof(archive->header.name)));
    if (length > sizeof(archive->header.name))
        add_record(archive, "", key, name, length);
}

static void put_time(struct archive *archive, struct timespec time)
{
    bool negative = time.tv_sec < 0, borrows = negative && time.tv_nsec;
    uint64_t seconds = negative ? -(uint64_t)time.tv_sec - borrows : (uint64_t)time.tv_sec;
    char text[40];

    if (!put_octal(archive->header.modified, sizeof(archive->header.modified), time.tv_sec) || time.tv_nsec)
        add_record(archive, "", "mtime", text,
                   format(text, sizeof(text), "%s%lu.%09lu", negative ? "-" : "", seconds,
                          borrows ? NS_PER_SECOND - time.tv_nsec : (uint64_t)time.tv_nsec));
}

static void emit_header(const struct archive *archive, struct header *header)
{
    unsigned sum = 0;

    memcpy(header->magic, TMAGIC, TMAGLEN);
    memcpy(header->version, TVERSION, TVERSLEN);
    memset(header->checksum, ' ', sizeof(header->checksum));
    for (size_t i = 0; i < sizeof(*header); i++)
        sum += ((const unsigned char *)header)[i];
    put_octal(header->checksum, sizeof(header->checksum) - 1, sum);
    emit(archive, header, sizeof(*header));
}

/* Writes the header and the records that have been filled in, under archive->path, and empties them. */
static int emit_member(struct archive *archive, char type, uint64_t size)
{
    struct header *header = &archive->header;

    header->type = type;
    put_name(archive, header->name, "path", archive->path);
    put_number(archive, header->size, sizeof(header->size), "size", size);
    if (archive->records.failed)
        return -ENOMEM;
    if (archive->records.size) {
        struct header extension = {.name = "PaxHeader", .type = PAX_TYPE};

        put_octal(extension.size, sizeof(extension.size), archive->records.size);
        emit_header(archive, &extension);
        emit(archive, archive->records.bytes, archive->records.size);
        pad(archive, archive->records.size);
    }
    emit_header(archive, header);
    *header = (struct header){0};
    archive->records.size = 0;
    return 0;
}

/* A member's name is "." and then the absolute path, with a slash after a directory's. Returns its length. */
static long name_member(const struct entry *entry, char *path)
{
    long length = entry_path(entry, entry_root, path + 1, PATH_MAX - 1);

    path[0] = '.';
    if (length < 0 || entry == entry_root || !S_ISDIR(entry->inode->mode))
        return length < 0 ? length : length + 1;
    memcpy(path + 1 + length, "/", sizeof("/"));
    return length + 2;
}

/* archive->path starts with the directory's name, which has this length. */
static int emit_deletion(struct archive *archive, size_t length, const char *name)
{
    format(archive->path + length, sizeof(archive->path) - length, DELETION_PREFIX "%s", name);
    return emit_member(archive, REGTYPE, 0);
}

static int describe(struct archive *archive, const struct inode *inode)
{
    struct header *header = &archive->header;
    struct xattr attribute;
    size_t position = 0;
    int result;

    put_octal(header->mode, sizeof(header->mode), inode->mode & ALLPERMS);
    put_number(archive, header->user_id, sizeof(header->user_id), "uid", inode->user_id);
    put_number(archive, header->group_id, sizeof(header->group_id), "gid", inode->group_id);
    put_time(archive, inode->modified);
    while ((result = xattr_next(inode, &position, &attribute)) > 0) {
        if (strchr(attribute.name, '='))
            return -EOPNOTSUPP;
        add_record(archive, "SCHILY.xattr.", attribute.name, attribute.value, attribute.size);
    }
    return result;
}

/* Gives an earlier name of the same file, or else remembers this one. */
static const struct entry *find_first_name(struct archive *archive, struct change *change)
{
    const struct inode *inode = change->entry->inode;
    struct change **bucket = &archive->linked[inode->number % BUCKET_COUNT];

    if (S_ISDIR(inode->mode) || inode->links < 2)
        return NULL;
    for (const struct change *other = *bucket; other; other = other->next_of_kind) {
        if (other->entry->inode == inode)
            return other->entry;
    }
    change->next_of_kind = *bucket;
    *bucket = change;
    return NULL;
}

/* Holes are written out, as OCI asks. So a file may be far larger than the VM's memory and disk. */
static int emit_regular(struct archive *archive, struct inode *inode)
{
    uint64_t size = inode->size;

    if (size > archive->output->bytes_max - archive->content_bytes)
        return -EFBIG;
    archive->content_bytes += size;

    long result = emit_member(archive, REGTYPE, size);
    for (uint64_t offset = 0; result >= 0 && offset < size; offset += result) {
        result = content_read(&inode->content, archive->piece, MIN(PIECE_SIZE, size - offset), offset);
        emit(archive, archive->piece, MAX(result, 0));
    }
    pad(archive, size);
    return MIN(result, 0);
}

static int emit_file(struct archive *archive, struct change *change)
{
    struct header *header = &archive->header;
    struct inode *inode = change->entry->inode;
    const struct entry *first = find_first_name(archive, change);
    long result = describe(archive, inode);

    if (!result && first)
        result = name_member(first, archive->target);
    if (result < 0)
        return result;
    if (first || S_ISLNK(inode->mode)) {
        put_name(archive, header->target, "linkpath", first ? archive->target : inode->target);
        return emit_member(archive, first ? LNKTYPE : SYMTYPE, 0);
    }
    if (S_ISCHR(inode->mode) || S_ISBLK(inode->mode)) {
        put_octal(header->major, sizeof(header->major), DEVICE_MAJOR(inode->device));
        put_octal(header->minor, sizeof(header->minor), DEVICE_MINOR(inode->device));
        return emit_member(archive, S_ISCHR(inode->mode) ? CHRTYPE : BLKTYPE, 0);
    }
    if (S_ISREG(inode->mode))
        return emit_regular(archive, inode);
    return emit_member(archive, S_ISDIR(inode->mode) ? DIRTYPE : FIFOTYPE, 0);
}

static int emit_change(struct archive *archive, struct change *change)
{
    if (starts_with(change->removed ? change->removed : change->entry->name, DELETION_PREFIX))
        return -EINVAL;

    long length = name_member(change->entry, archive->path);
    if (length < 0)
        return length;
    if (change->removed)
        return emit_deletion(archive, length, change->removed);

    int error = emit_file(archive, change);
    return !error && change->opaque ? emit_deletion(archive, length, OPAQUE_NAME) : error;
}

int archive_write(struct list *changes, const struct archive_output *output, const struct entry **culprit)
{
    struct archive *archive = heap_allocate(sizeof(*archive));
    int error = 0;

    *culprit = entry_root;
    if (!archive)
        return -ENOMEM;
    archive->output = output;
    list_for_each (change, changes, struct change, link) {
        *culprit = change->entry;
        error = emit_change(archive, change);
        if (error)
            break;
    }
    if (!error)
        emit(archive, memset(archive->piece, 0, 2 * BLOCK_SIZE), 2 * BLOCK_SIZE);
    heap_free(archive->records.bytes);
    heap_free(archive);
    return error;
}
