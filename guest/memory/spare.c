/* The leaves of spare tables hold no references. They are left as they were, since a write would cost. */
#include "memory/spare.h"

#include "memory/walk.h"

#define SPARE_COUNT_MAX 24
#define SPARE_TABLES_MAX 64

static struct spare {
    uint64_t use, table_count;
    physical_t root;
} spares[SPARE_COUNT_MAX]; /* the oldest first */
static size_t spare_count;

static struct spare remove_spare(size_t index)
{
    struct spare spare = spares[index];
    memmove(spares + index, spares + index + 1, (--spare_count - index) * sizeof *spares);
    return spare;
}

static int sweep_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    struct written_pages *written = walk->context;
    physical_t page = *entry & ENTRY_ADDRESS;
    if (page_is_image(page) && *entry & ENTRY_PRESENT) {
        walk->space->resident_pages += leaf_pages(*entry);
        return 0;
    }
    if (written && written->count < ARRAY_SIZE(written->pages) &&
        (*entry & (ENTRY_WRITABLE | ENTRY_HUGE)) == ENTRY_WRITABLE) {
        written->pages[written->count].address = address;
        written->pages[written->count++].page = page;
    }
    *entry = 0;
    return 0;
}

bool spare_take(struct address_space *space, struct written_pages *written)
{
    size_t end = spare_count;
    while (end && spares[end - 1].use != space->use)
        end--;
    if (!end)
        return false;
    struct spare spare = remove_spare(end - 1);
    space->root = spare.root;
    space->table_count = spare.table_count;
    walk_range(&(struct walk){.space = space, .visit = sweep_leaf, .context = written}, 0, USER_END);
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is that of every visitor
static int abandon_leaf(struct walk *walk, uint64_t *entry, uintptr_t address)
{
    (void)walk, (void)address;
    leaf_release_pages(*entry);
    return 0;
}

void spare_keep(struct address_space *space)
{
    walk_range(&(struct walk){.space = space, .visit = abandon_leaf}, 0, USER_END);
    if (space->table_count > SPARE_TABLES_MAX) {
        table_free_all(space->root);
        return;
    }
    if (spare_count == SPARE_COUNT_MAX)
        table_free_all(remove_spare(0).root);
    spares[spare_count++] = (struct spare){space->use, space->table_count, space->root};
}

uint64_t spare_free_all(void)
{
    uint64_t count = 0;
    while (spare_count) {
        struct spare spare = remove_spare(spare_count - 1);
        table_free_all(spare.root);
        count += spare.table_count;
    }
    return count;
}
