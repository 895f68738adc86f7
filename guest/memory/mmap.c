/* The system calls that shape an address space. */
#include "arch/shortcut.h"
#include "fs/file.h"
#include "fs/kinds.h"
#include "memory/leftover.h"
#include "memory/reclaim.h"
#include "memory/table.h"
#include "task/task.h"

#include <fcntl.h>
#include <sys/mman.h>

#define LOW_START (1UL << 30) /* the range for MAP_32BIT */
#define LOW_END (2UL << 30)

/* Like Linux, refuse at once what could never be backed, so that an absurd size is a MemoryError. */
#define COMMITMENT_MAX MACHINE_RAM_MAX

static bool within_address_limit(struct address_space *space, size_t more)
{
    uint64_t limit = current->process->limits[RLIMIT_AS].rlim_cur;
    if (limit == RLIM_INFINITY)
        return true;

    /* Anonymous memory counts as far as it is filled: the allocator reserves far more than it needs. */
    if (more <= limit && space->resident_pages * PAGE_SIZE + more > limit)
        reclaim_unneeded();
    return space->resident_pages * PAGE_SIZE + more <= limit;
}

static bool is_free(struct address_space *space, uintptr_t start, size_t size)
{
    return space_find_gap(space, start, size) == start;
}

/* Gives the region a held file, if it needs one. */
static int attach_file(struct region *region, int flags, int descriptor)
{
    if (flags & MAP_ANONYMOUS) {
        region->offset = 0;
        region->file = region->shared ? file_create_anonymous(region->end - region->start) : NULL;
        return region->shared && !region->file ? -ENOMEM : 0;
    }
    struct file *file = region->file = descriptor_get(descriptor);
    if (!file || file->flags & O_PATH)
        return -EBADF;
    int mode = file->flags & O_ACCMODE;
    region->may_write = !region->shared || mode == O_RDWR;
    region->awaits_write = region->shared && file_is_lasting(file);
    if (mode == O_WRONLY || (region->protection & PROT_WRITE && !region->may_write))
        return -EACCES;
    if (region->shared && file_is_write_sealed(file)) {
        region->may_write = false;
        if (region->protection & PROT_WRITE)
            return -EPERM;
    }
    return file->operations->page ? 0 : -ENODEV;
}

static uintptr_t find_low_gap(struct address_space *space, uintptr_t hint, size_t size)
{
    if (hint >= USER_START && hint < LOW_END && size <= LOW_END - hint && is_free(space, hint, size))
        return hint;
    for (uintptr_t start = LOW_START; start + size <= LOW_END; start = space_find(space, start)->end)
        if (is_free(space, start, size))
            return start;
    return 0;
}

/* A place for a mapping that has no hint. glibc's loader passes MAP_DENYWRITE, which Linux ignores. */
static uintptr_t choose_place(struct address_space *space, size_t size, int flags, int descriptor,
                              uint64_t offset)
{
    struct file *file = flags & MAP_ANONYMOUS ? NULL : descriptor_get(descriptor);
    bool is_c_library =
        flags & MAP_DENYWRITE && file && file->entry && !strcmp(file->entry->name, "libc.so.6");
    uintptr_t start = is_c_library ? space_find_gap(space, MAPPINGS_END, size)
                                   : space_find_gap_for(space, file, offset, size);
    if (file)
        file_release(file);
    return start;
}

SYSCALL_PARTIAL("Addresses end at 126 TiB. `MAP_HUGETLB` fails, and a `MAP_GROWSDOWN` mapping does not grow. "
                "Not every write through a mapping changes the file's times, and a mapped page that "
                "truncation removes raises no `SIGBUS`.",
                mmap);

SYSCALL(mmap, uintptr_t address, size_t size, int protection, int flags, int descriptor, uint64_t offset)
{
    struct address_space *space = current->process->space;
    int type = flags & MAP_TYPE;
    if (!size || offset % PAGE_SIZE || !type || type > MAP_SHARED_VALIDATE)
        return -EINVAL;
    if (size > USER_END || flags & MAP_HUGETLB || (protection && !within_address_limit(space, size)))
        return -ENOMEM;
    if (flags & MAP_ANONYMOUS && protection & PROT_WRITE && !(flags & MAP_NORESERVE) && size > COMMITMENT_MAX)
        return -ENOMEM;
    size = ROUND_UP(size, PAGE_SIZE);
    if (!(flags & MAP_ANONYMOUS) && offset > INT64_MAX - size)
        return -EOVERFLOW;

    if (!address && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT)))
        address = choose_place(space, size, flags, descriptor, offset);
    else if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)))
        address =
            (flags & MAP_32BIT ? find_low_gap : space_find_gap)(space, ROUND_DOWN(address, PAGE_SIZE), size);
    else if (address % PAGE_SIZE)
        return -EINVAL;
    if (address < USER_START || !space_range_end(address, size))
        return -ENOMEM;
    if (flags & MAP_FIXED_NOREPLACE && !is_free(space, address, size))
        return -EEXIST;

    struct region region = {
        .start = address,
        .end = address + size,
        .protection = protection & PROTECTIONS,
        .shared = type != MAP_PRIVATE,
        .may_write = true,
        .offset = offset,
    };
    int error = attach_file(&region, flags, descriptor);
    if (!error)
        error = space_map(space, &region);
    if (!error && flags & MAP_POPULATE && region.protection)
        space_populate(space, space_find(space, address), address, region.end, false);
    else if (!error && !(flags & (MAP_NORESERVE | MAP_STACK)) &&
             (flags & MAP_FIXED || !(flags & MAP_DENYWRITE)))
        space_fill_ahead(space, address, region.end, flags & MAP_FIXED);
    if (region.file)
        file_release(region.file);
    return error ? error : (long)address;
}

