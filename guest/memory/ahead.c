/*
 * Filling a small mapping as it is made. A program's start is mostly page faults otherwise, and each costs as
 * much as filling a hundred pages. Running out of memory here is no error, since the page can still fault.
 */
#include "memory/region.h"
#include "memory/table.h"

#include <sys/mman.h>

#define ANONYMOUS_MAX (256UL << 10)
#define PROGRAM_DATA_MAX (256UL << 10)
#define PROGRAM_CODE_MAX (4UL << 20)
#define FILE_MAX (64UL << 10)

/*
 * Faults show which large blocks a program fills with zeros (reclaim.c), so most of those must have them.
 * A mapping as small as ANONYMOUS_SMALL holds small blocks, whose headers are not zeros.
 */
#define ANONYMOUS_TOTAL_MAX (2UL << 20)
#define ANONYMOUS_SMALL (16UL << 10)

static void fill_zeros(struct address_space *space, struct region *region, uintptr_t start, uintptr_t end)
{
    size_t most = space->filled_ahead_bytes < ANONYMOUS_TOTAL_MAX ? ANONYMOUS_MAX : ANONYMOUS_SMALL;
    if (!(region->protection & PROT_WRITE) || end - start > most ||
        page_free_bytes() < page_total_bytes() / 4)
        return;
    space_populate(space, region, start, end, false);
    space->filled_ahead_bytes += end - start;
}

void space_fill_ahead(struct address_space *space, uintptr_t start, uintptr_t end, bool is_program)
{
    struct region *region = space_find(space, start);
    if (!region->protection || region->shared)
        return;
    if (!region->file) {
        fill_zeros(space, region, start, end);
    } else if (!(region->protection & PROT_WRITE)) {
        if (end - start <= (is_program ? PROGRAM_CODE_MAX : FILE_MAX))
            space_fill_from_file(space, region, start, end);
    } else if (is_program) {
        region->is_program_data = true;
        if (end - start <= PROGRAM_DATA_MAX)
            space_populate(space, region, start, end, true);
    }

    /* A loader's first mapping is left with the file's headers, once the others are laid over it. */
    struct region *headers =
        is_program && region->protection & PROT_EXEC ? region_before(space, region) : NULL;
    if (headers && headers->file && headers->file == region->file && headers->protection == PROT_READ)
        space_fill_ahead(space, headers->start, headers->end, true);
}
