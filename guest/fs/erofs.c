/*
 * The EROFS format, as far as uncompressed images with 4 KiB blocks use it. An inode's number is its distance
 * from the start of the metadata in 32-byte slots. Each block of a directory holds an array of records and
 * then their names, and the names are sorted across the whole directory.
 */
#include "fs/erofs.h"

#include "memory/layers.h"

#include <dirent.h>
#include <linux/limits.h>
#include <sys/stat.h>

#define SUPERBLOCK_OFFSET 1024
#define MAGIC 0xe0f5e1e2
#define BLOCK_BITS 12
#define FEATURE_ZERO_PADDING 1 /* means nothing without compression */
#define SLOT_SIZE 32
#define FORMAT_EXTENDED 1
#define FORMAT_KNOWN_BITS 0x1f
#define LAYOUT_PLAIN 0
#define LAYOUT_INLINE 2
#define ATTRIBUTE_UNIT 4
#define NODE_LAYER_SHIFT 32
#define POSITIONS_PER_BLOCK 512 /* more than the records that fit */

struct superblock {
    uint32_t magic, checksum, compatible_features;
    uint8_t block_bits, extra_slots;
    uint16_t root;
    uint64_t inode_count, build_seconds;
    uint32_t build_ns, block_count, metadata_block, attributes_block;
    uint8_t uuid[16], label[16];
    uint32_t incompatible_features;
};

struct compact_inode {
    uint16_t format, attribute_words, mode, links;
    uint32_t size, seconds_after_build, block_or_device, serial;
    uint16_t user_id, group_id;
    uint32_t unused;
};

struct extended_inode {
    uint16_t format, attribute_words, mode, unused;
    uint64_t size;
    uint32_t block_or_device, serial, user_id, group_id;
    int64_t modified_seconds;
    uint32_t modified_ns, links;
    uint8_t reserved[16];
};

struct record {
    uint64_t number;
    uint16_t name_offset;
    uint8_t type, unused;
} __attribute__((packed));

/* This follows an inode that has extended attributes. After it come those that are the inode's alone. */
struct attributes_header {
    uint32_t filter;
    uint8_t shared_count, unused[7];
    uint32_t shared[]; /* places in the layer's table of attributes, in ATTRIBUTE_UNIT */
};

/* Then the name and the value. */
struct attribute_record {
    uint8_t name_length, prefix;
    uint16_t value_size;
};

struct directory_block {
    const char *start;
    size_t size, count;
};

_Static_assert(sizeof(struct compact_inode) == 32 && sizeof(struct extended_inode) == 64, "EROFS inodes");

static struct layer {
    physical_t start;
    uint64_t size, metadata_offset, attributes_offset;
    int64_t build_seconds;
    uint32_t build_ns;
} layers[MACHINE_LAYER_COUNT_MAX];

static const struct layer *layer_of(erofs_node_t node)
{
    return &layers[(node >> NODE_LAYER_SHIFT) - 1];
}

static bool is_inside(const struct layer *layer, uint64_t offset, uint64_t size)
{
    return offset <= layer->size && size <= layer->size - offset;
}

/* NULL unless all of the range is in the layer. */
static const void *reach(const struct layer *layer, uint64_t offset, uint64_t size)
{
    return is_inside(layer, offset, size) ? layers_reach(layer->start + offset, size) : NULL;
}

const char *erofs_mount(unsigned index, const struct machine_layer *layer, erofs_node_t *root)
{
    if (layer->size < PAGE_SIZE)
        return "is not EROFS";

    const struct superblock *super = layers_reach(layer->address + SUPERBLOCK_OFFSET, sizeof(*super));
    if (super->magic != MAGIC)
        return "is not EROFS";
    if (super->block_bits != BLOCK_BITS || super->incompatible_features & ~FEATURE_ZERO_PADDING)
        return "must be uncompressed EROFS with 4 KiB blocks";
    if (super->block_count > layer->size / PAGE_SIZE)
        return "is cut short";
    layers[index] = (struct layer){
        .start = layer->address,
        .size = ROUND_DOWN(layer->size, PAGE_SIZE),
        .metadata_offset = super->metadata_block * PAGE_SIZE,
        .attributes_offset = super->attributes_block * PAGE_SIZE,
        .build_seconds = super->build_seconds,
        .build_ns = super->build_ns,
    };
    *root = (erofs_node_t)(index + 1) << NODE_LAYER_SHIFT | super->root;

    struct erofs_status status;
    return erofs_read_status(*root, &status) || !S_ISDIR(status.mode) ? "has a damaged root directory" : NULL;
}

