/* The system calls that give advice about mapped memory, or ask about it. */
#include "abi/free_map.h"
#include "arch/shortcut.h"
#include "fs/kinds.h"
#include "memory/table.h"
#include "task/task.h"

#include <sys/mman.h>

#define ADVICE_DONTNEED_LOCKED 24

/* 0 if the range is whole pages that are all mapped. */
static int check_mapped(uintptr_t address, size_t size)
{
    uintptr_t end = space_range_end(address, size);
    if (address % PAGE_SIZE)
        return -EINVAL;
    return !size || (end && space_is_mapped(current->process->space, address, end)) ? 0 : -ENOMEM;
}

static int populate_range(struct address_space *space, uintptr_t start, uintptr_t end, bool write)
{
    while (start < end) {
        struct region *region = space_find(space, start);
        if (!(region->protection & (write ? PROT_WRITE : PROTECTIONS)))
            return -EINVAL;
        int error = space_populate(space, region, start, MIN(end, region->end), write);
        if (error)
            return error == -ENOMEM ? error : -EFAULT;
        start = region->end;
    }
    return 0;
}

SYSCALL_PARTIAL("It has no `MADV_REMOVE`. Advice that only tunes speed is ignored.", madvise);

SYSCALL(madvise, uintptr_t address, size_t size, int advice)
{
    struct address_space *space = current->process->space;
    if (advice == FREE_MAP_ADVICE) {
        bool whole = size && (address | size) % FREE_MAP_SPAN == 0 && space_range_end(address, size);
        return whole ? space_use_free_maps(space, address, address + size) : -EINVAL;
    }
    if (advice < 0 || advice > ADVICE_DONTNEED_LOCKED || (advice > MADV_DONTNEED && advice < MADV_FREE) ||
        advice == MADV_REMOVE)
        return -EINVAL;
    int error = check_mapped(address, size);
    if (error || !size)
        return error;
    uintptr_t end = space_range_end(address, size);
    switch (advice) {
    case MADV_DONTNEED:
    case ADVICE_DONTNEED_LOCKED:
        shortcut_forget(space, address, end);
        return table_clear(space, address, end);
    case MADV_FREE:
        shortcut_forget(space, address, end);
        return space_find(space, address)->file ? -EINVAL : table_clear(space, address, end);
    case MADV_POPULATE_READ:
    case MADV_POPULATE_WRITE:
        return populate_range(space, address, end, advice == MADV_POPULATE_WRITE);
    case MADV_DONTFORK:
        return space_set_fork_rule(space, address, end, FORK_OMITS);
    case MADV_WIPEONFORK:
        return space_set_fork_rule(space, address, end, FORK_WIPES);
    case MADV_DOFORK:
    case MADV_KEEPONFORK:
        return space_set_fork_rule(space, address, end, FORK_COPIES);
    default:
        return 0;
    }
}

SYSCALL_PARTIAL("A page of a file counts only if this process has it mapped in.", mincore);

SYSCALL(mincore, uintptr_t address, size_t size, unsigned char *answers)
{
    int error = check_mapped(address, size);
    for (size_t offset = 0; offset < size && !error; offset += PAGE_SIZE) {
        unsigned char resident = table_find(current->process->space, address + offset) != NULL;
        error = user_copy(answers++, &resident, 1);
    }
    return error;
}

/* Files live in memory and nothing is ever swapped, so these have only their arguments to check. */
SYSCALL(msync, uintptr_t address, size_t size, int flags)
{
    if (flags & ~(MS_ASYNC | MS_SYNC | MS_INVALIDATE) || (flags & MS_ASYNC && flags & MS_SYNC))
        return -EINVAL;
    int error = check_mapped(address, size);
    struct address_space *space = current->process->space;

    /* Only a mapping's first write is seen, so one that has been written may have been written again. */
    for (struct region *region = error || !size ? NULL : space_find(space, address);
         region && region->start < address + size; region = space_find(space, region->end))
        if (region->shared && !region->awaits_write && file_is_lasting(region->file))
            inode_note_modification(region->file->inode);
    return error;
}

SYSCALL_PARTIAL("Nothing is ever swapped, so it only checks its arguments. It does not fill the pages.",
                mlock, mlock2, mlockall);

SYSCALL(mlock, uintptr_t address, size_t size)
{
    return check_mapped(ROUND_DOWN(address, PAGE_SIZE), size + address % PAGE_SIZE);
}

SYSCALL(munlock, uintptr_t address, size_t size)
{
    return sys_mlock(address, size);
}

SYSCALL(mlock2, uintptr_t address, size_t size, int flags)
{
    return flags & ~MLOCK_ONFAULT ? -EINVAL : sys_mlock(address, size);
}

SYSCALL(mlockall, int flags)
{
    return flags & (MCL_CURRENT | MCL_FUTURE) && !(flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))
               ? 0
               : -EINVAL;
}

SYSCALL(munlockall, void)
{
    return 0;
}
