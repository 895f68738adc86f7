/*
 * The kernel's heap. A small object takes a slot in a slab, which is a page cut into slots of one size.
 * Larger objects take whole pages, which are adjacent if possible and otherwise joined in the window.
 */
#include "lib/list.h"
#include "memory/page.h"
#include "memory/window.h"

struct slab {
    struct list link; /* among its class's slabs that have a free slot */
    void *free_slot;  /* each free slot holds the address of the next */
    uint32_t class_index, used;
};

static const uint16_t slot_sizes[] = {32, 48, 64, 96, 128, 192, 256, 336, 496, 672, 1008, 1344, 2032};
static struct list open_slabs[ARRAY_SIZE(slot_sizes)];

static void slab_put(struct slab *slab, void *slot)
{
    *(void **)slot = slab->free_slot;
    slab->free_slot = slot;
}

static struct slab *slab_create(size_t class_index)
{
    physical_t page = page_allocate();
    if (!page)
        return NULL;
    struct slab *slab = physical_pointer(page);
    size_t size = slot_sizes[class_index];
    slab->class_index = class_index;
    for (size_t offset = sizeof *slab; offset + size <= PAGE_SIZE; offset += size)
        slab_put(slab, (char *)slab + offset);
    list_append(&open_slabs[class_index], &slab->link);
    return slab;
}

static void *allocate_pages(size_t size)
{
    size_t count = ROUND_UP(size, PAGE_SIZE) / PAGE_SIZE;
    if (size > MACHINE_CHUNK_SIZE)
        return NULL;
    physical_t run = count == 1 ? page_allocate() : page_allocate_run(count);
    if (!run)
        return count == 1 ? NULL : window_allocate(count);
    *page_note(run) = count;
    return physical_pointer(run);
}

void *heap_allocate(size_t size)
{
    size_t class_index = 0;
    while (slot_sizes[class_index] < size)
        if (++class_index == ARRAY_SIZE(slot_sizes))
            return allocate_pages(size);

    struct slab *slab = list_first(&open_slabs[class_index], struct slab, link);
    if (!slab)
        slab = slab_create(class_index);
    if (!slab)
        return NULL;
    void *slot = slab->free_slot;
    slab->free_slot = *(void **)slot; // NOLINT(clang-analyzer-core.NullDereference): an open slab has a slot
    slab->used++;
    if (!slab->free_slot)
        list_remove(&slab->link);
    return memset(slot, 0, size);
}

void heap_free(void *memory)
{
    if (!memory)
        return;
    if (window_contains(memory)) {
        window_free(memory);
        return;
    }
    physical_t page = ROUND_DOWN(physical_address(memory), PAGE_SIZE);
    struct slab *slab = physical_pointer(page);
    if (memory == slab) {
        for (size_t count = *page_note(page); count; count--, page += PAGE_SIZE)
            page_release(page);
        return;
    }

    struct list *open = &open_slabs[slab->class_index];
    if (!slab->free_slot)
        list_append(open, &slab->link);
    slab_put(slab, memory);

    /*
     * The last slab with free slots is kept even when it is empty. Otherwise one object that comes and goes
     * would cost a page each time.
     */
    if (--slab->used == 0 && open->next != open->previous) {
        list_remove(&slab->link);
        page_release(page);
    }
}
