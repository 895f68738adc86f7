/*
 * A guest usually reads a page before it writes it, and then leaves the VM twice: for KVM to map the
 * template's page, and for the host to copy it. If the copy is there already, KVM maps it writable at the
 * first touch.
 */
#include "working_set.h"

#include "peer.h"
#include "vm.h"

void working_set_send(const uint64_t *written)
{
    static struct link_pages set;
    uint64_t page_count = vm.ram.base_size / MACHINE_PAGE_SIZE;
    set.count = 0;
    for (uint64_t page = 0;
         set.count < LINK_PAGES_MAX && (page = ram_bitmap_next(written, page, page_count)) < page_count;
         page++)
        set.pages[set.count++] = page;
    peer_send(LINK_PAGES, &set, sizeof(set), NULL, 0);
}

/* The write changes nothing, so a reset need not know of it. Any list is therefore harmless. */
void working_set_prepare(const struct link_pages *set)
{
    for (uint32_t i = 0; i < set->count && i < LINK_PAGES_MAX; i++) {
        uint64_t offset = (uint64_t)set->pages[i] * MACHINE_PAGE_SIZE;
        if (offset < vm.ram.base_size)
            __asm__ volatile("orb $0, %0" : "+m"(vm.ram.host[offset]));
    }
}
