/* The reserve: the part of the memory limit that files leave for processes. */
#include "fs/room.h"

#include "memory/page.h"
#include "memory/reclaim.h"

#define RESERVE_SHARE 4
#define RESERVE_MAX (8UL << 20)

/* ls, find and rm hold all of a directory's names at once, and take up to about this much for each. */
#define RESERVE_PER_NAME 512

static uint64_t used_bytes, name_count;

uint64_t room_free_bytes(void)
{
    uint64_t reserve = MIN(page_total_bytes() / RESERVE_SHARE, RESERVE_MAX), free = page_free_bytes();

    /* While files hold less than the reserve, it is not they that fill the memory, so they may use it. */
    uint64_t allowance = reserve - MIN(used_bytes, reserve);
    return MAX(free - MIN(reserve + name_count * RESERVE_PER_NAME, free), MIN(allowance, free));
}

bool room_for(uint64_t bytes)
{
    return bytes <= room_free_bytes() || (reclaim_unneeded() && bytes <= room_free_bytes());
}

void room_count(int64_t bytes)
{
    used_bytes += bytes;
}

void room_count_names(int count)
{
    name_count += count;
    room_count((int64_t)count * ROOM_NAME_BYTES);
}

uint64_t room_used_bytes(void)
{
    return used_bytes;
}
