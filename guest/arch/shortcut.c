/*
 * The instruction has two bytes and a jump has five. What comes before it cannot be decoded for certain, and
 * other code may jump to what comes after it. So only those two bytes change: they become the jump's opcode
 * and the lowest byte of its distance, and the three bytes that follow serve, unchanged, as the rest of the
 * distance. That fixes the jump's target to within 256 bytes. If that address is free, a "bridge" is put
 * there, which goes on to syscall_entry. Otherwise the instruction stays.
 */
#include "arch/shortcut.h"

#include "arch/cpu.h"
#include "memory/region.h"
#include "memory/table.h"
#include "task/process.h"

#include <sys/mman.h>

#define CALLS_TO_PAY 48 /* making a shortcut costs about as much as this many calls */
#define SYSCALL_SIZE 2
#define JUMP_SIZE 5
#define JUMP_OPCODE 0xe9
#define TARGET_CHOICES 256
#define BREAK_ROOM MACHINE_RAM_MAX

struct __attribute__((packed)) bridge {
    uint8_t load_rcx[3]; /* lea after_call(%rip), %rcx */
    int32_t after_call;
    uint8_t load_r11[2]; /* movabs $entry, %r11 */
    uint64_t entry;
    uint8_t jump[3]; /* jmp *%r11 */
};

static const uint8_t syscall_bytes[SYSCALL_SIZE] = {0x0f, 0x05};

/* The page at `address`, which no other space or file then shares, whatever its protection; or NULL. */
static uint8_t *own_page(struct address_space *space, uintptr_t address)
{
    uint64_t *entry = table_reach(space, address);
    const struct region *region = space_find(space, address);
    if (!entry)
        return NULL;
    physical_t old = *entry & ENTRY_ADDRESS;
    if (old && page_exclusive(old))
        return physical_pointer(old);
    physical_t page = old ? page_duplicate(old, 0) : region->file ? 0 : page_allocate_run(1);
    if (page && old) {
        *entry = table_leaf(region, page, false);
        page_release(old);
        table_flush(space);
    } else if (page) {
        table_set(space, entry, table_leaf(region, page, false));
    }
    return page ? physical_pointer(page) : NULL;
}

/* Makes sure that the page at `start` is one of bridges. */
static bool claim_page(struct address_space *space, uintptr_t start)
{
    const struct region *region = space_find(space, start);
    if (region && region->start <= start)
        return region->has_shortcuts && !region->file;
    bool blocks_break = space->break_end > space->break_start && start - space->break_start < BREAK_ROOM;
    struct region bridges = {
        .start = start, .end = start + PAGE_SIZE, .protection = PROT_READ | PROT_EXEC, .has_shortcuts = true};
    return start >= USER_START && start < USER_END && !blocks_break && !space_map(space, &bridges);
}

/* Returns the address of a new bridge, which is one of the choices from `first`; or 0. */
static uintptr_t build_bridge(struct address_space *space, uintptr_t first, uintptr_t after_call)
{
    static const struct bridge empty;
    uintptr_t start = ROUND_DOWN(first + TARGET_CHOICES / 2, PAGE_SIZE);
    uint8_t *page = claim_page(space, start) ? own_page(space, start) : NULL;
    uintptr_t end = MIN(first + TARGET_CHOICES, start + PAGE_SIZE - sizeof empty);
    for (uintptr_t address = MAX(first, start); page && address < end; address++) {
        int64_t distance = after_call - (address + offsetof(struct bridge, load_r11));
        if (distance != (int32_t)distance || memcmp(page + (address - start), &empty, sizeof empty) != 0)
            continue;
        struct bridge bridge = {
            {0x48, 0x8d, 0x0d}, distance, {0x49, 0xbb}, (uintptr_t)syscall_entry, {0x41, 0xff, 0xe3}};
        memcpy(page + (address - start), &bridge, sizeof bridge);
        return address;
    }
    return 0;
}

/* The code must be a file's, as it was loaded, and no later shortcut may change the bytes that follow. */
static bool may_change(struct address_space *space, uintptr_t site, uint8_t bytes[JUMP_SIZE + 1])
{
    const struct region *region = space_find(space, site);
    if (!region || region->start > site || region->end <= site + JUMP_SIZE || !region->file ||
        region->shared || region->was_writable || site % PAGE_SIZE == PAGE_SIZE - 1 ||
        space_read(space, site, bytes, JUMP_SIZE + 1) <= JUMP_SIZE)
        return false;
    for (size_t index = SYSCALL_SIZE; index < JUMP_SIZE; index++)
        if (!memcmp(bytes + index, syscall_bytes, SYSCALL_SIZE))
            return false;
    return !memcmp(bytes, syscall_bytes, SYSCALL_SIZE);
}

static void make_shortcut(struct address_space *space, uintptr_t site)
{
    uint8_t bytes[JUMP_SIZE + 1];
    int32_t distance;
    if (!may_change(space, site, bytes))
        return;
    bytes[1] = 0;
    memcpy(&distance, bytes + 1, sizeof distance);
    uintptr_t first = site + JUMP_SIZE + distance, bridge = build_bridge(space, first, site + SYSCALL_SIZE);
    space->has_shortcuts = true;
    uint8_t *page = bridge ? own_page(space, site) : NULL;
    if (!page)
        return;
    page[site % PAGE_SIZE] = JUMP_OPCODE;
    page[site % PAGE_SIZE + 1] = bridge - first;
    space_find(space, site)->has_shortcuts = true;
}

void shortcut_count(const struct frame *frame)
{
    struct address_space *space = current->process->space;
    uintptr_t site = frame->rip - SYSCALL_SIZE;
    size_t slot = 0;
    while (slot < SITE_SLOTS && space->sites[slot] != site)
        slot++;
    if (slot == SITE_SLOTS) {
        slot = space->next_site++ % SITE_SLOTS;
        space->sites[slot] = site;
        space->site_counts[slot] = 0;
    }

    /* Unwinders know a signal's frame by the bytes of the call that returns from it. */
    if (++space->site_counts[slot] == CALLS_TO_PAY && frame->rax != SYS_rt_sigreturn)
        make_shortcut(space, site);
}

void shortcut_rewind(struct frame *frame)
{
    struct address_space *space = current->process->space;
    const struct region *region = space->has_shortcuts ? space_find(space, frame->rip) : NULL;
    struct bridge bridge;
    if (!region || region->start > frame->rip || !region->has_shortcuts || region->file)
        return;

    /* Only a bridge's first instruction starts with this byte, and rcx is loaded once that has run. */
    space_read(space, frame->rip, &bridge, offsetof(struct bridge, load_r11));
    if (bridge.load_rcx[0] == 0x48)
        frame->rcx = frame->rip + offsetof(struct bridge, load_r11) + bridge.after_call;
    frame->rip = frame->rcx - SYSCALL_SIZE;
}

void shortcut_forget(struct address_space *space, uintptr_t start, uintptr_t end)
{
    struct region *region = space->has_shortcuts ? space_find(space, start) : NULL;
    while (region && region->start < end && !region->has_shortcuts)
        region = region_after(space, region);
    if (!region || region->start >= end)
        return;

    /* The code was never writable, so its file has all of it. Bridges that nothing leads to are harmless. */
    list_for_each (other, &space->regions, struct region, link) {
        if (other->has_shortcuts && other->file)
            table_clear(space, other->start, other->end);
        other->has_shortcuts = false;
    }
    space->has_shortcuts = false;
}
