/* The reserve: the part of the memory limit that files leave for processes. */
#include "fs/room.h"

#include "memory/page.h"
#include "memory/reclaim.h"

#define RESERVE_SHARE 4
#define RESERVE_MAX (8UL << 20)

static uint64_t used_bytes;

uint64_t room_free_bytes(void)
{
    uint64_t reserve = MIN(page_total_bytes() / RESERVE_SHARE, RESERVE_MAX), free = page_free_bytes();

    /* While files hold less than the reserve, it is not they that fill the memory, so they may use it. */
    uint64_t allowance = reserve - MIN(used_bytes, reserve);
    return MAX(free - MIN(reserve, free), MIN(allowance, free));
}

bool room_for(uint64_t bytes)
{
    return bytes <= room_free_bytes() || (reclaim_at_limit() && bytes <= room_free_bytes());
}

void room_count(int64_t bytes)
{
    used_bytes += bytes;
}

uint64_t room_used_bytes(void)
{
    return used_bytes;
}