SYSCALL(munmap, uintptr_t address, size_t size)
{
    uintptr_t end = space_range_end(address, size);
    return size && end ? space_unmap(current->process->space, address, end) : -EINVAL;
}

/*
 * A loader protects the relocated data of each library, and then the program's. None of the program runs in
 * between, so one flush serves for all.
 */
static int protect(struct address_space *space, uintptr_t start, uintptr_t end, int protection)
{
    const struct region *region = space_find(space, start);
    bool was_loading = space->is_loading;
    space->is_loading &=
        protection == PROT_READ && region && region->file && region->file != current->process->program;
    space->puts_off_flush = was_loading;
    int error = space_protect(space, start, end, protection);
    space->puts_off_flush = false;
    if (was_loading && !space->is_loading) {
        leftover_release(space);
        table_flush(space);
    }

    /* This is how glibc grows the heap of a thread. */
    region = error ? NULL : space_find(space, start);
    if (region && !region->file && end <= region->end && !table_find(space, start))
        space_fill_ahead(space, start, end, false);
    return error;
}

SYSCALL(mprotect, uintptr_t address, size_t size, int protection)
{
    struct address_space *space = current->process->space;
    uintptr_t end = space_range_end(address, size);
    if (address % PAGE_SIZE || protection & ~(PROTECTIONS | PROT_GROWSDOWN))
        return -EINVAL;
    if (!size || !end)
        return size ? -ENOMEM : 0;

    /* This is how a loader makes the stack executable, with all that it will grow into. */
    if (protection & PROT_GROWSDOWN) {
        const struct region *region = space_find(space, address);
        if (!region || region->start >= end)
            return -ENOMEM;
        if (!region->stack)
            return -EINVAL;
        address = region->start;
    }
    return protect(space, address, end, protection & PROTECTIONS);
}

SYSCALL_PARTIAL("There are no protection keys, so the key must be -1.", pkey_mprotect);

SYSCALL(pkey_mprotect, uintptr_t address, size_t size, int protection, int key)
{
    return key == -1 ? sys_mprotect(address, size, protection) : -EINVAL;
}

static long move_mapping(struct address_space *space, struct region *model, size_t old_size, uintptr_t target)
{
    uintptr_t source = model->start;
    model->end += target - source;
    model->start = target;
    model->has_free_maps = model->stack = false;
    if (space_map(space, model))
        return -ENOMEM;
    if (table_share(space, source, MIN(old_size, model->end - target), space, model) ||
        space_unmap(space, source, source + old_size)) {
        space_unmap(space, target, model->end);
        return -ENOMEM;
    }
    table_refresh(space, model, target, model->end);
    return target;
}

SYSCALL_PARTIAL("It has no `MREMAP_DONTUNMAP`, and the old size may not be 0.", mremap);

SYSCALL(mremap, uintptr_t address, size_t old_size, size_t new_size, int flags, uintptr_t target)
{
    struct address_space *space = current->process->space;
    uintptr_t old_end = space_range_end(address, old_size);
    if (!old_end || !old_size || !new_size || new_size > USER_END || flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED))
        return -EINVAL;
    old_size = old_end - address;
    new_size = ROUND_UP(new_size, PAGE_SIZE);

    shortcut_forget(space, address, old_end);
    struct region *region = space_find(space, address);
    if (!region || region->start > address || region->end < old_end)
        return -EFAULT;
    struct region model = *region;
    model.offset += address - region->start;
    model.start = address;
    model.end = address + new_size;

    if (flags & MREMAP_FIXED) {
        if (!(flags & MREMAP_MAYMOVE) || target < USER_START || !space_range_end(target, new_size) ||
            (target < old_end && address < target + new_size))
            return -EINVAL;
        return move_mapping(space, &model, old_size, target);
    }
    if (new_size <= old_size)
        return new_size < old_size && space_unmap(space, model.end, old_end) ? -ENOMEM : (long)address;
    if ((!region->file && new_size > COMMITMENT_MAX) || !within_address_limit(space, new_size - old_size))
        return -ENOMEM;
    if (is_free(space, old_end, new_size - old_size))
        return space_extend(space, region, region->start, model.end) ? -ENOMEM : (long)address;
    target = flags & MREMAP_MAYMOVE ? space_find_gap(space, 0, new_size) : 0;
    return target ? move_mapping(space, &model, old_size, target) : -ENOMEM;
}

SYSCALL(brk, uintptr_t address)
{
    struct address_space *space = current->process->space;
    if (address < space->break_start || address - space->break_start > COMMITMENT_MAX)
        return space->break_end;

    struct region added = {
        .start = ROUND_UP(space->break_end, PAGE_SIZE),
        .end = ROUND_UP(address, PAGE_SIZE),
        .protection = PROT_READ | PROT_WRITE,
        .may_write = true,
    };
    bool failed = false;
    if (added.end > added.start)
        failed = !is_free(space, added.start, added.end - added.start) ||
                 !within_address_limit(space, added.end - added.start) || space_map(space, &added);
    else if (added.end < added.start)
        failed = space_unmap(space, added.end, added.start);
    if (failed)
        return space->break_end;
    if (added.end > added.start)
        space_fill_ahead(space, added.start, added.end, false);
    else /* glibc gives back the end of its heap, and soon takes it again */
        space->filled_ahead_bytes -= MIN(space->filled_ahead_bytes, added.start - added.end);
    return space->break_end = address;
}