/* `offset` is where a tail would be. */
static int locate_data(const struct layer *layer, const struct compact_inode *inode, uint64_t offset,
                       struct erofs_data *data)
{
    unsigned layout = inode->format >> 1 & 7;
    uint64_t start = inode->block_or_device * PAGE_SIZE, in_blocks = data->size;

    if (layout != LAYOUT_PLAIN && layout != LAYOUT_INLINE)
        return -EIO;
    if (layout == LAYOUT_INLINE && data->size) {
        in_blocks = ROUND_DOWN(data->size - 1, PAGE_SIZE);
        data->tail = reach(layer, offset, data->size - in_blocks);
        if (!data->tail)
            return -EIO;
    }
    data->blocks = layer->start + start;
    return !in_blocks || is_inside(layer, start, in_blocks) ? 0 : -EIO;
}

static bool is_sound(const struct erofs_status *status)
{
    mode_t mode = status->mode;

    if (status->modified_ns >= NS_PER_SECOND)
        return false;
    if (S_ISLNK(mode))
        return status->data.size && status->data.size < PATH_MAX;
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISCHR(mode) || S_ISBLK(mode) || S_ISFIFO(mode) ||
           S_ISSOCK(mode);
}

int erofs_read_status(erofs_node_t node, struct erofs_status *status)
{
    const struct layer *layer = layer_of(node);
    uint64_t offset = layer->metadata_offset + (uint64_t)(uint32_t)node * SLOT_SIZE;
    const struct compact_inode *compact = reach(layer, offset, sizeof(*compact));

    if (!compact || compact->format & ~FORMAT_KNOWN_BITS)
        return -EIO;
    if (compact->format & FORMAT_EXTENDED) {
        const struct extended_inode *extended = reach(layer, offset, sizeof(*extended));

        if (!extended)
            return -EIO;
        *status = (struct erofs_status){.data.size = extended->size,
                                        .links = extended->links,
                                        .user_id = extended->user_id,
                                        .group_id = extended->group_id,
                                        .modified_seconds = extended->modified_seconds,
                                        .modified_ns = extended->modified_ns};
        offset += sizeof(*extended);
    } else {
        *status = (struct erofs_status){.data.size = compact->size,
                                        .links = compact->links,
                                        .user_id = compact->user_id,
                                        .group_id = compact->group_id,
                                        .modified_seconds =
                                            (uint64_t)layer->build_seconds + compact->seconds_after_build,
                                        .modified_ns = layer->build_ns};
        offset += sizeof(*compact);
    }

    /* The remaining fields are at the same place in compact and extended inodes. */
    status->mode = compact->mode;
    status->device = compact->block_or_device;
    if (compact->attribute_words) {
        status->attributes_size =
            sizeof(struct attributes_header) + (compact->attribute_words - 1UL) * ATTRIBUTE_UNIT;
        status->attributes = reach(layer, offset, status->attributes_size);
        if (!status->attributes)
            return -EIO;
    }
    return is_sound(status) ? locate_data(layer, compact, offset + status->attributes_size, &status->data)
                            : -EIO;
}

const char *erofs_block(const struct erofs_data *data, uint64_t index)
{
    if (data->tail && index == (data->size - 1) / PAGE_SIZE)
        return data->tail;
    return layers_reach(data->blocks + index * PAGE_SIZE, PAGE_SIZE);
}

static bool read_block(const struct erofs_data *data, uint64_t index, struct directory_block *block)
{
    block->start = erofs_block(data, index);
    block->size = MIN(PAGE_SIZE, data->size - index * PAGE_SIZE);
    if (block->size < sizeof(struct record))
        return false;
    block->count = ((const struct record *)block->start)->name_offset / sizeof(struct record);
    return block->count && block->count * sizeof(struct record) < block->size;
}

static bool read_name(erofs_node_t directory, const struct directory_block *block, size_t index,
                      struct erofs_name *name)
{
    static const unsigned char types[] = {DT_UNKNOWN, DT_REG,  DT_DIR,  DT_CHR,
                                          DT_BLK,     DT_FIFO, DT_SOCK, DT_LNK};
    const struct record *record = (const struct record *)block->start + index;
    size_t start = record->name_offset;

    if (start >= block->size || record->number > UINT32_MAX)
        return false;

