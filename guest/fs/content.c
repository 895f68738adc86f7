/*
 * A file's pages hang from a radix tree that is only as tall as its last page needs, so a small file costs
 * one page and no node. A page that the tree lacks comes from the image, or is a hole. New pages are taken
 * from the job's disk if it has one, and otherwise from RAM. The nodes are always in RAM, so they are small.
 */
#include "fs/content.h"

#include "fs/room.h"
#include "memory/disk.h"

#define NODE_BITS 4
#define NODE_SLOTS (1UL << NODE_BITS)
#define RAM_PER_DISK_PAGE 16 /* a little more than its slot in a node and its count of references */

static const char zeros[PAGE_SIZE];

static uint64_t pages_under(unsigned height)
{
    return 1UL << (height * NODE_BITS);
}

static uintptr_t *child_slot(uintptr_t node, unsigned height, uint64_t index)
{
    return (uintptr_t *)node + (index >> ((height - 1) * NODE_BITS)) % NODE_SLOTS;
}

static physical_t find_page(const struct content *content, uint64_t index)
{
    uintptr_t node = index < pages_under(content->height) ? content->root : 0;

    for (unsigned height = content->height; height && node; height--)
        node = *child_slot(node, height, index);
    return node;
}

static uintptr_t *allocate_node(void)
{
    return heap_allocate(NODE_SLOTS * sizeof(uintptr_t));
}

static uintptr_t *make_slot(struct content *content, uint64_t index)
{
    for (; index >= pages_under(content->height); content->height++) {
        if (!content->root)
            continue;
        uintptr_t *node = allocate_node();
        if (!node)
            return NULL;
        node[0] = content->root;
        content->root = (uintptr_t)node;
    }

    uintptr_t *slot = &content->root;
    for (unsigned height = content->height; height; height--) {
        if (!*slot)
            *slot = (uintptr_t)allocate_node();
        if (!*slot)
            return NULL;
        slot = child_slot(*slot, height, index);
    }
    return slot;
}

/* How many bytes of page `index` the image has. */
static size_t image_bytes(const struct content *content, uint64_t index)
{
    uint64_t start = index * PAGE_SIZE;

    return start < content->image.size ? MIN(PAGE_SIZE, content->image.size - start) : 0;
}

bool content_has_data(const struct content *content, uint64_t index)
{
    return image_bytes(content, index) || find_page(content, index);
}

physical_t content_image_pages(const struct content *content, uint64_t index, size_t count)
{
    uint64_t block_count =
        ROUND_UP(content->image.size, PAGE_SIZE) / PAGE_SIZE - (content->image.tail != NULL);
    if (!content->image.size || index + count > block_count)
        return 0;
    for (size_t offset = 0; content->root && offset < count; offset++)
        if (find_page(content, index + offset))
            return 0;
    return content->image.blocks + index * PAGE_SIZE;
}

static void release_page(physical_t page)
{
    page_release(page);
    if (!page_is_disk(page))
        room_count(-(int64_t)PAGE_SIZE);
}

static bool goes_to_disk(bool in_memory)
{
    return !in_memory && disk_total_bytes();
}

uint64_t content_total_bytes(bool in_memory)
{
    return goes_to_disk(in_memory) ? disk_total_bytes() : page_total_bytes();
}

uint64_t content_free_bytes(bool in_memory)
{
    return goes_to_disk(in_memory) ? disk_free_bytes() : room_free_bytes();
}

int content_check_room(const struct content *content, uint64_t bytes)
{
    if (!goes_to_disk(content->in_memory))
        return room_for(bytes) ? 0 : -ENOMEM;
    if (!disk_reserve(bytes))
        return -ENOSPC;
    return room_for(bytes / PAGE_SIZE * RAM_PER_DISK_PAGE) ? 0 : -ENOMEM;
}

int content_shortage(const struct content *content)
{
    return goes_to_disk(content->in_memory) && disk_is_full() ? -ENOSPC : -ENOMEM;
}

static physical_t allocate_page(bool on_disk)
{
    physical_t page = on_disk ? disk_allocate() : page_allocate();
    if (page && !on_disk)
        room_count(PAGE_SIZE);
    return page;
}

physical_t content_page(struct content *content, uint64_t index, bool writable)
{
    physical_t page = find_page(content, index);
    if (page)
        return page;

    size_t size = image_bytes(content, index);
    const char *original = size ? erofs_block(&content->image, index) : NULL;
    if (original && !writable && original != content->image.tail)
        return physical_address(original);

    /* A program must be able to load its libraries, and to read holes, when files have no room left. */
    if (writable && content_check_room(content, PAGE_SIZE))
        return 0;
    bool on_disk = goes_to_disk(content->in_memory) && (writable || (!original && disk_reserve(PAGE_SIZE)));
    uintptr_t *slot = make_slot(content, index);
    page = slot ? allocate_page(on_disk) : 0;
    if (!page)
        return 0;
    if (original)
        memcpy(physical_pointer(page), original, size);
    else
        content->page_count++;
    *slot = page;
    return page;
}

