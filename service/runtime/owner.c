/* The list of owners, and who sees whose things. */
#include "service/runtime/owner.h"

#include "common/encoding.h"
#include "common/report.h"

#include <stdlib.h>
#include <string.h>

struct owner owner_default = {.name = "default", .has_key = true, .grant = GRANT_USUAL};

_Atomic unsigned owners_sharing = 1;

uint64_t owner_part(uint64_t limit)
{
    unsigned count = owners_sharing;
    return count > 1 ? limit / count + (limit % count != 0) : 0;
}

bool owner_is_within_part(const struct owner *owner, enum owner_use use, uint64_t more, uint64_t limit)
{
    return owner && owner_part(limit) && owner->uses[use] + more <= owner_part(limit);
}

bool owner_name_is_valid(const char *name)
{
    size_t size = strspn(name, LETTERS_AND_DIGITS "._@-");
    return strspn(name, LETTERS_AND_DIGITS) && size <= OWNER_NAME_MAX && !name[size];
}

struct owner *owner_named(const char *name)
{
    if (!name)
        return &owner_default;
    if (!owner_name_is_valid(name))
        return NULL;
    struct owner *owner = &owner_default;
    for (; strcmp(owner->name, name) != 0; owner = owner->next) {
        if (owner->next)
            continue;
        struct owner *added = allocated(malloc(sizeof *added));
        *added = (struct owner){.is_revoked = true, .grant = GRANT_USUAL};
        memcpy(added->name, name, strlen(name) + 1);
        owner->next = added;
    }
    return owner;
}

bool owner_has(const struct owner *caller, const struct owner *owner)
{
    return caller == owner || (caller->is_heir && owner == &owner_default);
}

const struct owner *owner_holder(const struct owner *owner)
{
    const struct owner *heir = owner == &owner_default ? owner->next : NULL;
    while (heir && !heir->is_heir)
        heir = heir->next;
    return heir ?: owner;
}

uint64_t owner_held(const struct owner *owner, enum owner_use use)
{
    const struct owner *holder = owner_holder(owner);
    return holder->uses[use] + (holder->is_heir ? owner_default.uses[use] : 0);
}

bool owner_sees(const struct owner *caller, const struct owner *owner)
{
    return owner_has(caller, owner) || caller->grant.role == ROLE_ADMIN;
}