    size_t end = index + 1 < block->count ? record[1].name_offset
                                          : start + strnlen(block->start + start, block->size - start);
    *name = (struct erofs_name){
        .text = block->start + start,
        .length = end - start,
        .node = directory >> NODE_LAYER_SHIFT << NODE_LAYER_SHIFT | record->number,
        .type = types[record->type % ARRAY_SIZE(types)],
    };
    return end > start && end <= block->size && name->length <= NAME_MAX;
}

static int compare(const char *name, size_t length, const struct erofs_name *other)
{
    int order = memcmp(name, other->text, MIN(length, other->length));

    return order ? order : (int)length - (int)other->length;
}

int erofs_find(erofs_node_t directory, const char *name, size_t length, erofs_node_t *node)
{
    struct erofs_status status;
    struct directory_block block;
    struct erofs_name other;
    int error = erofs_read_status(directory, &status);

    *node = 0;
    if (error || !status.data.size)
        return error;

    /* First find the last block whose first name sorts at or before the wanted one. */
    size_t low = 0, high = ROUND_UP(status.data.size, PAGE_SIZE) / PAGE_SIZE;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;

        if (!read_block(&status.data, middle, &block) || !read_name(directory, &block, 0, &other))
            return -EIO;
        if (compare(name, length, &other) < 0)
            high = middle;
        else
            low = middle;
    }

    if (!read_block(&status.data, low, &block))
        return -EIO;
    for (low = 0, high = block.count; low < high && !*node;) {
        size_t middle = (low + high) / 2;

        if (!read_name(directory, &block, middle, &other))
            return -EIO;

        int order = compare(name, length, &other);
        if (!order)
            *node = other.node;
        else if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

static bool is_one_name(const struct erofs_name *name)
{
    for (size_t i = 0; i < name->length; i++) {
        if (!name->text[i] || name->text[i] == '/')
            return false;
    }
    return true;
}

int erofs_list(erofs_node_t directory, uint32_t *position, struct erofs_name *name)
{
    struct erofs_status status;
    struct directory_block block;

    if (erofs_read_status(directory, &status))
        return -EIO;
    while (*position / POSITIONS_PER_BLOCK * PAGE_SIZE < status.data.size) {
        size_t index = *position % POSITIONS_PER_BLOCK;

        if (!read_block(&status.data, *position / POSITIONS_PER_BLOCK, &block))
            return -EIO;
        if (index < block.count)
            return read_name(directory, &block, index, name) && is_one_name(name) ? 1 : -EIO;
        *position = ROUND_UP(*position + 1, POSITIONS_PER_BLOCK);
    }
    return 0;
}

static size_t record_size(const struct attribute_record *record)
{
    return ROUND_UP(sizeof(*record) + record->name_length + record->value_size, ATTRIBUTE_UNIT);
}

/* `position` counts bytes from the end of the header. Gives NULL if the record is damaged. */
static const struct attribute_record *take_record(const struct layer *layer,
                                                  const struct erofs_status *status, size_t *position)
{
    const struct attributes_header *header = (const void *)status->attributes;
    const struct attribute_record *record = (const void *)&header->shared[*position / ATTRIBUTE_UNIT];

    if (*position / ATTRIBUTE_UNIT >= header->shared_count) {
        *position += record_size(record);
        return sizeof(*header) + *position <= status->attributes_size ? record : NULL;
    }

    uint64_t offset =
        layer->attributes_offset + (uint64_t)header->shared[*position / ATTRIBUTE_UNIT] * ATTRIBUTE_UNIT;
    *position += ATTRIBUTE_UNIT;
    record = reach(layer, offset, sizeof(*record));
    return record ? reach(layer, offset, record_size(record)) : NULL;
}

int erofs_next_attribute(erofs_node_t node, size_t *position, struct erofs_attribute *attribute)
{
    static const char *const prefixes[] = {[1] = "user.", [4] = "trusted.", [6] = "security."};
    struct erofs_status status;

    if (erofs_read_status(node, &status))
        return -EIO;
    while (sizeof(struct attributes_header) + *position < status.attributes_size) {
        const struct attribute_record *record = take_record(layer_of(node), &status, position);

        if (!record)
            return -EIO;
        if (record->prefix >= ARRAY_SIZE(prefixes) || !prefixes[record->prefix])
            continue;

        const char *name = (const char *)(record + 1);
        *attribute = (struct erofs_attribute){prefixes[record->prefix], name, name + record->name_length,
                                              record->name_length, record->value_size};
        bool fits = record->name_length && strlen(attribute->prefix) + record->name_length <= XATTR_NAME_MAX;
        return fits && !memchr(name, '\0', record->name_length) ? 1 : -EIO;
    }
    return 0;
}
