/*
 * The EROFS format, as far as uncompressed images with 4 KiB blocks use it. An inode's number is its distance
 * from the start of the metadata in 32-byte slots. Each block of a directory holds an array of records and
 * then their names, and the names are sorted across the whole directory.
 */
#include "fs/erofs.h"

#include <dirent.h>

#define SUPERBLOCK_OFFSET 1024
#define MAGIC 0xe0f5e1e2
#define BLOCK_BITS 12
#define FEATURE_ZERO_PADDING 1 /* means nothing without compression */
#define SLOT_SIZE 32
#define FORMAT_EXTENDED 1
#define LAYOUT_PLAIN 0
#define LAYOUT_INLINE 2
#define ATTRIBUTES_HEADER_SIZE 12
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

struct directory_block {
    const char *start;
    size_t size, count;
};

_Static_assert(sizeof(struct compact_inode) == 32 && sizeof(struct extended_inode) == 64, "EROFS inodes");

static struct layer {
    physical_t start;
    const char *metadata;
    int64_t build_seconds;
    uint32_t build_ns;
} layers[MACHINE_LAYER_COUNT_MAX];

static erofs_node_t node_beside(erofs_node_t other, uint64_t number)
{
    return (other >> NODE_LAYER_SHIFT << NODE_LAYER_SHIFT) | number;
}

erofs_node_t erofs_mount(unsigned index, const struct machine_layer *layer)
{
    const struct superblock *super = physical_pointer(layer->address + SUPERBLOCK_OFFSET);

    if (layer->size < PAGE_SIZE || super->magic != MAGIC)
        panic("layer %u of the image is not EROFS", index);
    if (super->block_bits != BLOCK_BITS || super->incompatible_features & ~FEATURE_ZERO_PADDING)
        panic("layer %u of the image must be uncompressed EROFS with 4 KiB blocks", index);
    if (super->block_count > layer->size / PAGE_SIZE)
        panic("layer %u of the image is cut short", index);
    layers[index] = (struct layer){
        .start = layer->address,
        .metadata = physical_pointer(layer->address + super->metadata_block * PAGE_SIZE),
        .build_seconds = super->build_seconds,
        .build_ns = super->build_ns,
    };
    return (erofs_node_t)(index + 1) << NODE_LAYER_SHIFT | super->root;
}

void erofs_read_status(erofs_node_t node, struct erofs_status *status)
{
    const struct layer *layer = &layers[(node >> NODE_LAYER_SHIFT) - 1];
    const struct compact_inode *compact =
        (const void *)(layer->metadata + (size_t)(uint32_t)node * SLOT_SIZE);
    const char *end;

    if (compact->format & FORMAT_EXTENDED) {
        const struct extended_inode *extended = (const void *)compact;

        *status = (struct erofs_status){.data.size = extended->size,
                                        .links = extended->links,
                                        .user_id = extended->user_id,
                                        .group_id = extended->group_id,
                                        .modified_seconds = extended->modified_seconds,
                                        .modified_ns = extended->modified_ns};
        end = (const char *)(extended + 1);
    } else {
        *status =
            (struct erofs_status){.data.size = compact->size,
                                  .links = compact->links,
                                  .user_id = compact->user_id,
                                  .group_id = compact->group_id,
                                  .modified_seconds = layer->build_seconds + compact->seconds_after_build,
                                  .modified_ns = layer->build_ns};
        end = (const char *)(compact + 1);
    }

    /* The remaining fields are at the same place in compact and extended inodes. */
    status->mode = compact->mode;
    status->device = compact->block_or_device;
    status->data.blocks = layer->start + compact->block_or_device * PAGE_SIZE;
    if (compact->attribute_words)
        end += ATTRIBUTES_HEADER_SIZE + (compact->attribute_words - 1) * sizeof(uint32_t);

    unsigned layout = compact->format >> 1 & 7;
    if (layout == LAYOUT_INLINE)
        status->data.tail = end;
    else if (layout != LAYOUT_PLAIN)
        panic("the image has an inode with the unsupported layout %u", layout);
}

const char *erofs_block(const struct erofs_data *data, uint64_t index)
{
    if (data->tail && index == (data->size - 1) / PAGE_SIZE)
        return data->tail;
    return physical_pointer(data->blocks + index * PAGE_SIZE);
}

static struct directory_block block_at(const struct erofs_data *data, uint64_t index)
{
    const char *start = erofs_block(data, index);

    return (struct directory_block){
        .start = start,
        .size = MIN(PAGE_SIZE, data->size - index * PAGE_SIZE),
        .count = ((const struct record *)start)->name_offset / sizeof(struct record),
    };
}

static struct erofs_name name_at(erofs_node_t directory, const struct directory_block *block, size_t index)
{
    static const unsigned char types[] = {DT_UNKNOWN, DT_REG,  DT_DIR,  DT_CHR,
                                          DT_BLK,     DT_FIFO, DT_SOCK, DT_LNK};
    const struct record *record = (const struct record *)block->start + index;
    const char *text = block->start + record->name_offset;

    return (struct erofs_name){
        .text = text,
        .length = index + 1 < block->count ? (size_t)(record[1].name_offset - record->name_offset)
                                           : strnlen(text, block->size - record->name_offset),
        .node = node_beside(directory, record->number),
        .type = types[record->type % ARRAY_SIZE(types)],
    };
}

static int compare(const char *name, size_t length, const struct erofs_name *other)
{
    int order = memcmp(name, other->text, MIN(length, other->length));

    return order ? order : (int)length - (int)other->length;
}

erofs_node_t erofs_find(erofs_node_t directory, const char *name, size_t length)
{
    struct erofs_status status;

    erofs_read_status(directory, &status);
    if (!status.data.size)
        return 0;

    /* First find the last block whose first name sorts at or before the wanted one. */
    size_t low = 0, high = ROUND_UP(status.data.size, PAGE_SIZE) / PAGE_SIZE;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        struct directory_block block = block_at(&status.data, middle);
        struct erofs_name first = name_at(directory, &block, 0);

        if (compare(name, length, &first) < 0)
            high = middle;
        else
            low = middle;
    }

    struct directory_block block = block_at(&status.data, low);
    for (low = 0, high = block.count; low < high;) {
        size_t middle = (low + high) / 2;
        struct erofs_name candidate = name_at(directory, &block, middle);
        int order = compare(name, length, &candidate);

        if (!order)
            return candidate.node;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

bool erofs_list(erofs_node_t directory, uint32_t *position, struct erofs_name *name)
{
    struct erofs_status status;

    erofs_read_status(directory, &status);
    while (*position / POSITIONS_PER_BLOCK * PAGE_SIZE < status.data.size) {
        struct directory_block block = block_at(&status.data, *position / POSITIONS_PER_BLOCK);

        if (*position % POSITIONS_PER_BLOCK < block.count) {
            *name = name_at(directory, &block, *position % POSITIONS_PER_BLOCK);
            return true;
        }
        *position = ROUND_UP(*position + 1, POSITIONS_PER_BLOCK);
    }
    return false;
}