long content_read(struct content *content, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        uint64_t index = (offset + done) / PAGE_SIZE;
        size_t within = (offset + done) % PAGE_SIZE;
        size_t count = MIN(size - done, PAGE_SIZE - within);
        physical_t page = find_page(content, index);
        const char *from = zeros;

        if (page) {
            from = physical_pointer(page);
        } else if (within < image_bytes(content, index)) {
            from = erofs_block(&content->image, index);
            count = MIN(count, image_bytes(content, index) - within);
        }
        if (user_copy((char *)buffer + done, from + within, count))
            return done ? (long)done : -EFAULT;
        done += count;
    }
    return done;
}

long content_write(struct content *content, const void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        size_t within = (offset + done) % PAGE_SIZE;
        size_t count = MIN(size - done, PAGE_SIZE - within);
        physical_t page = content_page(content, (offset + done) / PAGE_SIZE, true);

        if (!page)
            return done ? (long)done : content_shortage(content);
        if (user_copy(physical_pointer(page + within), (const char *)buffer + done, count))
            return done ? (long)done : -EFAULT;
        done += count;
    }
    return done;
}

/*
 * Drops the pages from `first` up to `end`. A page that a process has mapped is zeroed instead, so that the
 * mapping goes on showing the file.
 */
static void drop_pages(struct content *content, uintptr_t *slot, unsigned height, uint64_t base,
                       uint64_t first, uint64_t end)
{
    if (!*slot || base >= end || base + pages_under(height) <= first)
        return;
    if (!height) {
        if (!page_exclusive(*slot)) {
            memset(physical_pointer(*slot), 0, PAGE_SIZE);
            return;
        }
        release_page(*slot);
        content->page_count -= !image_bytes(content, base);
        *slot = 0;
        return;
    }

    uintptr_t *node = (uintptr_t *)*slot, left = 0;
    for (size_t i = 0; i < NODE_SLOTS; i++) {
        drop_pages(content, &node[i], height - 1, base + i * pages_under(height - 1), first, end);
        left |= node[i];
    }
    if (!left) {
        heap_free(node);
        *slot = 0;
    }
}

/* Zeroes a range page by page. A page that is still the image's is first copied. */
static int write_zeros(struct content *content, uint64_t start, uint64_t end)
{
    while (start < end) {
        uint64_t index = start / PAGE_SIZE;
        size_t count = MIN(end - start, PAGE_SIZE - start % PAGE_SIZE);

        if (content_has_data(content, index)) {
            physical_t page = content_page(content, index, true);
            if (!page)
                return content_shortage(content);
            memset(physical_pointer(page + start % PAGE_SIZE), 0, count);
        }
        start += count;
    }
    return 0;
}

/* Stops using the image from page `first` on. */
static void shorten_image(struct content *content, uint64_t first)
{
    if (!image_bytes(content, first))
        return;
    for (uint64_t index = first; content->root && image_bytes(content, index); index++)
        content->page_count += find_page(content, index) != 0;
    content->image.size = first * PAGE_SIZE;
    content->image.tail = NULL;
}

int content_erase(struct content *content, uint64_t start, uint64_t end)
{
    uint64_t whole_start = MIN(ROUND_UP(start, PAGE_SIZE), end);
    uint64_t whole_end = MAX(ROUND_DOWN(end, PAGE_SIZE), whole_start);

    int error = write_zeros(content, start, whole_start);
    if (!error)
        error = write_zeros(content, whole_end, end);
    if (error || whole_start == whole_end)
        return error;
    if (whole_end < content->image.size)
        return write_zeros(content, whole_start, whole_end);
    shorten_image(content, whole_start / PAGE_SIZE);
    drop_pages(content, &content->root, content->height, 0, whole_start / PAGE_SIZE, whole_end / PAGE_SIZE);
    if (!content->root)
        content->height = 0;
    return 0;
}

static uint64_t first_page_from(uintptr_t node, unsigned height, uint64_t base, uint64_t from)
{
    if (!node || base + pages_under(height) <= from)
        return UINT64_MAX;
    if (!height)
        return base;

    uint64_t found = UINT64_MAX;
    for (size_t i = 0; i < NODE_SLOTS && found == UINT64_MAX; i++)
        found = first_page_from(((uintptr_t *)node)[i], height - 1, base + i * pages_under(height - 1), from);
    return found;
}

uint64_t content_find_data(struct content *content, uint64_t offset)
{
    if (image_bytes(content, offset / PAGE_SIZE))
        return offset;

    uint64_t index = first_page_from(content->root, content->height, 0, offset / PAGE_SIZE);
    return index == UINT64_MAX ? index : MAX(offset, index * PAGE_SIZE);
}

uint64_t content_find_hole(struct content *content, uint64_t offset)
{
    uint64_t index = offset / PAGE_SIZE;

    while (content_has_data(content, index))
        index++;
    return MAX(offset, index * PAGE_SIZE);
}

static void free_tree(uintptr_t node, unsigned height)
{
    if (!node)
        return;
    if (!height) {
        release_page(node);
        return;
    }
    for (size_t i = 0; i < NODE_SLOTS; i++)
        free_tree(((uintptr_t *)node)[i], height - 1);
    heap_free((void *)node);
}

void content_destroy(struct content *content)
{
    free_tree(content->root, content->height);
}
