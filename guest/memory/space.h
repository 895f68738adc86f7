/* Address spaces: a sorted list of regions, and the page tables that hold what has been touched of them. */
#ifndef GUEST_MEMORY_SPACE_H
#define GUEST_MEMORY_SPACE_H

#include "lib/list.h"
#include "lib/tree.h"
#include "memory/page.h"

#define USER_START 0x10000UL
#define USER_END 0x7e0000000000UL
#define STACK_ROOM (64UL << 30) /* kept free below USER_END for the main thread's stack */

/* Mappings are placed downwards from here. Above is the C library, with free addresses for arch/shortcut.c.
 */
#define MAPPINGS_END (USER_END - STACK_ROOM - (64UL << 20))

#define COPIED_AHEAD_MAX 512 /* pages; see fork.c */
#define SITE_SLOTS 32
#define USE_FORKED 1

#define PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)

enum fork_rule {
    FORK_COPIES,
    FORK_OMITS,
    FORK_WIPES
};

/* The end of the pages that a user's range touches; 0 if it is unaligned or out of bounds. */
static inline uintptr_t space_range_end(uintptr_t start, size_t size)
{
    if (start % PAGE_SIZE || size > USER_END || start > USER_END - size)
        return 0;
    return ROUND_UP(start + size, PAGE_SIZE);
}

struct region {
    struct list link;
    struct tree_node node;
    size_t gap, widest_gap; /* the free bytes just below it, and the most of those in its subtree */
    uintptr_t start, end;   /* once it is in a space, only space_move_bounds may change them */
    uint8_t protection;     /* PROT_* */
    uint8_t fork_rule;
    bool shared;
    bool may_write;       /* false for a shared mapping of a file that was opened read-only */
    bool awaits_write;    /* its pages stay read-only until the first write has set its file's times */
    bool stack;           /* the main thread's */
    bool has_free_maps;   /* see abi/free_map.h */
    bool is_program_data; /* a loader mapped it from a file, to be written */
    bool was_writable;    /* now or earlier */
    bool has_shortcuts;   /* see arch/shortcut.h; without a file, it holds their bridges */
    struct file *file;    /* NULL for private zeros */
    uint64_t offset;
};

struct address_space {
    struct list regions;
    struct tree by_address; /* the same regions */
    struct region *recent;  /* the last that was found */
    physical_t root;
    unsigned references;
    uintptr_t break_start, break_end;
    uintptr_t last_write_in_order; /* see reclaim_note_write */
    uintptr_t last_block;          /* see continues_blocks */
    uint64_t resident_pages, peak_resident_pages;
    uint64_t use; /* its program, and USE_FORKED; see spare.h */
    uint64_t table_count, filled_ahead_bytes, copied_ahead_pages, faults_since_fork;
    uintptr_t sites[SITE_SLOTS]; /* of the latest `syscall` instructions; see arch/shortcut.h */
    uint16_t site_counts[SITE_SLOTS], next_site;
    bool has_shortcuts;
    bool is_loading;     /* the dynamic loader has yet to protect the program's own relocated data */
    bool puts_off_flush; /* a change of protection may take effect as late as the next flush */
};

/* Both return NULL without memory. */
struct address_space *space_create(const struct file *program);
struct address_space *space_fork(struct address_space *parent);
void space_release(struct address_space *space);
void space_activate(struct address_space *space);

/* Counts the mapped pages that are neither the image's nor the template's. It walks all the tables. */
uint64_t space_charged_pages(struct address_space *space);

/* The first region that ends after `address`, or NULL. */
struct region *space_find(struct address_space *space, uintptr_t address);

/* The start of `size` free bytes, at `hint` if possible; 0 if there is no room. */
uintptr_t space_find_gap(struct address_space *space, uintptr_t hint, size_t size);

/* As with no hint, for a part of a file. A large part of the image is placed so that huge pages can map it.
 */
uintptr_t space_find_gap_for(struct address_space *space, const struct file *file, uint64_t offset,
                             size_t size);

/* Lets a region grow into free addresses. 0 or -ENOMEM. */
int space_extend(struct address_space *space, struct region *region, uintptr_t start, uintptr_t end);

/* These take whole pages. space_map copies `model`, holds its file, and replaces what was there. */
int space_map(struct address_space *space, const struct region *model);
int space_unmap(struct address_space *space, uintptr_t start, uintptr_t end);
int space_protect(struct address_space *space, uintptr_t start, uintptr_t end, int protection);
int space_use_free_maps(struct address_space *space, uintptr_t start, uintptr_t end);
int space_set_fork_rule(struct address_space *space, uintptr_t start, uintptr_t end, enum fork_rule rule);
bool space_is_mapped(struct address_space *space, uintptr_t start, uintptr_t end);

/* Serves a page fault: 0, -EFAULT (no region), -EACCES, -ENXIO (past a file's end) or -ENOMEM. */
int space_fault(struct address_space *space, uintptr_t exact_address, int access);

/* Fills part of a region as if each page had been read, or written. Pages of zeros may be reclaimed again. */
int space_populate(struct address_space *space, struct region *region, uintptr_t start, uintptr_t end,
                   bool write);

/* Maps those pages of a range that its file already has, in huge pages where they fit. */
void space_fill_from_file(struct address_space *space, const struct region *region, uintptr_t start,
                          uintptr_t end);

/* Fills a range of one region that has just been mapped, if that is likely to pay. */
void space_fill_ahead(struct address_space *space, uintptr_t start, uintptr_t end, bool is_program);

/* Maps ahead what a job is likely to touch, so that it need not change the page tables. */
void space_prepare_template(struct address_space *space);

/* Reads or writes within one page of any address space, as its own program would. 0, -EFAULT or -ENOMEM. */
int space_access(struct address_space *space, uintptr_t address, void *buffer, size_t size, bool write);

/* Copies from any address space, as far as pages are present; returns the count of bytes. */
size_t space_read(struct address_space *space, uintptr_t address, void *buffer, size_t size);

#endif
