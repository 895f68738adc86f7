/* Adds up the sizes of saves. One that is no larger than the save that it replaces is always allowed. */
#include "service/sandboxes/quota.h"

#include "service/runtime/settings.h"

#include <inttypes.h>

#define MIB 1048576.0

static uint64_t used_bytes;

static bool check(uint64_t others_bytes, uint64_t size, uint64_t limit_mib, const char *whose,
                  struct mayfly_error *error)
{
    if ((double)(others_bytes + size) / MIB <= (double)limit_mib)
        return true;
    metrics.saves_refused++;
    return mayfly_fail(error, SERVE_ERROR_NO_SPACE,
                       "saving the sandbox would take paused sandboxes and snapshots over %s of %" PRIu64
                       " MiB. The sandbox is unharmed: kill a paused one, or delete a snapshot or a "
                       "template that has a start command",
                       whose, limit_mib);
}

bool quota_check(const struct sandbox *sandbox, uint64_t size, struct mayfly_error *error)
{
    const struct owner *owner = owner_holder(sandbox->owner);
    return size <= sandbox->saved_bytes ||
           (check(owner_held(owner, USE_SAVED_BYTES) - sandbox->saved_bytes, size,
                  owner->grant.max_paused_mib, "this key's max_paused_mib", error) &&
            check(used_bytes - sandbox->saved_bytes, size, settings.max_paused_mib,
                  "this server's --max-paused-mib", error));
}

void quota_count(struct sandbox *sandbox, uint64_t size)
{
    used_bytes += size - sandbox->saved_bytes;
    sandbox->owner->uses[USE_SAVED_BYTES] += size - sandbox->saved_bytes;
    sandbox->saved_bytes = size;
}

uint64_t quota_used_bytes(void)
{
    return used_bytes;
}
